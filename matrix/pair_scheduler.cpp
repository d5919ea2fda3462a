#include "matrix/pair_scheduler.hpp"

#include <algorithm>

namespace pairqual {

PairScheduler::PairScheduler(const PairSet& pairs, std::span<const Pair> order)
    : waiting_{pairs},
      waiting_count_{pairs.size()},
      order_{order},
      ordered_{!order.empty()},
      busy_(pairs.device_count()),
      left_(pairs.device_count()) {
  for (const Pair pair : pairs.list()) {
    ++left_[pair.initiator];
    ++left_[pair.target];
  }
  for (auto device = static_cast<DeviceIndex>(left_.size()); device-- > 0;) set_free(device);
}

std::optional<Pair> PairScheduler::take_in_order() {
  while (!order_.empty() && !waiting_.contains(order_.front())) order_ = order_.subspan(1);
  // Looking further would keep devices busy, but with pairs that are not due.
  for (const Pair pair : order_.first(std::min(order_.size(), 4 * busy_.size()))) {
    if (!waiting_.contains(pair) || busy_[pair.initiator] || busy_[pair.target]) continue;
    busy_[pair.initiator] = busy_[pair.target] = true;
    remove(pair);
    return pair;
  }
  return std::nullopt;
}

std::optional<Pair> PairScheduler::take() {
  if (ordered_) return take_in_order();
  while (!fresh_.empty()) {
    const DeviceIndex device = fresh_.back();
    fresh_.pop_back();
    // The partner with most left to do decides how long the run takes, so it goes first.
    auto best = idle_.end();
    for (auto other = idle_.begin(); other != idle_.end(); ++other) {
      if (!waiting_.contains({*other, device}) && !waiting_.contains({device, *other})) continue;
      if (best == idle_.end() || left_[*other] > left_[*best]) best = other;
    }
    Pair pair{device, device};
    if (best != idle_.end()) {
      pair = waiting_.contains({*best, device}) ? Pair{*best, device} : Pair{device, *best};
      idle_.erase(best);
    } else if (!waiting_.contains(pair)) {
      if (left_[device] > 0) idle_.push_back(device);
      continue;
    }
    remove(pair);
    return pair;
  }
  return std::nullopt;
}

void PairScheduler::give_back(Pair pair) {
  set_free(pair.initiator);
  if (pair.target != pair.initiator) set_free(pair.target);
}

void PairScheduler::withdraw(DeviceIndex device) {
  for (DeviceIndex other = 0; other < left_.size(); ++other) {
    if (waiting_.contains({device, other})) remove({device, other});
    if (waiting_.contains({other, device})) remove({other, device});
  }
}

void PairScheduler::remove(Pair pair) {
  waiting_.erase(pair);
  --waiting_count_;
  --left_[pair.initiator];
  --left_[pair.target];
}

void PairScheduler::set_free(DeviceIndex device) {
  busy_[device] = false;
  if (!ordered_ && left_[device] > 0) fresh_.push_back(device);
}

}  // namespace pairqual
