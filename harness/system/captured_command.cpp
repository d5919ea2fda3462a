#include "harness/system/captured_command.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "harness/system/channel.hpp"

namespace pairqual {

CapturedCommand::CapturedCommand(Launch launch, CommandLimits limits) : limits_{limits} {
  try {
    auto [ours, theirs] = output_pipe();
    pipe_ = std::move(ours);
    launch.descriptors[limits.captured == Captured::answer ? answer_descriptor : STDOUT_FILENO] =
        theirs.get();
    if (limits.captured == Captured::output_and_errors)
      launch.descriptors[STDERR_FILENO] = theirs.get();
    id_ = process_.emplace(launch).id();
  } catch (const EnvironmentError& error) {
    result_.ending = error.what();
  }
}

std::optional<CommandResult> CapturedCommand::poll() {
  if (!process_) return result_;
  result_.status = process_->exit_status();
  read_pipe(pipe_, [this](std::string_view bytes) {
    const std::string_view kept = bytes.substr(0, limits_.output_bytes - result_.output.size());
    result_.output += kept;
    result_.omitted_bytes += bytes.size() - kept.size();
  });
  if (result_.status) {
    result_.ending = result_.status->text();
  } else if (std::chrono::steady_clock::now() - started_ > limits_.deadline) {
    result_.timed_out = true;
    result_.ending = "ended at its deadline of " + format_duration(limits_.deadline);
  } else {
    return std::nullopt;
  }
  process_.reset();
  return result_;
}

CommandResult CapturedCommand::wait() {
  while (true) {
    if (auto result = poll()) return *result;
    pollfd events = wanted_events();
    wait_for_events({&events, 1}, timeout());
  }
}

Launch shell_launch(const std::string& command, std::map<std::string, std::string> variables) {
  return {
      .program = "/bin/sh", .arguments = {"sh", "-c", command}, .variables = std::move(variables)};
}

}  // namespace pairqual
