// `exec`: runs a user's command for each pair on the initiator's host, after a server on the
// target's if there is one.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "harness/exec/command_words.hpp"
#include "harness/runners/command_values.hpp"
#include "harness/runners/results.hpp"
#include "harness/runners/runner.hpp"

namespace pairqual {
namespace {

using CommandStage = CommandReport::Stage;

std::string folder_of(const Attempt& attempt) {
  return "commands/" + attempt.id.str();
}

std::string log_of(const Attempt& attempt, End end) {
  return folder_of(attempt) + (end == End::initiator ? "/output.log" : "/server.log");
}

class CommandRunner final : public Runner {
 public:
  CommandRunner(const RunnerContext& context, const ExecOptions& exec)
      : Runner{context}, exec_{exec} {}

  void start(Task task) override {
    queued_.push_back(std::move(task));
    start_queued();
  }

  void on_message(RankMessage message) override {
    auto* const answer = std::get_if<FromMonitor>(&message);
    if (answer == nullptr) return;
    const auto entry = running_.find(answer->serial);
    if (entry == running_.end()) return;
    Running& running = entry->second;
    const CommandStage stage = answer->report.stage;
    running.reports[answer->end] = std::move(answer->report);
    if (stage == CommandStage::ready) return launch(entry->first, running, End::initiator);
    if (!running.finishing) tell_to_finish(entry->first, running);
    const bool all_finished = std::ranges::all_of(both_ends, [&](End end) {
      return !running.launched[end] ||
             (running.reports[end] && running.reports[end]->stage == CommandStage::finished);
    });
    if (!all_finished) return;
    record(running);
    running_.erase(entry);
    start_queued();
  }

  void abandon(std::optional<Rank> rank) override {
    abandon_queued(rank);
    std::erase_if(running_, [&](const auto& entry) {
      const Running& running = entry.second;
      if (!needs_rank(running.task, rank)) return false;
      // A command fails when its peer's host dies, through no fault of the pair.
      if (running.failed && !rank) {
        record(running);
      } else {
        ended_.push_back({.task = running.task, .cut_off = true});
      }
      return true;
    });
  }

  void close_devices(const std::vector<bool>& /*usable*/) override {}
  [[nodiscard]] bool busy() const override { return !running_.empty() || !queued_.empty(); }

  [[nodiscard]] std::vector<Pair> pairs_under_way() const override {
    return transformed(running_, [](const auto& entry) { return entry.second.task.pair; });
  }

 private:
  struct Running {
    Task task;
    Attempt attempt;
    Seconds started{};
    PerEnd<bool> launched;  // the command is the initiator's, and the server the target's
    PerEnd<std::optional<CommandReport>> reports;
    bool finishing = false;
    bool failed = false;  // known before anything cut the run short
  };

  [[nodiscard]] bool has_direction(const Case& /*workload*/) const override {
    return !plan_.pairs.undirected;
  }

  void start_queued() {
    const std::vector<std::string>& server = exec_.server;
    // Servers that are not told a port would all take the same one, so a machine runs one at a
    // time.
    const bool one_at_a_time = exec_.one_at_a_time || (!server.empty() && !uses_port(server));
    const auto machine_of = [&](const Task& task) {
      return fleet_.hosts[fleet_.devices[task.pair.target].host].survey.host.boot_id;
    };
    std::erase_if(queued_, [&](const Task& task) {
      if (one_at_a_time && std::ranges::any_of(running_, [&](const auto& entry) {
            return machine_of(entry.second.task) == machine_of(task);
          })) {
        return false;
      }
      Running& running = running_[++last_serial_] = {task, begin_attempt(task), cluster_.elapsed()};
      launch(last_serial_, running, server.empty() ? End::initiator : End::target);
      return true;
    });
  }

  void launch(std::uint64_t serial, Running& running, End end) {
    CommandOrder order{.words = plan_.command->words,
                       .timeout = plan_.command->timeout,
                       .patterns = exec_.patterns};
    if (end == End::target)
      order = {.words = exec_.server,
               .timeout = exec_.server_timeout,
               .patterns = exec_.patterns,
               .server = exec_.readiness};
    if (end == End::target) order.patterns.pass = exec_.server_pass_pattern;
    order.values = placeholders_of(fleet_, running.task.pair);
    order.values["out"] =
        std::filesystem::absolute(journal_.run().path) / folder_of(running.attempt);
    if (running.reports.target) order.values["port"] = std::to_string(running.reports.target->port);
    running.launched[end] = true;
    send(serial, running, end, std::move(order));
  }

