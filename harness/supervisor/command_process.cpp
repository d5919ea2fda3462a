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
  const auto* const command = std::get_if<CommandOrder>(&order);
  const Seconds allowed =
      slack +
      (command != nullptr ? command->timeout : std::get<CommandFinish>(order).collector_timeout);
  answer_due_ = allowed;
  since_order_ = {};
  if (channel_) channel_->send(to_json_line(order));
}

std::optional<CommandReport> CommandProcess::receive() {
  if (channel_) {
    channel_->flush();
    if (const auto line = channel_->receive()) {
      answer_due_.reset();
      return from_json_line<CommandReport>(*line);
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
