// `exec`: runs a user's command for each pair on the initiator's host, after a server on the
// target's if there is one. At a fault it saves the evidence and runs the collectors, and only then
// ends the programs.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "harness/exec/command_words.hpp"
#include "harness/runners/command_orders.hpp"
#include "harness/runners/hang_limits.hpp"
#include "harness/runners/launches.hpp"
#include "harness/runners/results.hpp"
#include "harness/runners/runner.hpp"
#include "harness/runners/speed_limits.hpp"

namespace pairqual {
namespace {

using CommandStage = CommandReport::Stage;
using Values = CommandOrders::Values;

template <class Test>
bool any_end(const ProgramLaunch& launch, Test test) {
  return std::ranges::any_of(
      both_ends, [&](End end) { return launch.reports[end] && test(*launch.reports[end]); });
}

bool printed_a_fault(const CommandReport& report) {
  return !report.findings.first_fault.empty();
}

class CommandRunner final : public Runner {
 public:
  CommandRunner(const RunnerContext& context, const ExecOptions& exec,
                std::optional<HangLimits> hang_limits)
      : Runner{context}, exec_{exec}, orders_{context, exec}, hang_limits_{std::move(hang_limits)} {
    if (plan_.time_limit && !hang_limits_) hang_limits_.emplace(journal_.run(), *plan_.time_limit);
  }

  void start(Task task) override {
    queued_.push_back(std::move(task));
    start_queued();
  }

  void on_message(RankMessage&& message) override {
    auto* const answer = std::get_if<FromMonitor>(&message);
    if (answer == nullptr) return;
    // A launch's serial is even, and that of its collectors is the next.
    const auto entry = running_.find(answer->serial - answer->serial % 2);
    if (entry == running_.end()) return;
    Running& running = entry->second;
    if (answer->serial == entry->first) {
      on_report(running, answer->end, std::move(answer->report));
    } else {
      on_collected(running, answer->end, answer->report);
    }
    const auto is_there = [](const auto& report) { return report.stage != CommandStage::finished; };
    if (running.now.collecting > 0 || any_end(running.launches.back(), is_there)) return;
    Running done = std::move(running_.extract(entry).mapped());
    end_launch(done);
    goes_on(done) ? launch_next(std::move(done)) : record(done);
    start_queued();
  }

  void abandon(std::optional<Rank> rank) override {
    abandon_queued(rank);
    for (auto next = running_.begin(); next != running_.end();) {
      const auto entry = next++;
      if (!needs_rank(entry->second.task, rank)) continue;
      Running running = std::move(running_.extract(entry).mapped());
      if (rank) order_programs(running, CommandFinish{});
      if (!rank && running.now.failure && !running.evidence) confirm_fault(running);
      // A program also fails when its server's host dies, through no fault of the pair. Then the
      // server has not answered since, and there is no evidence.
      if (!running.evidence) {
        ended_.push_back({.task = running.task, .cut_off = true});
        continue;
      }
      running.now.failure ? end_launch(running) : running.launches.pop_back();
      record(running);
    }
  }

  void close_devices(const std::vector<bool>& /*usable*/) override {}
  [[nodiscard]] bool busy() const override { return !running_.empty() || !queued_.empty(); }

  [[nodiscard]] std::vector<Pair> pairs_under_way() const override {
    return transformed(running_, [](const auto& entry) { return entry.second.task.pair; });
  }

  [[nodiscard]] bool has_direction(const Case& /*workload*/) const override {
    return !plan_.pairs.undirected;
  }

  [[nodiscard]] Values hook_variables(const Task& task, const Attempt& attempt,
                                      End end) const override {
    Values variables = orders_.variables_of(task, attempt, end);
    Values common = Runner::hook_variables(task, attempt, end);
    common.erase("PAIRQUAL_PORT");  // here that is the server's
    variables.merge(common);
    return variables;
  }

 private:
  // How far the last launch of an attempt has got.
  struct LaunchState {
    std::uint64_t serial = 0;
    Seconds started{};
    Seconds time_left{};  // when its command started
    std::optional<HangLimits::Limit> early_limit;
    std::optional<Attempt> failure;  // as first judged, before anything cut the run short
    Fault fault;
    PerEnd<bool> asked;  // it has not reported since the other end failed
    bool stopping = false;
    int collecting = 0;
    bool server_faulted_first = false;
  };

