// Decides, in the course of one sweep, which pairs are not worth trying because their failure is
// already accounted for. It blames nothing: findings come from the attempts that did run. Every
// decision is made again when asked, so a later pass overturns it.
#pragma once

#include <optional>
#include <set>
#include <span>

#include "matrix/plan/likely_cause.hpp"
#include "matrix/plan/reachability.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual {

class Screen {
 public:
  // `probes` are the pairs most likely to pass, so less is presumed of them. `places` must
  // outlive this.
  Screen(std::span<const Placement> places, PairSet probes, bool undirected);

  // Each pair that is taken is begun and ended. It is recorded if it showed anything.
  void begin(Pair pair);
  void end(Pair pair);
  void record(Pair pair, bool passed);
  // Records a failure that is certain before its pair has ended. Nothing more of that try counts.
  void record_early_failure(Pair pair);

  // Some pair that has begun may still be recorded.
  [[nodiscard]] bool awaits_results() const { return under_way_ > recorded_early_.size(); }
  // Whether the pair's failure is as good as known.
  [[nodiscard]] bool rules_out(Pair pair) const;
  // Whether it is worth trying now. A device in doubt waits for a peer whose result will tell
  // something, and that has not lost time to a failure already. Two groups wait for the tries that
  // are under way between them.
  [[nodiscard]] bool admits(Pair pair) const;
  // No better peers will come: from now on, a device in doubt takes any.
  void stop_waiting() { waits_ = false; }

  [[nodiscard]] LikelyCause likely_cause(Pair pair) const;
  // Whether the device keeps failing in that role, whatever its peer.
  [[nodiscard]] bool keeps_failing(DeviceIndex device, End role) const;
  [[nodiscard]] bool anything_passed() const { return anything_passed_; }
  [[nodiscard]] std::span<const Placement> places() const { return places_; }

 private:
  using Between = std::pair<Reachability::Group, Reachability::Group>;

  struct DeviceHistory {
    bool failed = false;
    PerEnd<std::vector<DeviceIndex>> failed_with;  // by role, since it was last in a group
    std::uint32_t surprises = 0;
  };

  void end_try(Pair pair);
  void record_surprise(Pair pair);
  [[nodiscard]] bool in_doubt(Pair pair, End end) const;
  [[nodiscard]] std::optional<Between> proven_groups_of(Pair pair) const;
  [[nodiscard]] bool is_witness(Pair pair, End end) const;
  [[nodiscard]] bool is_hopeless(Reachability::Group lone) const;
  [[nodiscard]] bool fails_often(DeviceIndex device) const;
  [[nodiscard]] Reachability::Group lesser_of(PerEnd<Reachability::Group> groups) const;
  [[nodiscard]] std::uint32_t failures_needed() const;

  std::span<const Placement> places_;
  PairSet probes_;
  bool undirected_;
  Reachability reach_;
  std::vector<DeviceHistory> history_;
  std::map<Pair, Between> trying_;  // the pairs under way that are between groups
  std::map<Between, std::uint32_t> tries_under_way_;
  std::size_t under_way_ = 0;
  std::set<Pair> recorded_early_;  // and not yet ended
  // A surprise is a failure within a group, where a pass was expected.
  std::uint64_t expected_passes_ = 0;
  std::uint64_t surprises_ = 0;
  std::uint64_t surprises_of_these_groups_ = 0;
  bool anything_passed_ = false;
  bool waits_ = true;
};

}  // namespace pairqual
