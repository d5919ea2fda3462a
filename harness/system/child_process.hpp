// A spawned process, in a process group of its own so that a terminal's Ctrl-C reaches only
// pairqual.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace pairqual {

// The running program's own file, even if it has been replaced on disk since.
inline constexpr const char* own_program = "/proc/self/exe";

struct Launch {
  std::string program;                           // looked for on PATH unless it has a slash
  std::vector<std::string> arguments;            // from argv[0] on
  std::map<std::string, std::string> variables;  // added to this process's environment
  // The child's number: ours. Unless it is given other streams here, its standard input is empty,
  // and what it prints goes to stray_output_descriptor(), never among our results.
  std::map<int, int> descriptors;
};

struct ExitStatus {
  int code = 0;
  int signal = 0;  // 0 unless a signal ended it

  [[nodiscard]] bool succeeded() const { return code == 0 && signal == 0; }
  // "exit 3", "signal 11 (Segmentation fault)".
  [[nodiscard]] std::string text() const;
};

class ChildProcess {
 public:
  // Throws EnvironmentError.
  explicit ChildProcess(const Launch& launch);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  // Kills it and does not wait: a process that is stuck in a driver may never end.
  ~ChildProcess();

  [[nodiscard]] pid_t id() const { return id_; }
  // Never waits. Whatever else is in its process group is killed when it ends.
  std::optional<ExitStatus> exit_status();
  // The same, but it is not reaped, and its process group lives on.
  [[nodiscard]] std::optional<ExitStatus> peek_exit_status() const;
  // Sends SIGKILL to its whole process group.
  void kill();
  // Leaves it to end by itself, or to be ended by other means.
  void abandon() {
    abandoned_ = abandoned_ || !status_;
    status_ = status_.value_or(ExitStatus{.code = -1});
  }
  // By thread: how long it has been ready to run and had no CPU. Zero where the kernel does not
  // say.
  [[nodiscard]] std::map<std::string, Seconds> times_kept_from_cpu() const;

 private:
  pid_t id_ = 0;
  std::optional<ExitStatus> status_;
  bool abandoned_ = false;
};

// Reaps the children that had not ended when their ChildProcess went. Gives whether this is still
// among them.
bool is_left_over(pid_t child);

// For the child: makes it die with its parent, and ignore the signals that are meant for the
// parent.
void bind_life_to_parent();

}  // namespace pairqual
