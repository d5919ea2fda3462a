#include "harness/exec/command_monitor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/json.hpp"
#include "harness/exec/command_words.hpp"
#include "harness/exec/output_reader.hpp"
#include "harness/inventory/sources.hpp"
#include "harness/system/awake_timer.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/child_process.hpp"
#include "harness/system/launcher.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;
using Stage = CommandReport::Stage;

class CommandMonitor {
 public:
  CommandMonitor(Channel& channel, CommandOrder order)
      : channel_{channel},
        order_{std::move(order)},
        reader_{order_.patterns, order_.server ? order_.server->pattern : ""} {}

  void run() {
    bool output_is_whole = true;
    try {
      start();
      send(Stage::running);
      order_.server ? watch_server() : watch_client();
      if (finish_) wait_for([&] { return has_ended(); }, finish_->grace);
      if (!report_.ending.empty()) {
        output_is_whole = read_late_output();
        process_->kill();  // what is left of its process group
      }
    } catch (const EnvironmentError& error) {
      report_.error = error.what();
    }
    if (!order_.server) reader_.add_results_in(order_.values.at("out"));
    report_.findings = reader_.findings();
    judged_ = true;
    if (!output_is_whole)
      report_.findings.unfinished = "a filter had not read all of its output by the deadline";
    report_.output = reader_.kept_output();
    if (!finish_) send(Stage::ended);
    while (!finish_ && !channel_.closed()) wait_for([&] { return finish_.has_value(); }, 1s);
    clean_up();
  }

 private:
  void start() {
    if (order_.server) order_.values["port"] = std::to_string(report_.port = free_tcp_port());
    const std::uint16_t fixed_port = order_.server ? order_.server->port : 0;
    if (fixed_port != 0 && is_listening(fixed_port)) {
      throw EnvironmentError("another process already listens on port " +
                             std::to_string(fixed_port));
    }
    std::error_code error;
    std::filesystem::create_directories(order_.values.at("out"), error);
    if (error)
      throw EnvironmentError("cannot create " + order_.values.at("out") + ": " + error.message());
    auto [ours, theirs] = output_pipe();
    output_ = std::move(ours);
    Launch launch{.variables = variables_for(order_.values),
                  .descriptors = {{STDOUT_FILENO, theirs.get()}, {STDERR_FILENO, theirs.get()}}};
    for (const std::string& word : order_.words)
      launch.arguments.push_back(fill_placeholders(word, order_.values));
    launch.program = launch.arguments.at(0);
    report_.process = static_cast<std::uint32_t>(process_.emplace(launch).id());
  }

  void watch_client() {
    const auto is_late = [&] { return age_.elapsed() >= deadline_; };
    wait_for([&] { return has_ended() || finish_ || is_late(); }, order_.timeout);
    if (!has_ended() && !finish_) report_.timed_out = deadline_;
  }

  void watch_server() {
    const bool in_time =
        wait_for([&] { return has_ended() || finish_ || is_ready(); }, order_.timeout);
    if (!in_time) report_.timed_out = order_.timeout;
    if (!in_time || has_ended() || finish_) return;
    send(Stage::ready);
    // The client's deadline bounds this wait.
    while (!finish_ && !channel_.closed()) {
      wait_for([&] { return finish_.has_value(); }, 100ms);
      report_.ended_first = report_.ended_first || (!finish_ && !asked_ && has_ended());
    }
  }

  void obey(const MonitorOrder& order) {
    if (const auto* const finish = std::get_if<CommandFinish>(&order)) finish_ = *finish;
    if (const auto* const early = std::get_if<EarlyDeadline>(&order))
      deadline_ = std::min(early->timeout, order_.timeout);
    if (!std::holds_alternative<ReportNow>(order)) return;
    asked_ = true;
    report_so_far();
  }

  void report_so_far() {
    if (judged_) return;  // its `ended` report is on its way
    has_ended();
    report_.findings = reader_.findings_so_far();
    report_.output = reader_.kept_output();
    send(Stage::running);
  }

  // Bad news goes out at once, because anything may end the attempt next.
  void tell_of_trouble() {
    constexpr Seconds pause_that_ends_a_line = 200ms;
    if (last_output_ && age_.elapsed() - *last_output_ > pause_that_ends_a_line) {
      last_output_.reset();
      reader_.look_for_fault_in_unfinished_line();
    }
    if (reader_.has_fault() ? report_.findings.first_fault.empty()
                            : reader_.has_failed() && report_.findings.failed.empty())
      report_so_far();
  }