  struct Running {
    Task task;
    Attempt attempt;
    Seconds started{};
    std::vector<ProgramLaunch> launches;
    LaunchState now;
    std::optional<Evidence> evidence;  // once a fault is certain; of the first launch that failed
    std::size_t failed_launch = 0;
    bool keeps_evidence = false;
    PerEnd<std::optional<CollectorEvidence>> collected;
    bool has_collected = false;
  };

  void start_queued() {
    const std::vector<std::string>& server = exec_.server;
    // Servers that are not told a port would all take the same one, so a machine runs one at a
    // time.
    const bool one_at_a_time = exec_.one_at_a_time || (!server.empty() && !uses_port(server));
    const auto machine_of = [&](const Task& task) {
      return fleet_.hosts[host_at(task, End::target)].survey.host.boot_id;
    };
    std::erase_if(queued_, [&](const Task& task) {
      if (one_at_a_time && std::ranges::any_of(running_, [&](const auto& entry) {
            return machine_of(entry.second.task) == machine_of(task);
          })) {
        return false;
      }
      launch_next({task, begin_attempt(task), cluster_.elapsed()});
      return true;
    });
  }

  void launch_next(Running attempt) {
    Running& running = running_[last_serial_ += 2] = std::move(attempt);
    running.now = {.serial = last_serial_, .started = cluster_.elapsed()};
    running.launches.push_back(orders_.next_launch(running.attempt, running.launches.size()));
    start_program(running, exec_.server.empty() ? End::initiator : End::target);
  }

  void start_program(Running& running, End end) {
    CommandOrder order = orders_.program(running.task, running.launches, end);
    running.launches.back().reports[end] = CommandReport{.stage = CommandStage::running};
    order_monitor(running.now.serial, running.task, end, std::move(order));
    if (end == End::target || !hang_limits_) return;
    running.now.time_left = *plan_.end_of_attempts() - cluster_.elapsed();
    set_early_deadline(running);
  }

  // The case's name in the journal for the last launch.
  static std::string program_of(const Running& running) {
    const std::string& step = running.launches.back().step;
    return running.attempt.case_name + (step.empty() ? "" : "/" + step);
  }

  [[nodiscard]] std::size_t host_at(const Task& task, End end) const {
    return fleet_.devices[task.pair[end]].host;
  }

  void set_early_deadline(Running& running) {
    LaunchState& now = running.now;
    const bool has_started = running.launches.back().reports.initiator.has_value();
    if (!has_started || now.stopping || plan_.command->timeout < now.time_left) return;
    const auto limit = hang_limits_->limit(program_of(running),
                                           host_at(running.task, End::initiator), now.time_left);
    if (!limit) return;
    if (!now.early_limit || now.early_limit->after != limit->after)
      order_monitor(now.serial, running.task, End::initiator, EarlyDeadline{limit->after});
    now.early_limit = limit;
  }

  void order_programs(const Running& running, const MonitorOrder& order) {
    for (const End end : both_ends) {
      if (running.launches.back().reports[end])
        order_monitor(running.now.serial, running.task, end, order);
    }
  }

  void judge_launch(Running& running) const {
    ProgramLaunch& launch = running.launches.back();
    const LaunchState& now = running.now;
    launch.seconds = cluster_.elapsed() - now.started;
    launch.result = {};
    launch.result.extras.edit().limits = pair_limits_.of(running.task.pair);
    launch.tests = judge_command(launch.reports, exec_, launch.result);
    if (launch.result.fault == FaultKind::hang && now.early_limit &&
        launch.reports.initiator->timed_out < plan_.command->timeout) {
      launch.result.reason = fmt::format("{} (its longest pass took {})", launch.result.reason,
                                         format_duration(now.early_limit->longest_pass));
    }
    // Neither a kill for memory nor the loss of a monitor takes a printed fault back.
    const auto stands = [](const CommandReport& one) {
      return printed_a_fault(one) || !one.error.empty();
    };
    if (now.failure && running.evidence && launch.result.outcome != Outcome::fail &&
        any_end(launch, stands))
      launch.result = *now.failure;
  }

