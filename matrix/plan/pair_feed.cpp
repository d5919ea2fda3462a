#include "matrix/plan/pair_feed.hpp"

#include <algorithm>
#include <utility>

namespace pairqual {
namespace {

constexpr std::size_t max_peers_tried_anyway = 8;

// Each device with the next two that share the property, round a ring. Two are needed to join a
// device's role as an initiator to its role as a target, and they bridge one dead neighbour.
PairSet neighbours(const PairSet& pairs, std::span<const Placement> places,
                   std::string (*property)(const Placement&)) {
  std::map<std::string, std::vector<DeviceIndex>> rings;
  for (DeviceIndex device = 0; device < places.size(); ++device)
    rings[property(places[device])].push_back(device);
  PairSet chosen{places.size()};
  for (const auto& [name, ring] : rings) {
    for (std::size_t at = 0; at < ring.size(); ++at) {
      for (std::size_t step = 1; step <= 2 && step < ring.size(); ++step) {
        Pair pair{ring[at], ring[(at + step) % ring.size()]};
        if (!pairs.contains(pair)) pair = {pair.target, pair.initiator};
        if (pairs.contains(pair)) chosen.insert(pair);
      }
    }
  }
  return chosen;
}

}  // namespace

PairFeed::PairFeed(const PairSet& pairs, std::span<const Pair> order) : scheduler_{pairs, order} {}

PairFeed::PairFeed(const PairSet& pairs, std::span<const Pair> order,
                   std::span<const Placement> places, bool undirected)
    : scheduler_{PairSet{places.size()}, order}, outside_{pairs}, held_{places.size()} {
  probes_ = {neighbours(pairs, places, rail_of), neighbours(pairs, places, host_of)};
  // An order is kept until failures have held pairs back.
  if (!order.empty()) next_probes_ = probes_.size();
  PairSet all_probes{places.size()};
  for (const PairSet& some : probes_) {
    for (const Pair pair : some.list()) all_probes.insert(pair);
  }
  screen_.emplace(places, std::move(all_probes), undirected);
  let_in_more();
}

std::optional<Pair> PairFeed::take() {
  if (!screen_) return scheduler_.take();
  const std::optional<Pair> taken = scheduler_.take([this](Pair pair) {
    const bool admitted = screen_->admits(pair);
    if (!admitted) held_.insert(pair);
    return admitted;
  });
  if (taken) screen_->begin(*taken);
  return taken;
}

void PairFeed::give_back(Pair pair) {
  end(pair);
  scheduler_.give_back(pair);
}

void PairFeed::end(Pair pair) {
  if (screen_) screen_->end(pair);
}

void PairFeed::withdraw(DeviceIndex device) {
  scheduler_.withdraw(device);
  outside_.erase_device(device);
  held_.erase_device(device);
}

bool PairFeed::let_in_more() {
  while (screen_ && next_probes_ <= probes_.size()) {
    std::vector<Pair> pairs =
        (next_probes_ < probes_.size() ? probes_[next_probes_] : outside_).list();
    ++next_probes_;
    std::erase_if(pairs, [&](Pair pair) { return !outside_.contains(pair); });
    for (const Pair pair : pairs) outside_.erase(pair);
    scheduler_.add(pairs);
    if (!pairs.empty()) return true;
  }
  return false;
}

bool PairFeed::reconsider() {
  if (!screen_) return false;
  screen_->stop_waiting();
  scheduler_.forget_order();
  for (const Pair pair : held_.list()) {
    if (screen_->rules_out(pair)) continue;
    held_.erase(pair);
    outside_.insert(pair);
  }
  next_probes_ = 0;
  return let_in_more();
}

bool is_worth_screening(const PairSet& plan) {
  std::vector<PerEnd<std::size_t>> peers(plan.device_count());
  return std::ranges::any_of(plan.list(), [&](Pair pair) {
    return pair.initiator != pair.target && std::ranges::any_of(both_ends, [&](End end) {
             return ++peers[pair[end]][end] > max_peers_tried_anyway;
           });
  });
}

}  // namespace pairqual