  void tell_to_finish(std::uint64_t serial, Running& running) {
    running.finishing = true;
    Attempt so_far = running.attempt;
    judge_command(running.reports, exec_, plan_.command->timeout, so_far);
    // A queue may signal the command too, which is then no fault of the pair.
    running.failed = so_far.outcome == Outcome::fail && !cluster_.interruption();
    for (const End end : both_ends) {
      CommandFinish finish;
      if (so_far.outcome == Outcome::fail) {
        finish = {supervision_.collector, supervision_.collector_timeout,
                  collector_variables(so_far, end)};
      }
      if (running.launched[end]) send(serial, running, end, std::move(finish));
    }
  }

  void record(const Running& running) {
    Attempt attempt = running.attempt;
    attempt.seconds = cluster_.elapsed() - running.started;
    const std::vector<SubCase> sub_cases =
        judge_command(running.reports, exec_, plan_.command->timeout, attempt);
    record_versions(running, attempt);
    Ended ended{running.task};
    for (const End end : both_ends) {
      const std::optional<CommandReport>& report = running.reports[end];
      if (report && !report->output.empty())
        journal_.save_file(log_of(attempt, end), report->output);
      ended.unkillable[end] = report && report->survivors > 0;
    }
    if (attempt.outcome == Outcome::fail &&
        journal_.admit_evidence(attempt, running.task.likely_cause))
      attempt.evidence = keep_evidence(running, attempt);
    // The whole comes last: it is what marks the pair as done for --resume.
    for (std::size_t index = 0; index < sub_cases.size(); ++index) {
      const SubCase& sub_case = sub_cases[index];
      const bool failed = sub_case.outcome == Outcome::fail;
      Attempt part = running.attempt;
      part.id = part.id.str() + fmt::format(".{}", index + 1);
      part.inventory = attempt.inventory;
      part.case_name = part.case_name + "/" + sub_case.name;
      part.outcome = sub_case.outcome;
      part.reason = sub_case.reason;
      part.seconds = sub_case.seconds;
      if (failed) part.fault = FaultKind::command;
      if (failed) part.evidence = attempt.evidence;
      journal_.add(std::move(part));
    }
    if (attempt.outcome == Outcome::pass) {
      for (Attempt& row : attempts_of_rows(running.reports.initiator->findings.rows, exec_, attempt,
                                           sub_cases.size()))
        journal_.add(std::move(row));
    }
    journal_.add(*(ended.attempt = std::move(attempt)));
    ended_.push_back(std::move(ended));
  }

  // Only the output shows these versions. One that changes in mid-run starts another inventory.
  void record_versions(const Running& running, Attempt& attempt) {
    std::vector<Inventory>& inventories = journal_.record().inventories;
    bool changed = false;
    for (const End end : both_ends) {
      if (!running.reports[end]) continue;
      const std::size_t host = fleet_.devices[running.task.pair[end]].host;
      for (const auto& [name, version] : running.reports[end]->findings.versions) {
        const auto [known, added] =
            inventories.back().hosts[host].versions.try_emplace(name, version);
        changed = changed || added || known->second != version;
        if (known->second == version) continue;
        inventories.push_back(Inventory{now_utc(), inventories.back().hosts});
        inventories.back().hosts[host].versions[name] = version;
      }
    }
    attempt.inventory = static_cast<std::uint32_t>(inventories.size() - 1);
    if (changed) journal_.save_record();
  }

  std::string keep_evidence(const Running& running, const Attempt& attempt) {
    Evidence evidence{.attempt = attempt.id,
                      .case_name = attempt.case_name,
                      .started = attempt.time.value(),
                      .first_fault = {.kind = attempt.fault.value(),
                                      .phase = Phase::poll,
                                      .time = now_utc(),
                                      .end = attempt.failed_end.value_or(End::initiator),
                                      .summary = attempt.reason,
                                      .call = "command"}};
    for (const End end : both_ends) {
      const std::optional<CommandReport>& report = running.reports[end];
      EndEvidence& here = evidence.ends[end];
      here.device = end == End::initiator ? attempt.initiator : attempt.target;
      here.unavailable["queues"] = "they belong to the program";
      here.unavailable["counters"] = "exec does not read them";
      evidence.cleanup[end].finished =
          !report || (report->stage == CommandStage::finished && report->survivors == 0);
      if (!report) continue;
      here.time = evidence.first_fault.time;
      here.collector = report->collector;
      if (!report->output.empty())
        here.unavailable["queues"] += "; its output is in " + log_of(attempt, end);
    }
    return journal_.save(evidence);
  }

  void send(std::uint64_t serial, const Running& running, End end, MonitorOrder order) {
    cluster_.send(fleet_.devices[running.task.pair[end]].rank,
                  ToMonitor{serial, end, std::move(order)});
  }

  const ExecOptions& exec_;
  std::map<std::uint64_t, Running> running_;
};

}  // namespace

std::unique_ptr<Runner> make_command_runner(const RunnerContext& context, const ExecOptions& exec) {
  return std::make_unique<CommandRunner>(context, exec);
}

}  // namespace pairqual