  void on_report(Running& running, End end, CommandReport report) {
    LaunchState& now = running.now;
    ProgramLaunch& launch = running.launches.back();
    if (end == End::target && !now.failure && printed_a_fault(report))
      now.server_faulted_first = true;
    report.faulted_first = end == End::target && now.server_faulted_first;
    const CommandStage stage = report.stage;
    const bool stops = stage >= CommandStage::ended || printed_a_fault(report);
    const bool has_news = stops || report.findings.tell_of_a_failure();
    launch.reports[end] = std::move(report);
    now.asked[end] = false;
    if (stage == CommandStage::ready && !now.stopping) start_program(running, End::initiator);
    if (has_news && !now.failure) notice_failure(running, end);
    if (stops && !std::exchange(now.stopping, true)) collect_and_finish(running);
    if (now.failure && !running.evidence && !now.asked.initiator && !now.asked.target)
      confirm_fault(running);
  }

  void notice_failure(Running& running, End end) {
    // A queue may signal the program too, which is then no fault of the pair.
    if (cluster_.interruption()) return;
    judge_launch(running);
    const ProgramLaunch& launch = running.launches.back();
    if (launch.result.outcome != Outcome::fail) return;
    LaunchState& now = running.now;
    now.failure = launch.result;
    now.fault = {.kind = launch.result.fault.value(),
                 .phase = Phase::poll,
                 .time = cluster_.now(),
                 .end = end,
                 .summary = launch.result.reason,
                 .call = "command"};
    const std::optional<CommandReport>& peer = launch.reports[other(end)];
    now.asked[other(end)] = peer && peer->stage < CommandStage::ended;
    if (now.asked[other(end)]) order_monitor(now.serial, running.task, other(end), ReportNow{});
  }

  void collect_and_finish(Running& running) {
    LaunchState& now = running.now;
    if (!now.failure || supervision_.collector.empty() ||
        std::exchange(running.has_collected, true))
      return finish_programs(running);
    Attempt attempt = running.attempt;
    attempt.fault = now.failure->fault;
    for (const End end : both_ends) {
      order_monitor(now.serial + 1, running.task, end,
                    orders_.collector(running.task, running.launches.back(), end,
                                      hook_variables(running.task, attempt, end)));
      running.collected[end] = CollectorEvidence{"it had not finished when this was saved"};
      ++now.collecting;
    }
  }

  void on_collected(Running& running, End end, const CommandReport& report) {
    running.collected[end] = report.hook.value_or(CollectorEvidence{report.error});
    if (--running.now.collecting == 0) finish_programs(running);
    if (running.evidence) save_while_running(running);
  }

  void finish_programs(const Running& running) {
    const std::optional<CommandReport>& client = running.launches.back().reports.initiator;
    const bool client_runs = client && client->stage == CommandStage::running;
    const bool faulted = any_end(running.launches.back(), printed_a_fault);
    order_programs(running, CommandFinish{faulted && (client_runs || !client) ? exec_.fault_grace
                                                                              : exit_grace});
  }

  // The other end has answered, so it can no longer turn out to be the environment's fault.
  void confirm_fault(Running& running) {
    judge_launch(running);
    if (running.launches.back().result.outcome != Outcome::fail) return running.now.failure.reset();
    running.failed_launch = running.launches.size() - 1;
    Evidence& evidence = running.evidence.emplace(Evidence{.attempt = running.attempt.id,
                                                           .case_name = running.attempt.case_name,
                                                           .started = running.attempt.time.value(),
                                                           .first_fault = running.now.fault});
    evidence.ends.initiator.device = running.attempt.initiator;
    evidence.ends.target.device = running.attempt.target;
    for (const End end : both_ends) evidence.ends[end].time = evidence.first_fault.time;
    running.keeps_evidence = journal_.admit_evidence(running.attempt, running.task.likely_cause);
    save_logs(running.launches.back());
    save_while_running(running);
  }

  // A kill from here on leaves the failure on disk.
  void save_while_running(Running& running) {
    judge_launch(running);
    record_versions(running);
    Attempt so_far = whole_of(running);
    so_far.evidence = fmt::format("{}/{}.json", evidence_folder, so_far.id.str());
    running.evidence->journal_line = std::move(so_far);
    save_evidence(running);
  }

