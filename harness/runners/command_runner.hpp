// `exec`: runs a user's command for each pair on the initiator's host, after a server on the
// target's if there is one.
#pragma once

#include "harness/runners/runner.hpp"

namespace pairqual {

class CommandRunner final : public Runner {
 public:
  CommandRunner(Cluster& cluster, const Fleet& fleet, const PlanOptions& plan,
                const SupervisionSettings& supervision, Journal& journal, const ExecOptions& exec)
      : Runner{cluster, fleet, plan, supervision, journal}, exec_{exec} {}

  void start(Task task) override;
  void on_message(RankMessage message) override;
  void abandon(std::optional<Rank> rank) override;
  void close_devices(const std::vector<bool>& /*usable*/) override {}
  [[nodiscard]] bool busy() const override { return !running_.empty() || !queued_.empty(); }
  [[nodiscard]] std::vector<Pair> pairs_under_way() const override;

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

  [[nodiscard]] bool has_direction(Pair /*pair*/, const Case& /*workload*/) const override {
    return !plan_.pairs.undirected;
  }
  void start_queued();
  void launch(std::uint64_t serial, Running& running, End end);
  void tell_to_finish(std::uint64_t serial, Running& running);
  void record(const Running& running);
  void record_versions(const Running& running, Attempt& attempt);
  std::string keep_evidence(const Running& running, const Attempt& attempt);
  void send(std::uint64_t serial, const Running& running, End end, MonitorOrder order);

  const ExecOptions& exec_;
  std::deque<Task> queued_;
  std::map<std::uint64_t, Running> running_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace pairqual
