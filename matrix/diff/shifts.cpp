// find_shifts. A change counts if it is larger than the tolerance, and also clearly larger than
// what the pairs around it did. The widest subject that fits gets it: all pairs, a device, a pair.
#include "matrix/diff/shifts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/sorted.hpp"
#include "base/statistics.hpp"

namespace pairqual::diffing {
namespace {

constexpr double rounding = 1e-9;

double log_limit(bool rising, double tolerance) {
  if (rising) return std::log1p(tolerance + rounding);
  return tolerance + rounding < 1 ? -std::log1p(-tolerance - rounding)
                                  : std::numeric_limits<double>::infinity();
}

class ShiftFinder {
 public:
  ShiftFinder(const Family& family, const FamilyNoise& noise, bool rising, double tolerance)
      : family_{family},
        noise_{noise},
        limit_{log_limit(rising, tolerance)},
        moves_{transformed(noise.changes, [&](double one) { return rising ? one : -one; })},
        all_{first_indexes(moves_.size())},
        middle_{middle_of(all_)},
        owners_(moves_.size(), nobody) {
    for (const Measured& one : family.pairs)
      found_.beyond.push_back((rising ? one.is - one.was : one.was - one.is) / one.was >
                              tolerance + rounding);
    noise.within_runs.empty() ? judge_between_runs() : judge_within_runs();
  }

  Shifts find() && {
    if (!contains(found_.beyond, true)) return std::move(found_);
    take_devices(0);
    const bool most_moved = (noise_.known && middle_ > std::max(limit_, noise_.of_all)) ||
                            2 * count_alone(all_) > all_.size();
    if (most_moved && !devices_explain_it()) take_all();
    found_.in_doubt = middle_ > limit_ && found_.shifts.empty() && count_alone(all_) == 0;
    take_pairs();
    for (const std::uint32_t pair : all_) {
      if (owners_[pair] != nobody) found_.shifts[owners_[pair]].pairs.push_back(pair);
    }
    std::erase_if(found_.shifts, [](const Shift& shift) { return shift.pairs.empty(); });
    return std::move(found_);
  }

 private:
  static constexpr std::size_t nobody = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] double middle_of(const PairIndexes& pairs) const {
    return median_of(transformed(pairs, [&](std::uint32_t pair) { return moves_[pair]; }))
        .value_or(0);
  }

  [[nodiscard]] double error_of(const PairIndexes& pairs) const {
    const auto errors = transformed(pairs, [&](std::uint32_t pair) { return noise_.errors[pair]; });
    return median_of(errors).value_or(0) * std::sqrt(median_variance(pairs.size()));
  }

  [[nodiscard]] std::size_t count_alone(const PairIndexes& pairs) const {
    return std::ranges::count_if(pairs, [&](std::uint32_t pair) { return found_.alone[pair]; });
  }

  [[nodiscard]] bool is_taken(std::uint32_t pair) const {
    return owners_[pair] != nobody && !found_.shifts[owners_[pair]].devices.empty();
  }

  // Those that no device's shift holds.
  [[nodiscard]] PairIndexes free_of(PairIndexes pairs) const {
    std::erase_if(pairs, [&](std::uint32_t pair) { return is_taken(pair); });
    return pairs;
  }

  // What others did excuses a move only as far as it is tolerated, or may be chance. Where the
  // others are beyond the tolerance too, a hair's breadth more is no reason to be named.
  [[nodiscard]] bool stands_out(double move, double doubt, double others) const {
    const double excused = std::clamp(others, 0.0, std::max(limit_, noise_.of_all));
    return move > limit_ && move - excused > std::max(doubt, excused > limit_ ? limit_ / 2 : 0);
  }

  // Those that clearly did not move by `size`.
  [[nodiscard]] PairIndexes unmoved(PairIndexes pairs, double size, double errors) const {
    std::erase_if(pairs, [&](std::uint32_t pair) {
      return moves_[pair] >= size - std::max(errors * noise_.errors[pair], size / 2);
    });
    return pairs;
  }

  void judge_within_runs() {
    for (const std::uint32_t pair : all_) {
      const Measured& one = family_.pairs[pair];
      found_.alone.push_back(found_.beyond[pair] &&
                             std::abs(one.is - one.was) / one.was >
                                 noise_.within_runs[pair].value_or(0) + rounding);
    }
  }

  void judge_between_runs() {
    constexpr std::size_t fewest_others = 5;
    std::vector<double> others(moves_.size(), moves_.size() > fewest_others ? middle_ : 0);
    for (const DevicePairs& device : noise_.devices) {
      if (device.pairs.size() <= fewest_others) continue;
      const double middle = middle_of(device.pairs);
      for (const std::uint32_t pair : device.pairs) others[pair] = std::max(others[pair], middle);
    }
    for (const std::uint32_t pair : all_) {
      found_.alone.push_back(
          found_.beyond[pair] &&
          stands_out(moves_[pair], noise_.pair_t * noise_.errors[pair], others[pair]));
    }
  }

  // Among many pairs, those of one device hardly change the median.
  [[nodiscard]] double middle_without(const PairIndexes& pairs) const {
    constexpr std::size_t many = 500;
    if (all_.size() > many) return middle_;
    PairIndexes rest = free_of(all_);
    std::erase_if(rest,
                  [&](std::uint32_t pair) { return std::ranges::binary_search(pairs, pair); });
    return middle_of(rest);
  }