  void save_evidence(Running& running) {
    if (!running.keeps_evidence) return;
    Evidence& evidence = *running.evidence;
    describe_programs(running.launches[running.failed_launch], evidence);
    for (const End end : both_ends) evidence.ends[end].collector = running.collected[end];
    // If this write fails, an earlier one's file is still there.
    if (const std::string file = journal_.save(evidence); !file.empty())
      running.attempt.evidence = file;
  }

  void save_logs(const ProgramLaunch& launch) {
    for (const End end : both_ends) {
      if (launch.reports[end] && !launch.reports[end]->output.empty())
        journal_.save_file(launch.log(end), launch.reports[end]->output);
    }
  }

  void end_launch(Running& running) {
    judge_launch(running);
    const ProgramLaunch& launch = running.launches.back();
    save_logs(launch);
    record_versions(running);
    const bool has_evidence =
        running.evidence && running.failed_launch + 1 == running.launches.size();
    if (has_evidence && launch.result.outcome == Outcome::fail) {
      add_endings(launch, cluster_.now(), *running.evidence);
    } else if (has_evidence) {  // a later line has shown the environment to be at fault
      if (!running.attempt.evidence.empty()) journal_.withdraw_evidence(running.attempt);
      running.attempt.evidence = {};
      running.evidence.reset();
    }
    if (launch.result.outcome != Outcome::pass || !hang_limits_) return;
    hang_limits_->learn(program_of(running), host_at(running.task, End::initiator), launch.seconds);
    for (auto& entry : running_) set_early_deadline(entry.second);
  }

  // A later step shows what a failure has left behind, unless the user wants to look at that.
  [[nodiscard]] bool goes_on(const Running& running) const {
    const auto is_stuck = [](const CommandReport& report) { return report.survivors > 0; };
    return running.launches.size() < exec_.steps.size() &&
           !any_end(running.launches.back(), is_stuck) &&
           !(running.evidence && plan_.stop_on_fault);
  }

  [[nodiscard]] Attempt whole_of(const Running& running) const {
    Attempt whole = running.attempt;
    whole.seconds = cluster_.elapsed() - running.started;
    judge_launches(running.launches, exec_.steps, whole);
    if (whole.outcome == Outcome::pass && running.launches.size() < exec_.steps.size()) {
      whole.outcome = Outcome::skip;
      whole.reason = "its later steps did not run, because a process could not be ended";
    }
    return whole;
  }

  void record(Running& running) {
    Ended ended{running.task, whole_of(running)};
    // A signal made it fail.
    if (ended.attempt->outcome == Outcome::fail && !running.evidence)
      return ended_.push_back({.task = running.task, .cut_off = true});
    for (const End end : both_ends) {
      const std::optional<CommandReport>& report = running.launches.back().reports[end];
      ended.unkillable[end] = report && report->survivors > 0;
    }
    // The whole comes last: it is what marks the pair as done for --resume.
    for (Attempt& part : parts_of(*ended.attempt, running.launches, exec_))
      journal_.add(std::move(part));
    journal_.add(*ended.attempt);
    ended_.push_back(std::move(ended));
    if (!running.evidence) return;
    running.evidence->journal_line.reset();
    save_evidence(running);
  }

  void record_versions(Running& running) {
    std::vector<Inventory>& inventories = journal_.record().inventories;
    const PerEnd<std::size_t> hosts{host_at(running.task, End::initiator),
                                    host_at(running.task, End::target)};
    if (add_printed_versions(running.launches.back(), hosts, inventories)) journal_.save_record();
    running.attempt.inventory = static_cast<std::uint32_t>(inventories.size() - 1);
  }

  const ExecOptions& exec_;
  CommandOrders orders_;
  PairSpeedLimits pair_limits_{exec_.limits, fleet_};
  std::optional<HangLimits> hang_limits_;     // only with a time limit
  std::map<std::uint64_t, Running> running_;  // by the serial of the last launch
};

}  // namespace

std::unique_ptr<Runner> make_command_runner(const RunnerContext& context, const ExecOptions& exec,
                                            std::optional<HangLimits> hang_limits) {
  return std::make_unique<CommandRunner>(context, exec, std::move(hang_limits));
}

}  // namespace pairqual
