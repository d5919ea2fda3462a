// Takes attempts from their assignment to their line in the journal. At a fault it halts the other
// end, and lets neither tear down until the evidence is on disk.
#include <set>
#include <utility>

#include "base/sorted.hpp"
#include "harness/runners/case_assignments.hpp"
#include "harness/runners/load_phases.hpp"
#include "harness/runners/memory_budget.hpp"
#include "harness/runners/port_sharing.hpp"
#include "harness/runners/results.hpp"
#include "harness/runners/runner.hpp"
#include "harness/runners/speed_limits.hpp"
#include "matrix/plan/load_rounds.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual {
namespace {

class CaseRunner final : public Runner {
 public:
  CaseRunner(const RunnerContext& context, const CaseOptions& options, InjectionPlan injections)
      : Runner{context},
        options_{options},
        assignments_{context, options, std::move(injections), device_names_},
        memory_{fleet_, plan_} {}

  // It may have to wait for memory on one of its hosts.
  void start(Task task) override {
    if (task.skip_reason.empty()) task.skip_reason = assignments_.obstacle_to(task);
    if (task.skip_reason.empty() && !memory_.never_fits(task)) {
      queued_.push_back(std::move(task));
      return start_queued();
    }
    Attempt attempt = begin_case(task, plan_.cases[task.case_index]);
    attempt.reason = task.skip_reason;
    if (task.skip_reason.empty()) memory_.record_shortage(task, attempt);
    journal_.add(attempt);
    ended_.push_back({std::move(task), std::move(attempt)});
  }

  void on_message(RankMessage&& message) override {
    auto* const from_worker = std::get_if<FromWorker>(&message);
    if (from_worker == nullptr) return;
    if (const auto* const answer = std::get_if<PhaseMessage>(&from_worker->reply))
      return phases_.on_answer(*answer);
    if (auto* const report = std::get_if<EndReport>(&from_worker->reply)) {
      const auto entry = running_.find(report->serial);
      if (entry == running_.end()) return;  // it was abandoned
      entry->second.reports.add(std::move(*report));
      return advance(entry);
    }
    const DeviceReply& closed = std::get<DeviceReply>(from_worker->reply);
    if (closing_.erase(from_worker->worker) == 0 || !closed.error) return;
    const Error& error = *closed.error;
    DeviceProblem problem{Outcome::error, "closing the device: " + error.message, error.remedy};
    if (error.blame != Error::Blame::environment) {
      problem.outcome = Outcome::fail;
      problem.fault = closed.lost.value_or(FaultKind::teardown);
    }
    journal_.add_device_check(fleet_.devices[fleet_.device_of(from_worker->worker)].name.full(),
                              problem);
  }

  void attend() override { phases_.attend(); }

  void abandon(std::optional<Rank> rank) override {
    std::erase_if(closing_, [&](std::uint32_t worker) {
      return !rank || fleet_.devices[fleet_.device_of(worker)].rank == rank;
    });
    abandon_queued(rank);
    for (auto next = running_.begin(); next != running_.end();) {
      const auto entry = next++;
      if (!needs_rank(entry->second.task, rank)) continue;
      Running& running = entry->second;
      EndReports& reports = running.reports;
      const bool certain = has_certain_fault(running);
      if (!rank) {
        if (certain || !may_become_certain(running)) finish(entry, certain);
        continue;
      }
      running.counts_as_orphan = certain;
      for (const End end : both_ends) {
        if (fleet_.devices[running.task.pair[end]].rank != rank) continue;
        if (!reports.latest[end]) reports.latest[end] = EndReport{.end = end, .halted = true};
        reports.latest[end]->stage = Stage::finished;
      }
      release_survivor(entry);
    }
  }

  void close_devices(const std::vector<bool>& usable) override {
    const auto close = [&](Route route) {
      if (!usable[fleet_.device_of(route.worker)]) return;
      cluster_.order(route, DeviceOrder::close);
      closing_.insert(route.worker);
    };
    for (const auto& [worker, rank] : further_workers_) close({rank, worker});
    for (DeviceIndex device = 0; device < usable.size(); ++device) close(fleet_.route(device));
  }

  [[nodiscard]] bool can_share(const Task& task) const override {
    return shareable_[task.case_index] && !task.alone;
  }

  [[nodiscard]] bool busy() const override {
    return !running_.empty() || !queued_.empty() || !closing_.empty();
  }

  [[nodiscard]] std::vector<Pair> pairs_under_way() const override {
    return transformed(running_, [](const auto& entry) { return entry.second.task.pair; });
  }

 private:
  struct Running {
    Task task;
    std::optional<Case> generated;  // for this attempt alone, as the soak's is
    Attempt attempt;
    Seconds started{};
    EndReports reports;
    std::optional<bool> keeps_evidence;
    std::string evidence_file;
    std::optional<Stage> saved_stage;  // that both ends had reached at the last save
    Signal last_signal = Signal::halt;
    std::optional<Seconds> halted;  // when
    // Set once one end's rank is lost: whether its fault was certain by then.
    std::optional<bool> counts_as_orphan;
    PortUsers::Visit visit;
    std::optional<PerEnd<bool>> shared_port;  // set once both ends have read their counters
  };
  using RunningAttempt = std::map<std::uint64_t, Running>::iterator;

