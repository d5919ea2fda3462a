#include "matrix/plan/pair_scheduler.hpp"

#include <algorithm>

namespace pairqual {

PairScheduler::PairScheduler(const PairSet& pairs, std::span<const Pair> order)
    : waiting_{pairs.device_count()},
      busy_(pairs.device_count()),
      left_(pairs.device_count()),
      order_{order},
      peers_{pairs.device_count()} {
  add(pairs.list());
}

void PairScheduler::add(std::span<const Pair> pairs) {
  for (const Pair pair : pairs) {
    waiting_.insert(pair);
    ++left_[pair.initiator];
    ++left_[pair.target];
    peers_.insert(pair);
    peers_.insert({pair.target, pair.initiator});
  }
  const std::size_t ordered_devices = order_.empty() ? 0 : left_.size();
  first_not_due_ = 0;
  due_ = PairSet{ordered_devices};
  due_positions_.assign(ordered_devices, {});
  freed_positions_.clear();
  idle_.clear();
  idle_number_.assign(left_.size(), 0);
  fresh_.clear();
  for (auto device = static_cast<DeviceIndex>(left_.size()); device-- > 0;) {
    if (!busy_[device]) set_free(device);
  }
}

std::optional<Pair> PairScheduler::take(const Admits& admits) {
  const std::optional<Pair> pair = order_.empty() ? best_fit(admits) : first_in_order(admits);
  if (!pair) return std::nullopt;
  busy_[pair->initiator] = busy_[pair->target] = true;
  remove(*pair);
  return pair;
}

bool PairScheduler::can_run(Pair pair, const Admits& admits) {
  if (!waiting_.contains(pair)) return false;
  if (!admits || admits(pair)) return true;
  remove(pair);
  return false;
}

std::optional<Pair> PairScheduler::first_in_order(const Admits& admits) {
  const auto can_start = [&](Pair pair) {
    return !busy_[pair.initiator] && !busy_[pair.target] && can_run(pair, admits);
  };
  while (!freed_positions_.empty()) {
    const Pair pair = order_[freed_positions_.extract(freed_positions_.begin()).value()];
    if (can_start(pair)) return pair;
  }
  // Looking further would keep devices busy, but with pairs that are not due.
  while (first_not_due_ < order_.size() && due_.size() < 4 * busy_.size()) {
    const std::size_t position = first_not_due_++;
    const Pair pair = order_[position];
    if (can_start(pair)) return pair;
    if (!waiting_.contains(pair)) continue;
    due_.insert(pair);
    for (const End end : both_ends) due_positions_[pair[end]].push_back(position);
  }
  return std::nullopt;
}

// In the order of `idle_`. Nothing if the device has so many peers that `idle_` is the shorter
// list.
std::optional<std::vector<DeviceIndex>> PairScheduler::few_idle_peers_of(DeviceIndex device) const {
  if (left_[device] >= idle_.size() || peers_.count_targets_of(device) >= idle_.size())
    return std::nullopt;
  std::vector<DeviceIndex> peers = peers_.targets_of(device);
  std::erase_if(peers, [&](DeviceIndex peer) { return idle_number_[peer] == 0; });
  std::ranges::sort(peers, {}, [&](DeviceIndex peer) { return idle_number_[peer]; });
  return peers;
}

std::optional<Pair> PairScheduler::best_fit(const Admits& admits) {
  while (!fresh_.empty()) {
    const DeviceIndex device = fresh_.back();
    fresh_.pop_back();
    // The partner with most left to do decides how long the run takes, so it goes first.
    std::optional<Pair> best;
    DeviceIndex partner = 0;
    const std::optional<std::vector<DeviceIndex>> few = few_idle_peers_of(device);
    for (const DeviceIndex other : few ? *few : idle_) {
      if (best && left_[other] <= left_[partner]) continue;
      // That reads one row for all of them, where `waiting_` has a row for each.
      if (!peers_.contains({device, other})) continue;
      for (const Pair pair : {Pair{other, device}, Pair{device, other}}) {
        if (!can_run(pair, admits)) continue;
        best = pair;
        partner = other;
        break;
      }
    }
    if (best) {
      idle_.erase(std::ranges::lower_bound(idle_, idle_number_[partner], {},
                                           [&](DeviceIndex one) { return idle_number_[one]; }));
      idle_number_[partner] = 0;
      return best;
    }
    if (can_run({device, device}, admits)) return Pair{device, device};
    if (left_[device] == 0) continue;
    idle_.push_back(device);
    idle_number_[device] = ++last_idle_number_;
  }
  return std::nullopt;
}

void PairScheduler::give_back(Pair pair) {
  set_free(pair.initiator);
  if (pair.target != pair.initiator) set_free(pair.target);
}

void PairScheduler::withdraw(DeviceIndex device) {
  for (const DeviceIndex other : peers_.targets_of(device)) {
    if (waiting_.contains({device, other})) remove({device, other});
    if (waiting_.contains({other, device})) remove({other, device});
  }
}

void PairScheduler::remove(Pair pair) {
  waiting_.erase(pair);
  if (due_.size() > 0) due_.erase(pair);
  --left_[pair.initiator];
  --left_[pair.target];
}

void PairScheduler::set_free(DeviceIndex device) {
  busy_[device] = false;
  if (left_[device] == 0) return;
  if (order_.empty()) return fresh_.push_back(device);
  std::vector<std::size_t>& positions = due_positions_[device];
  std::erase_if(positions, [&](std::size_t position) { return !due_.contains(order_[position]); });
  freed_positions_.insert(positions.begin(), positions.end());
}

}  // namespace pairqual
