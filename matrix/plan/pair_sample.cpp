#include "matrix/plan/pair_sample.hpp"

#include <numeric>
#include <optional>
#include <set>

#include "base/random.hpp"

namespace pairqual {
namespace {

// The devices sit in a shuffled ring. Of equally targeted candidates, the next in the ring is
// taken.
class Sampler {
 public:
  Sampler(const PairSet& candidates, const DeviceMask& targets, std::uint64_t seed)
      : candidates_{candidates},
        sample_{candidates.device_count()},
        ring_(candidates.device_count()),
        seat_of_(ring_.size()),
        targeted_(ring_.size()) {
    std::iota(ring_.begin(), ring_.end(), 0);
    Random random{seed};
    for (std::size_t left = ring_.size(); left > 1; --left)
      std::swap(ring_[left - 1], ring_[random.below(left)]);
    for (std::size_t seat = 0; seat < ring_.size(); ++seat) {
      seat_of_[ring_[seat]] = seat;
      if (targets.has(ring_[seat])) seats_targeted_[0].insert(seat);
    }
  }

  void give_each_a_target() {
    for (const DeviceIndex initiator : ring_) {
      std::optional<DeviceIndex> target = first_along_the_ring(initiator);
      if (!target) target = best_candidate(initiator);
      if (!target) continue;
      sample_.insert({initiator, *target});
      const auto before = seats_targeted_.find(targeted_[*target]);
      seats_targeted_[++targeted_[*target]].insert(before->second.extract(seat_of_[*target]));
      if (before->second.empty()) seats_targeted_.erase(before);
    }
  }

  [[nodiscard]] const PairSet& sample() const { return sample_; }

 private:
  [[nodiscard]] bool is_open(Pair pair) const {
    return pair.initiator != pair.target && candidates_.contains(pair) && !sample_.contains(pair);
  }

  // Quick among many candidates. It gives up once to compare them all would be quicker.
  [[nodiscard]] std::optional<DeviceIndex> first_along_the_ring(DeviceIndex initiator) const {
    std::size_t steps_left = candidates_.count_targets_of(initiator);
    for (const auto& [times, seats] : seats_targeted_) {
      auto seat = seats.upper_bound(seat_of_[initiator]);
      for (std::size_t step = 0; step < seats.size(); ++step, ++seat) {
        if (steps_left-- == 0) return std::nullopt;
        if (seat == seats.end()) seat = seats.begin();
        if (is_open({initiator, ring_[*seat]})) return ring_[*seat];
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<DeviceIndex> best_candidate(DeviceIndex initiator) const {
    const auto order_of = [&](DeviceIndex target) {
      return std::tuple{targeted_[target], seat_of_[target] < seat_of_[initiator],
                        seat_of_[target]};
    };
    std::optional<DeviceIndex> best;
    for (const DeviceIndex target : candidates_.targets_of(initiator)) {
      if ((!best || order_of(target) < order_of(*best)) && is_open({initiator, target}))
        best = target;
    }
    return best;
  }

  const PairSet& candidates_;
  PairSet sample_;
  std::vector<DeviceIndex> ring_;
  std::vector<std::size_t> seat_of_;                               // by device
  std::vector<std::uint32_t> targeted_;                            // how often, by device
  std::map<std::uint32_t, std::set<std::size_t>> seats_targeted_;  // by how often
};

}  // namespace

PairSet sample_of(const PairSet& candidates, const DeviceMask& targets, std::uint32_t peers,
                  std::uint64_t seed) {
  Sampler sampler{candidates, targets, seed};
  for (std::size_t peer = 0; peer < std::min<std::size_t>(peers, candidates.device_count()); ++peer)
    sampler.give_each_a_target();
  return sampler.sample();
}

}  // namespace pairqual
