// Stands in for all ranks and workers of a job, one rank to a host. Time is simulated: it moves
// only when the conductor waits, so the conductor's own work takes none of it.
#pragma once

#include <deque>
#include <map>
#include <queue>
#include <unordered_map>

#include "harness/protocol/rank_messages.hpp"
#include "tests/stub_cluster/stub_fabric.hpp"

namespace pairqual {

class StubCluster final : public Cluster {
 public:
  // `fabric` must outlive this.
  explicit StubCluster(StubFabric& fabric, Timestamp start = now_utc());

  [[nodiscard]] Rank size() const override { return fabric_.hosts(); }
  // Throws std::logic_error if a worker is given a second attempt at once.
  void send(Rank to, RankMessage message) override;
  // Throws std::logic_error if the conductor would wait for ever.
  std::optional<Delivery> receive(Seconds timeout) override;
  [[nodiscard]] Seconds elapsed() const override { return now_; }
  // Each stamp is later than the last, so that attempts which begin at once keep their order.
  Timestamp now() override;
  [[nodiscard]] std::optional<std::string> interruption() const override { return std::nullopt; }
  std::vector<Rank> ping_ranks() override { return {}; }
  void stop_workers() override {}

  // Of all devices' time so far, the fraction in which they were in no attempt.
  [[nodiscard]] double idle_fraction() const;
  // From the start of the first attempt that stalled to the end of the last.
  [[nodiscard]] Seconds failing_time() const {
    return first_stall_ ? last_stall_ - *first_stall_ : Seconds{};
  }

 private:
  struct Event {
    Seconds time;
    std::uint64_t order = 0;
    std::uint32_t worker = 0;
    Stage stage = Stage::finished;
    std::optional<PhaseMessage> answer;  // in place of a report

    bool operator>(const Event& other) const {
      return std::pair{time, order} > std::pair{other.time, other.order};
    }
  };
  struct Work {
    std::uint64_t serial = 0;  // 0: it has none
    End end = End::initiator;
    std::uint64_t bytes = 0;
    Seconds began{};
    bool stalls = false;
    bool halted = false;
    bool waits = false;  // for a signal or a phase, with no report to come
    std::uint32_t peer = 0;
    Seconds window{};  // in which it measures
    std::optional<double> gbps;
  };

  void on_order(Rank rank, std::uint32_t worker, const Order& order);
  void begin(std::uint32_t worker, const Assignment& assignment);
  void on_signal(std::uint32_t worker, const AttemptSignal& signal);
  void on_phase(std::uint32_t worker, PhaseMessage call);
  void answer_at(Seconds delay, std::uint32_t worker, LoadPhase phase);
  void report_at(Seconds delay, std::uint32_t worker, Stage stage);
  EndReport report_of(const Event& event);
  [[nodiscard]] Timestamp last_stamp() const;
  [[nodiscard]] Rank rank_of(std::uint32_t worker) const;
  [[nodiscard]] bool silent(Rank rank) const;

  StubFabric& fabric_;
  Timestamp start_;
  std::uint64_t stamps_ = 0;
  Seconds now_{};
  Seconds last_report_{};
  std::optional<Seconds> loss_noticed_at_;
  std::deque<Delivery> replies_;        // those that take no time
  std::deque<Route> asked_of_devices_;  // likewise; each reply is made only when it is taken
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::uint64_t events_made_ = 0;
  std::unordered_map<std::uint32_t, Work> work_;  // by worker
  std::vector<DeviceIndex> index_;                // in the fabric, by worker
  std::optional<Seconds> duration_;               // of the attempt whose initiator was told last
  bool under_load_ = false;                       // likewise
  std::map<std::uint32_t, Pair> sending_;         // in a load round, by the sender's worker
  Seconds busy_{};
  std::optional<Seconds> first_stall_;
  Seconds last_stall_{};
};

}  // namespace pairqual
