// Runs the user's shell commands around one end of an attempt.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/json.hpp"
#include "harness/exec/command_monitor.hpp"
#include "harness/system/awake_timer.hpp"
#include "harness/system/captured_command.hpp"

namespace pairqual {
namespace {

// Unlike a CapturedCommand, a hook keeps its process group and its pipe when it ends, so that
// --before can start something for --after to stop.
class HookMonitor {
 public:
  explicit HookMonitor(Channel& channel) : channel_{channel} {
    std::tie(output_, hooks_end_) = output_pipe();
  }

  void serve(std::optional<HookOrder> order) {
    for (; order; order = next_order()) {
      if (!order->command.empty()) result_.result = run(*order);
      if (order->last) break;
      send({.stage = CommandReport::Stage::ended});
    }
    const std::uint64_t survivors = end_descendants(channel_.closed() ? Seconds{} : exit_grace);
    read_output();
    send({.survivors = survivors});
  }

 private:
  // Gives how it ended.
  std::string run(const HookOrder& order) {
    if (const auto out = order.variables.find("PAIRQUAL_OUT"); out != order.variables.end()) {
      std::error_code ignored;  // the hook may have no use for it
      std::filesystem::create_directories(out->second, ignored);
    }
    Launch launch = shell_launch(order.command, order.variables);
    launch.descriptors = {{STDOUT_FILENO, hooks_end_.get()}, {STDERR_FILENO, hooks_end_.get()}};
    try {
      ChildProcess shell{launch};
      shell.abandon();  // it is reaped with the orphans
      return wait_for_shell(shell.id(), order);
    } catch (const EnvironmentError& error) {
      return error.what();
    }
  }

  std::string wait_for_shell(pid_t shell, const HookOrder& order) {
    // When the run is cut off, a quick --after can still undo what --before did.
    constexpr Seconds time_after_the_run{1};
    AwakeTimer age;
    Seconds deadline = order.timeout;
    while (age.elapsed() < deadline) {
      const std::optional<ExitStatus> status = reap(shell);
      read_output();
      if (status) return status->text();
      take_orders();
      if (channel_.closed())
        deadline = std::min(deadline, order.last ? age.elapsed() + time_after_the_run : Seconds{});
      pause(Seconds{0.003});
    }
    kill(-shell, SIGKILL);
    return "ended at its deadline of " + format_duration(deadline);
  }

  // The attempt's own deadlines bound this wait.
  std::optional<HookOrder> next_order() {
    for (take_orders(); !waiting_ && !channel_.closed(); take_orders()) {
      reap(0);
      read_output();
      pause(Seconds{0.1});
    }
    return std::exchange(waiting_, std::nullopt);
  }

  void take_orders() {
    while (const auto line = channel_.receive())
      waiting_ = std::get<HookOrder>(from_json_line<MonitorOrder>(*line));
  }

  // Orphans too, since a hook may wait for a process that it has ended to go. Gives how `wanted`
  // ended, if it is among them.
  static std::optional<ExitStatus> reap(pid_t wanted) {
    std::optional<ExitStatus> ending;
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != wanted) continue;
      ending = WIFEXITED(status) ? ExitStatus{.code = WEXITSTATUS(status)}
                                 : ExitStatus{.signal = WTERMSIG(status)};
    }
    return ending;
  }

  void read_output() {
    read_pipe(output_, [this](std::string_view bytes) {
      const std::string_view kept =
          bytes.substr(0, CommandLimits{}.output_bytes - result_.output.size());
      result_.output += kept;
      result_.output_omitted_bytes += bytes.size() - kept.size();
    });
  }

  void pause(Seconds longest) {
    std::array<pollfd, 2> events{channel_.wanted_events(), pollfd{output_.get(), POLLIN, 0}};
    wait_for_events(events, longest);
  }

  void send(CommandReport report) {
    report.hook = std::exchange(result_, {});
    channel_.send_all(to_json_line(report));
  }

  Channel& channel_;
  FileDescriptor output_;
  FileDescriptor hooks_end_;
  std::optional<HookOrder> waiting_;
  CollectorEvidence result_;  // since the last report
};

}  // namespace

void run_hooks(Channel& channel, HookOrder first) {
  HookMonitor{channel}.serve(std::move(first));
}

}  // namespace pairqual
