// What every rank does: it runs its host's survey and its workers, carries their messages, and
// watches that the ranks it depends on are alive. Rank 0 does this for the conductor, as its
// Cluster.
#pragma once

#include <deque>
#include <list>

#include "base/errors.hpp"
#include "harness/access/device_locks.hpp"
#include "harness/supervisor/command_process.hpp"
#include "harness/supervisor/mpi_job.hpp"
#include "harness/supervisor/rank_watch.hpp"
#include "harness/supervisor/stand_in.hpp"
#include "harness/supervisor/worker_slot.hpp"

namespace pairqual {

class Supervisor final : public Cluster {
 public:
  // Joins the MPI job, if a launcher started one. An empty name means the host's own.
  explicit Supervisor(const std::string& host_name);

  // Rank 0 runs `conduct`, which must not throw; the others serve it. All get its exit code.
  ExitCode run(const std::function<ExitCode(Cluster&)>& conduct);

  [[nodiscard]] Rank size() const override { return job_.size(); }
  void send(Rank to, RankMessage message) override;
  std::optional<Delivery> receive(Seconds timeout) override;
  [[nodiscard]] Seconds elapsed() const override { return Clock::now() - started_; }
  [[nodiscard]] std::optional<std::string> interruption() const override;
  std::vector<Rank> ping_ranks() override;
  [[nodiscard]] bool is_lost(Rank rank) const override { return watch_.is_lost(rank); }
  void stop_workers() override;

 private:
  ExitCode serve();
  void dismiss(ExitCode code);
  // Waits for at most `timeout`, and then does all that is due. Gives whether anything happened.
  bool pump(Seconds timeout = {});
  // Gives the descriptors that are ready.
  std::span<const pollfd> wait(Seconds timeout);
  bool take_rank_messages();
  void deliver(Rank from, RankMessage&& message);
  void on_worker_order(ToWorker&& message);
  void on_monitor_order(const ToMonitor& message);
  bool pump_commands();
  void restart();
  void start_survey(const SurveyRequest& request);
  void finish_survey(const CommandResult& result);
  void watch_ranks();
  void report_lost(const std::vector<Rank>& ranks);

  MpiJob job_;
  RankWatch watch_{job_.rank(), job_.size()};
  std::optional<StandIn> stand_in_;  // while the conductor runs
  Hello hello_;
  SupervisionSettings settings_;
  std::map<std::uint32_t, WorkerSlot> slots_;
  // Those of earlier runs that have outlived SIGKILL. Their ports get no new worker meanwhile.
  std::list<WorkerSlot> stuck_slots_;
  // A peer on another rank may write to a worker before the conductor's PortSpec has come.
  std::map<std::uint32_t, std::vector<Order>> early_orders_;
  std::map<std::pair<std::uint64_t, End>, std::unique_ptr<CommandProcess>> commands_;
  std::vector<std::unique_ptr<CommandProcess>> leaving_commands_;
  DeviceLocks locks_;
  std::unique_ptr<CapturedCommand> survey_;
  pid_t last_survey_ = 0;
  std::vector<pollfd> descriptors_;  // of the last wait
  std::vector<RankMessage> to_self_;
  std::deque<Delivery> inbox_;  // for the conductor, or for serve()

  Clock::time_point started_ = Clock::now();
  Clock::time_point last_activity_ = started_;
  Clock::time_point last_wait_ = started_;
  Clock::time_point last_heartbeat_ = started_;
};

}  // namespace pairqual
