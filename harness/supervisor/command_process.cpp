#include "harness/supervisor/command_process.hpp"

#include "base/json.hpp"
#include "harness/exec/command_monitor.hpp"

namespace pairqual {

CommandProcess::CommandProcess() {
  try {
    auto [ours, theirs] = socket_pair();
    process_.emplace(Launch{.program = own_program,
                            .arguments = {"pairqual", "monitor"},
                            .descriptors = {{monitor_socket_descriptor, theirs.get()}}});
    channel_.emplace(std::move(ours));
  } catch (const EnvironmentError& error) {
    error_ = error.what();
  }
}

CommandProcess::~CommandProcess() {
  if (!shut_down()) process_->abandon();
}

void CommandProcess::send(const MonitorOrder& order) {
  // The monitor enforces the real deadlines. This one is for a monitor that is itself stuck.
  constexpr Seconds slack{60};
  const auto expect_within = [&](Seconds time) {
    answer_due_ = time + slack;
    since_order_ = {};
  };
  if (const auto* const command = std::get_if<CommandOrder>(&order))
    expect_within(command->timeout);
  if (const auto* const hook = std::get_if<HookOrder>(&order)) expect_within(hook->timeout);
  if (const auto* const finish = std::get_if<CommandFinish>(&order)) {
    expect_within(finish->grace);
    finishing_ = true;
  }
  if (channel_) channel_->send(to_json_line(order));
}

std::optional<CommandReport> CommandProcess::receive() {
  if (channel_) {
    channel_->flush();
    if (const auto line = channel_->receive()) {
      auto report = from_json_line<CommandReport>(*line);
      if (report.stage != CommandReport::Stage::running && !finishing_) answer_due_.reset();
      return report;
    }
    if (channel_->closed()) error_ = "the process that watches the command died";
    if (answer_due_ && since_order_.elapsed() > *answer_due_)
      error_ = "the process that watches the command is stuck";
  }
  if (error_.empty()) return std::nullopt;
  return CommandReport{.error = error_};
}

bool CommandProcess::shut_down() {
  channel_.reset();
  return !process_ || process_->exit_status();
}

}  // namespace pairqual