  // `common` is a move of all pairs that has been named already.
  [[nodiscard]] bool device_moved(std::size_t index, const PairIndexes& pairs,
                                  double common) const {
    const DevicePairs& device = noise_.devices[index];
    const double size = middle_of(pairs);
    if (size - common <= limit_ || pairs.size() < 2) return false;
    // A slow device is slow with all its peers.
    if (4 * unmoved(device.pairs, size, 2).size() > device.pairs.size()) return false;
    if (common == 0 && 4 * count_alone(pairs) >= 3 * pairs.size()) return true;
    const double error = std::max(noise_.device_errors[index], error_of(pairs));
    return noise_.known &&
           stands_out(size - common, noise_.device_t * error, middle_without(pairs) - common);
  }

  // The device that explains most goes first, and leaves its peers only their other pairs.
  void take_devices(double common) {
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t index = 0; index < noise_.devices.size(); ++index) {
      const PairIndexes& pairs = noise_.devices[index].pairs;
      const double size = middle_of(pairs);
      if (size - common <= limit_) continue;
      double explained = 0;
      for (const std::uint32_t pair : pairs)
        explained += std::abs(moves_[pair] - common) - std::abs(moves_[pair] - size);
      order.emplace_back(-explained, index);
    }
    std::ranges::sort(order);
    for (const auto& entry : order) {
      const DevicePairs& device = noise_.devices[entry.second];
      const PairIndexes pairs = free_of(device.pairs);
      if (device_moved(entry.second, pairs, common))
        take(pairs, {.scope = device.scope, .devices = {device.device}, .size = middle_of(pairs)});
    }
  }

  // A few devices are in most pairs of a small fleet. They are the cause only if the pairs between
  // the other devices clearly stayed as they were.
  [[nodiscard]] bool devices_explain_it() const {
    const PairIndexes rest = free_of(all_);
    return !found_.shifts.empty() && !rest.empty() &&
           middle_of(rest) <
               std::min({limit_, middle_ / 2, middle_ - noise_.device_t * error_of(rest)});
  }

  void take_all() {
    // One pair must differ by more than a large share of them must.
    PairIndexes within = all_;
    std::erase_if(within, [&](std::uint32_t pair) { return found_.beyond[pair]; });
    PairIndexes apart = unmoved(within, middle_, 2);
    if (4 * apart.size() < all_.size())
      apart = unmoved(within, middle_, std::max(noise_.pair_t, 4.0));
    if (all_.size() < 2 || 2 * apart.size() >= all_.size()) return;
    found_.shifts.clear();
    take(all_, {.scope = apart.empty() ? DiffScope::all : DiffScope::most, .size = middle_});
    for (const std::uint32_t pair : apart) owners_[pair] = nobody;
    take_devices(middle_);
  }

  // Also those that moved much further than the rest of their device did.
  void take_pairs() {
    for (const std::uint32_t pair : all_) {
      if (!found_.alone[pair]) continue;
      if (owners_[pair] != nobody && moves_[pair] - found_.shifts[owners_[pair]].size <=
                                         limit_ + noise_.pair_t * noise_.errors[pair])
        continue;
      const Pair ends = family_.pairs[pair].link.pair;
      take({pair}, {.devices = {ends.initiator, ends.target}, .size = moves_[pair]});
    }
  }

  void take(const PairIndexes& pairs, Shift shift) {
    for (const std::uint32_t pair : pairs) owners_[pair] = found_.shifts.size();
    found_.shifts.push_back(std::move(shift));
  }

  const Family& family_;
  const FamilyNoise& noise_;
  const double limit_;
  const std::vector<double> moves_;  // by pair; positive in the direction that is looked for
  const PairIndexes all_;
  const double middle_;
  std::vector<std::size_t> owners_;  // by pair: its shift
  Shifts found_;
};

// Many devices that moved alike, such as all of one model, are one shift.
void join_like_devices(std::vector<Shift>& shifts) {
  constexpr std::size_t most_apart = 3;
  std::ranges::stable_sort(shifts, {}, [](const Shift& shift) {
    return std::pair{shift.scope, -shift.size};
  });
  for (auto first = shifts.begin(); first != shifts.end() && first->scope != DiffScope::pair;) {
    const auto end = std::find_if(first, shifts.end(), [&](const Shift& shift) {
      return shift.scope != first->scope || shift.size < first->size / 2;
    });
    if (static_cast<std::size_t>(end - first) > most_apart) {
      for (Shift& other : std::span{first + 1, end}) {
        first->devices.push_back(other.devices.front());
        first->pairs.insert(first->pairs.end(), other.pairs.begin(), other.pairs.end());
        other.pairs.clear();
      }
      std::ranges::sort(first->devices);
      std::ranges::sort(first->pairs);
    }
    first = end;
  }
  std::erase_if(shifts, [](const Shift& shift) { return shift.pairs.empty(); });
}

}  // namespace

Shifts find_shifts(const Family& family, const FamilyNoise& noise, bool rising, double tolerance) {
  Shifts found = ShiftFinder{family, noise, rising, tolerance}.find();
  join_like_devices(found.shifts);
  return found;
}

}  // namespace pairqual::diffing