  [[nodiscard]] const Case& workload_of(const Running& running) const {
    return running.generated ? *running.generated : plan_.cases[running.task.case_index];
  }

  [[nodiscard]] bool has_direction(const Case& workload) const override {
    return is_directed(workload);
  }

  [[nodiscard]] const DeviceInventory& facts_at(Pair pair, End end) const {
    return fleet_.devices[pair[end]].described.inventory;
  }

  // With rdma_cm both ends send during the handshake.
  [[nodiscard]] bool failed_in_handshake(const Attempt& attempt, Pair pair) const {
    return attempt.fault == FaultKind::connect && !attempt.failed_end &&
           (options_.link_of(attempt.case_name).rdma_cm ||
            facts_at(pair, End::initiator).link_layer == "iWARP");
  }

  Attempt begin_case(const Task& task, const Case& workload) {
    Attempt attempt = begin_attempt(task);
    if (const auto limits = pair_limits_.of(task.pair)) attempt.extras.edit().limits = limits;
    attempt.op = operation_of(workload);
    attempt.bytes = payload_bytes(workload);
    if (const std::string memory = gpu_memory_of(attempt.variant); !memory.empty()) {
      attempt.extras.edit().gpus =
          PerEnd<GpuUse>{{facts_at(task.pair, End::initiator).gpus.at(memory).pci_address},
                         {facts_at(task.pair, End::target).gpus.at(memory).pci_address}};
    }
    if (!attempt.synthetic &&
        (any_measures({&workload, 1}, Measure::bandwidth) || is_streamed(workload)))
      attempt.relaxed_ordering = options_.link_of(attempt.case_name).relaxed_ordering &&
                                 only_sends_at_full_speed(workload);
    return attempt;
  }

  void start_queued() {
    for (auto task = queued_.begin(); task != queued_.end();) {
      const bool fits = memory_.take(*task);
      if (fits) assign(*task);
      task = fits ? queued_.erase(task) : std::next(task);
    }
  }

  [[nodiscard]] Route route_of(const Task& task, End end) const {
    return fleet_.route(task.pair[end], task.workers[end]);
  }

  void provide_worker(const Task& task, End end) {
    static_assert(max_senders_to_one <= Fleet::workers_per_device);
    const Route route = route_of(task, end);
    if (task.workers[end] == 0 || !further_workers_.emplace(route.worker, route.rank).second)
      return;
    const Device& device = fleet_.devices[task.pair[end]];
    PortSpec port = device.port;
    port.numa_node = device.described.inventory.numa_node;
    cluster_.order(route, std::move(port));
  }

  void assign(const Task& task) {
    const std::uint64_t serial = ++last_serial_;
    Running& running = running_.try_emplace(running_.end(), serial)->second;
    running.task = task;
    running.started = cluster_.elapsed();
    running.generated = assignments_.generate_for(task);
    running.attempt = begin_case(task, workload_of(running));

    running.visit = port_users_.enter(task.pair);
    for (const End end : both_ends) provide_worker(task, end);
    if (task.load_round)
      phases_.join(serial, route_of(task, End::initiator), timed_duration(workload_of(running)));
    PerEnd<Assignment> orders = assignments_.make(task, workload_of(running), running.attempt);
    for (const End end : both_ends) {
      orders[end].serial = serial;
      orders[end].may_keep_memory = memory_.keeps_memory(task, end);
      cluster_.order(route_of(task, end), std::move(orders[end]));
    }
  }

  void advance(RunningAttempt entry) {
    Running& running = entry->second;
    const EndReports& reports = running.reports;
    if (running.counts_as_orphan) return release_survivor(entry);
    if (reports.reached(Stage::finished)) return finish(entry, true);
    if (!reports.first_stopped || running.last_signal == Signal::tear_down) return;
    const bool is_news = !running.halted;
    if (is_news) signal(entry, Signal::halt);
    if (!running.shared_port && reports.reached(Stage::captured)) {
      running.shared_port = port_users_.was_shared(running.visit);
      const std::optional<Fault>& fault = reports.root_cause()->fault;
      if (fault && fault->kind == FaultKind::stall && !reports.reached(Stage::holding) &&
          can_share(running.task))
        stalled_.push_back(running.task);
    }
    // Each stage may be a long wait, and a kill during it leaves only what was saved before.
    const std::optional<Stage> stage = reports.common_stage();
    if (std::exchange(running.saved_stage, stage) != stage || is_news) judge_and_save(running);
    if (!reports.reached(running.last_signal == Signal::collect ? Stage::collected
                                                                : Stage::holding))
      return;
    const bool collects = running.last_signal == Signal::halt &&
                          running.keeps_evidence.value_or(false) && !supervision_.collector.empty();
    signal(entry, collects ? Signal::collect : Signal::tear_down);
  }

