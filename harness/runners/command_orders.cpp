#include "harness/runners/command_orders.hpp"

#include <fmt/format.h>

#include "harness/exec/command_words.hpp"
#include "harness/runners/command_values.hpp"

namespace pairqual {
namespace {

std::string commands_folder_of(const Attempt& attempt) {
  return "commands/" + attempt.id.str();
}

}  // namespace

ProgramLaunch CommandOrders::next_launch(const Attempt& attempt, std::size_t earlier) const {
  ProgramLaunch launch{.folder = commands_folder_of(attempt)};
  if (exec_.steps.empty()) return launch;
  launch.step = step_label(exec_.steps, earlier);
  launch.folder += fmt::format("/{}-{}", earlier + 1, exec_.steps[earlier].name);
  return launch;
}

CommandOrder CommandOrders::program(const Task& task, std::span<const ProgramLaunch> launches,
                                    End end) const {
  const auto& command = *context_.plan.command;
  CommandOrder order{
      .words = exec_.steps.empty() ? command.words : exec_.steps[launches.size() - 1].words,
      .values = placeholders(task, launches.back()),
      .timeout = command.timeout,
      .patterns = exec_.patterns};
  if (end == End::target) {
    order.words = exec_.server;
    order.timeout = exec_.server_timeout;
    order.patterns.pass = exec_.server_pass_pattern;
    order.server = exec_.readiness;
  }
  return order;
}

HookOrder CommandOrders::collector(const Task& task, const ProgramLaunch& launch, End end,
                                   Values variables) const {
  Values all = variables_for(placeholders(task, launch));
  all.merge(variables);
  const std::vector<Device>& devices = context_.fleet.devices;
  const bool one_host = devices[task.pair.initiator].host == devices[task.pair.target].host;
  // With no server, one program drives both ends.
  const auto& running = launch.reports[launch.reports[end] || !one_host ? end : other(end)];
  if (running && running->process != 0)
    all["PAIRQUAL_COMMAND_PID"] = std::to_string(running->process);
  return {context_.supervision.collector, context_.supervision.collector_timeout, std::move(all)};
}

CommandOrders::Values CommandOrders::variables_of(const Task& task, const Attempt& attempt,
                                                  End end) const {
  Values variables = variables_for(placeholders(task, commands_folder_of(attempt)));
  variables["PAIRQUAL_DEVICE"] = context_.fleet.devices[task.pair[end]].name.on_host();
  return variables;
}

CommandOrders::Values CommandOrders::placeholders(const Task& task,
                                                  const std::string& folder) const {
  Values values = placeholders_of(context_.fleet, task.pair);
  values.merge(context_.plan.variant_of(task.case_index).values());
  values["out"] = std::filesystem::absolute(context_.journal.run().path) / folder;
  return values;
}

CommandOrders::Values CommandOrders::placeholders(const Task& task,
                                                  const ProgramLaunch& launch) const {
  Values values = placeholders(task, launch.folder);
  if (launch.reports.target) values["port"] = std::to_string(launch.reports.target->port);
  return values;
}

}  // namespace pairqual
