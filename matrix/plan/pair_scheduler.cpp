#include "matrix/plan/pair_scheduler.hpp"

#include <algorithm>

namespace pairqual {

PairScheduler::PairScheduler(const PairSet& pairs, std::span<const Pair> order)
    : waiting_{pairs.device_count()},
      order_{order},
      busy_(pairs.device_count()),
      left_(pairs.device_count()) {
  add(pairs.list());
}

void PairScheduler::add(std::span<const Pair> pairs) {
  for (const Pair pair : pairs) {
    waiting_.insert(pair);
    ++left_[pair.initiator];
    ++left_[pair.target];
  }
  rest_of_order_ = order_;
  idle_.clear();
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
  while (!rest_of_order_.empty() && !waiting_.contains(rest_of_order_.front()))
    rest_of_order_ = rest_of_order_.subspan(1);
  // Looking further would keep devices busy, but with pairs that are not due.
  std::size_t passed_over = 0;
  for (const Pair pair : rest_of_order_) {
    if (!busy_[pair.initiator] && !busy_[pair.target] && can_run(pair, admits)) return pair;
    if (waiting_.contains(pair) && ++passed_over == 4 * busy_.size()) break;
  }
  return std::nullopt;
}

std::optional<Pair> PairScheduler::best_fit(const Admits& admits) {
  while (!fresh_.empty()) {
    const DeviceIndex device = fresh_.back();
    fresh_.pop_back();
    // The partner with most left to do decides how long the run takes, so it goes first.
    std::optional<Pair> best;
    auto partner = idle_.end();
    for (auto other = idle_.begin(); other != idle_.end(); ++other) {
      if (best && left_[*other] <= left_[*partner]) continue;
      for (const Pair pair : {Pair{*other, device}, Pair{device, *other}}) {
        if (!can_run(pair, admits)) continue;
        best = pair;
        partner = other;
        break;
      }
    }
    if (best) {
      idle_.erase(partner);
      return best;
    }
    if (can_run({device, device}, admits)) return Pair{device, device};
    if (left_[device] > 0) idle_.push_back(device);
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
  --left_[pair.initiator];
  --left_[pair.target];
}

void PairScheduler::set_free(DeviceIndex device) {
  busy_[device] = false;
  if (order_.empty() && left_[device] > 0) fresh_.push_back(device);
}

}  // namespace pairqual