  // A transfer to a worker that went with its rank fails through no fault of the pair. The peer's
  // own report shows that it was still there.
  static bool has_certain_fault(const Running& running) {
    const EndReports& reports = running.reports;
    return running.counts_as_orphan.value_or(
        reports.has_fault() && (reports.root_cause()->local || reports.reached(Stage::capturing)));
  }

  // A signal may come between a fault and the peer's answer to the halt. The time limit has no
  // time to spare for that.
  [[nodiscard]] bool may_become_certain(const Running& running) const {
    // A launcher kills all ranks within a second of its signal.
    const Seconds answer_timeout{cluster_.size() == 1 ? 2 : 0.2};
    return cluster_.interruption() && running.reports.has_fault() && !running.counts_as_orphan &&
           running.halted && cluster_.elapsed() - *running.halted < answer_timeout;
  }

  // Its device is not free for another pair until its worker has let go of this one.
  void release_survivor(RunningAttempt entry) {
    Running& running = entry->second;
    if (running.reports.reached(Stage::finished)) return finish(entry, *running.counts_as_orphan);
    if (!running.halted) signal(entry, Signal::halt);
    if (running.reports.reached(Stage::holding) && running.last_signal != Signal::tear_down)
      signal(entry, Signal::tear_down);
  }

  void signal(RunningAttempt entry, Signal signal) {
    Running& running = entry->second;
    running.last_signal = signal;
    if (signal == Signal::halt) running.halted = cluster_.elapsed();
    phases_.leave(entry->first);
    for (const End end : both_ends) {
      AttemptSignal message{entry->first, signal};
      message.peer_is_lost = running.reports.lost_its_worker(other(end));
      if (signal == Signal::collect) {
        running.attempt.fault = running.reports.root_cause()->fault->kind;
        message.variables = hook_variables(running.task, running.attempt, end);
      }
      cluster_.order(route_of(running.task, end), std::move(message));
    }
  }

  Attempt judge_and_save(Running& running, bool at_its_end = false) {
    Attempt attempt = running.attempt;
    attempt.seconds = cluster_.elapsed() - running.started;
    std::optional<Evidence> evidence = judge_attempt(running.reports, workload_of(running),
                                                     plan_.cases_named, options_.limits, attempt);
    if (failed_in_handshake(attempt, running.task.pair)) attempt.directed = false;
    if (!evidence) {
      running.keeps_evidence.reset();
      return attempt;
    }
    note_shared_ports(running.shared_port.value_or(port_users_.was_shared(running.visit)),
                      *evidence);
    if (!running.keeps_evidence)
      running.keeps_evidence = journal_.admit_evidence(attempt, running.task.likely_cause);
    if (!at_its_end && !running.evidence_file.empty() && has_certain_fault(running))
      evidence->journal_line.emplace(attempt).evidence = running.evidence_file;
    // If this write fails, an earlier one's file is still there.
    if (const std::string file = *running.keeps_evidence ? journal_.save(*evidence) : "";
        !file.empty())
      running.evidence_file = file;
    attempt.evidence = running.evidence_file;
    return attempt;
  }

  void finish(RunningAttempt entry, bool with_attempt) {
    phases_.leave(entry->first);
    const auto node = running_.extract(entry);
    Running& running = node.mapped();
    Ended ended{.task = running.task, .cut_off = !with_attempt};
    if (with_attempt) {
      ended.attempt = judge_and_save(running, true);
      journal_.add(*ended.attempt);
      if (ended.attempt->fault == FaultKind::stall && !running.task.load_round)
        assignments_.note_stall(running.task.pair);
    }
    if (!running.evidence_file.empty() && (!ended.attempt || ended.attempt->evidence.empty()))
      journal_.withdraw_evidence(running.attempt);
    for (const End end : both_ends) {
      ended.unkillable[end] =
          running.reports.latest[end] && running.reports.latest[end]->unkillable;
    }
    memory_.give_back(running.task);
    port_users_.leave(running.visit);
    ended_.push_back(std::move(ended));
    start_queued();
  }

  const CaseOptions& options_;
  PairSpeedLimits pair_limits_{options_.limits, fleet_};
  CaseAssignments assignments_;
  MemoryBudget memory_;
  std::map<std::uint64_t, Running> running_;  // by serial
  std::set<std::uint32_t> closing_;           // workers
  LoadPhases phases_{cluster_};
  std::map<std::uint32_t, Rank> further_workers_;  // past the one that every device has
  std::vector<bool> shareable_ = cases_that_can_share(fleet_, plan_, supervision_);
  PortUsers port_users_{fleet_.devices.size()};
};

}  // namespace

std::unique_ptr<Runner> make_case_runner(const RunnerContext& context, const CaseOptions& options,
                                         InjectionPlan injections) {
  return std::make_unique<CaseRunner>(context, options, std::move(injections));
}

}  // namespace pairqual