  // Gives whether the condition came true in time. The command's output is read meanwhile.
  template <class Condition>
  bool wait_for(Condition condition, Seconds limit) {
    const Seconds deadline = age_.elapsed() + limit;
    while (true) {
      read_output();
      tell_of_trouble();
      while (const auto line = channel_.receive()) obey(from_json_line<MonitorOrder>(*line));
      if (condition()) return true;
      if (channel_.closed() || age_.elapsed() >= deadline) return false;
      std::array<pollfd, 2> events{channel_.wanted_events(), pollfd{output_.get(), POLLIN, 0}};
      wait_for_events(events, output_ ? 20ms : 5ms);
    }
  }

  void read_output() {
    read_pipe(output_, [this](std::string_view bytes) {
      // The timer must see each block, or it would take a flood of output for a suspension.
      const Seconds left = order_.timeout - age_.elapsed();
      reader_.set_time_left(order_.server ? 0s : left);  // a server does not know its client's
      reader_.add(bytes);
      last_output_ = age_.elapsed();
    });
  }

  // What the command started may print after its end, as `exec > >(tee log)` does. A daemon never
  // closes the pipe, so only a filter with work to do gets more than the grace. Gives false if one
  // still has some at the deadline.
  bool read_late_output() {
    while (output_) {
      const bool behind = has_filter_behind();
      if (wait_for([&] { return !output_; }, exit_grace) || !behind) break;
      if (channel_.closed() || reader_.has_fault() || age_.elapsed() >= order_.timeout)
        return !has_filter_behind();
    }
    return true;
  }

  bool has_ended() {
    const auto status = process_->peek_exit_status();
    if (!status) return false;
    read_output();
    // A shell or a launcher reports the death of its child as 128 and the signal.
    if (report_.ending.empty() && (status->signal == SIGKILL || status->code == 128 + SIGKILL))
      report_.out_of_memory = out_of_memory_count("/") > out_of_memory_before_;
    report_.ending = status->text();
    if (status->signal == 0) report_.exit_code = status->code;
    return true;
  }

  [[nodiscard]] bool is_ready() const {
    const Readiness& readiness = *order_.server;
    if (readiness.sign == Readiness::Sign::output) return reader_.ready_seen();
    if (readiness.sign == Readiness::Sign::delay)
      return std::chrono::steady_clock::now() - started_ >= readiness.delay;
    return is_listening(readiness.port == 0 ? report_.port : readiness.port);
  }

  void clean_up() {
    if (process_) process_->abandon();  // it is reaped with the rest
    report_.survivors = end_descendants(channel_.closed() ? 0s : exit_grace);
    read_output();
    report_.output = reader_.kept_output();
    if (!channel_.closed()) return send(Stage::finished);
    // The run was cut off, so nobody else will store what the command had said by then.
    if (!process_) return;
    write_file_atomically(order_.values.at("out") + (order_.server ? "/server.log" : "/output.log"),
                          report_.output);
  }

  void send(Stage stage) {
    report_.stage = stage;
    channel_.send_all(to_json_line(report_));
  }

  Channel& channel_;
  CommandOrder order_;
  OutputReader reader_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  AwakeTimer age_;
  std::uint64_t out_of_memory_before_ = out_of_memory_count("/");
  FileDescriptor output_;
  std::optional<ChildProcess> process_;
  Seconds deadline_ = order_.timeout;
  std::optional<Seconds> last_output_;  // unless a pause has been noticed since
  std::optional<CommandFinish> finish_;
  bool asked_ = false;   // so the other end failed first
  bool judged_ = false;  // what it prints from now on goes only to its log
  CommandReport report_;
};

}  // namespace

void serve_as_monitor() {
  if (fcntl(monitor_socket_descriptor, F_SETFD, FD_CLOEXEC) != 0)
    throw InputError("only pairqual itself starts this command");
  // A queue may signal every process of a job. The supervisor then closes the socket.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGTTOU}) std::signal(number, SIG_IGN);
  prctl(PR_SET_NAME, "pairqual");
  adopt_orphans();
  leave_the_ranks_core();
  forget_the_launcher();
  Channel channel{FileDescriptor{monitor_socket_descriptor}};
  while (!channel.closed()) {
    if (const auto line = channel.receive()) {
      const auto order = from_json_line<MonitorOrder>(*line);
      if (const auto* const hook = std::get_if<HookOrder>(&order)) return run_hooks(channel, *hook);
      return CommandMonitor{channel, std::get<CommandOrder>(order)}.run();
    }
    pollfd events = channel.wanted_events();
    wait_for_events({&events, 1}, channel.closed() ? 0s : 1s);
  }
}

}  // namespace pairqual
