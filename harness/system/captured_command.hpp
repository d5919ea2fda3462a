// A command that runs under a deadline, with its output kept up to a bound.
#pragma once

#include <poll.h>

#include <chrono>

#include "base/files.hpp"
#include "harness/system/child_process.hpp"

namespace pairqual {

struct CommandResult {
  std::optional<ExitStatus> status;  // absent if it was killed at its deadline or never started
  std::string ending;                // in words, whichever it was
  std::string output;
  std::uint64_t omitted_bytes = 0;
  bool timed_out = false;

  [[nodiscard]] bool succeeded() const { return status && status->succeeded(); }
};

// One of pairqual's own commands answers here, where no library's printing can mix with it.
inline constexpr int answer_descriptor = 3;

enum class Captured : std::uint8_t { output_and_errors, output, answer };

struct CommandLimits {
  Seconds deadline{10};
  std::uint64_t output_bytes = 64_KiB;
  Captured captured = Captured::output_and_errors;
};

class CapturedCommand {
 public:
  CapturedCommand(Launch launch, CommandLimits limits);

  // Never waits. Gives the result once there is one.
  std::optional<CommandResult> poll();
  // Waits for the result, for no longer than the deadline.
  CommandResult wait();
  [[nodiscard]] pollfd wanted_events() const { return {pipe_.get(), POLLIN, 0}; }
  // 0 if it never started.
  [[nodiscard]] pid_t id() const { return id_; }
  // How soon to poll again: its end comes just after its output's, and wakes nobody.
  [[nodiscard]] Seconds timeout() const { return Seconds{pipe_ ? 0.05 : 0.002}; }

 private:
  CommandLimits limits_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  FileDescriptor pipe_;
  std::optional<ChildProcess> process_;
  pid_t id_ = 0;
  CommandResult result_;
};

// Runs a user's command line through /bin/sh. Values go in `variables`, never into its text.
Launch shell_launch(const std::string& command, std::map<std::string, std::string> variables = {});

}  // namespace pairqual
