#include "matrix/plan/screen.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pairqual {
namespace {

// Failures in a row that establish a cause: the least, and the most on a fabric that is flaky.
constexpr double fewest_failures = 3;
constexpr double max_failures = 24;
constexpr double chance_of_a_false_cause = 1e-6;
// A group that has failed with this many others needs only one failure with each further one, and
// with this many it needs none. Otherwise the tries would grow with the square of the groups.
constexpr std::uint32_t groups_that_need_one_try = 16;
constexpr std::uint32_t groups_that_need_no_try = 48;
// A device that no large group has refused may just have few peers, as when cards are cabled back
// to back. It is given this many tries, or this many if something near it does pass.
constexpr std::uint32_t tries_where_nothing_passes = 16;
constexpr std::uint32_t tries_among_small_groups = 48;
// A device that passes now and then has failed often after this many surprises, if that is also
// this many times the mean.
constexpr std::uint32_t many_surprises = 12;
constexpr std::uint64_t times_the_mean = 8;

}  // namespace

Screen::Screen(std::span<const Placement> places, PairSet probes, bool undirected)
    : places_{places},
      probes_{std::move(probes)},
      undirected_{undirected},
      reach_{places.size(), undirected},
      history_(places.size()) {}

std::optional<Screen::Between> Screen::proven_groups_of(Pair pair) const {
  const auto [from, to] = reach_.groups_of(pair);
  if (from == to || !reach_.proven(from) || !reach_.proven(to)) return std::nullopt;
  return Between{from, to};
}

void Screen::begin(Pair pair) {
  ++under_way_;
  if (const auto groups = proven_groups_of(pair)) ++tries_under_way_[trying_[pair] = *groups];
}

void Screen::end(Pair pair) {
  --under_way_;
  end_try(pair);
  recorded_early_.erase(pair);
}

void Screen::record_early_failure(Pair pair) {
  record(pair, false);
  end_try(pair);
  recorded_early_.insert(pair);
}

void Screen::end_try(Pair pair) {
  const auto groups = trying_.extract(pair);
  if (groups && --tries_under_way_[groups.mapped()] == 0) tries_under_way_.erase(groups.mapped());
}

void Screen::record(Pair pair, bool passed) {
  if (pair.initiator == pair.target || recorded_early_.contains(pair)) return;
  const PerEnd<Reachability::Group> groups = reach_.groups_of(pair);
  const bool expected_to_pass = groups.initiator == groups.target;
  if (expected_to_pass) ++expected_passes_;
  if (passed) {
    anything_passed_ = true;
    return reach_.add_pass(pair);
  }
  for (const End end : both_ends) history_[pair[end]].failed = true;
  if (expected_to_pass) return record_surprise(pair);
  reach_.add_failure(pair);
  for (const End end : both_ends) {
    if (!reach_.proven(groups[end]))
      history_[pair[end]].failed_with[end].push_back(pair[other(end)]);
  }
}

// Either device may have died since it last passed, so both must prove themselves again.
void Screen::record_surprise(Pair pair) {
  ++surprises_;
  for (const End end : both_ends) {
    reach_.forget(pair[end]);
    history_[pair[end]].failed_with = {};
    ++history_[pair[end]].surprises;
  }
  // So many mean that the fabric itself has split, and groups can only grow.
  if (++surprises_of_these_groups_ < std::max<std::size_t>(16, places_.size() / 4)) return;
  surprises_of_these_groups_ = 0;
  reach_ = Reachability{places_.size(), undirected_};
  for (DeviceHistory& device : history_) device = {.surprises = device.surprises};
}

std::uint32_t Screen::failures_needed() const {
  // The added passes keep the first few results from counting as a rate.
  const double rate = static_cast<double>(surprises_) / static_cast<double>(expected_passes_ + 100);
  const double needed = rate == 0 ? 0 : std::log(chance_of_a_false_cause) / std::log(rate);
  return static_cast<std::uint32_t>(std::clamp(std::ceil(needed), fewest_failures, max_failures));
}

bool Screen::fails_often(DeviceIndex device) const {
  const std::uint64_t own = history_[device].surprises;
  return own >= many_surprises && own * places_.size() >= times_the_mean * 2 * surprises_;
}

Reachability::Group Screen::lesser_of(PerEnd<Reachability::Group> groups) const {
  return reach_.size_of(groups.target) < reach_.size_of(groups.initiator) ? groups.target
                                                                          : groups.initiator;
}

bool Screen::rules_out(Pair pair) const {
  if (pair.initiator == pair.target) return false;
  if (fails_often(pair.initiator) || fails_often(pair.target)) return true;
  const PerEnd<Reachability::Group> groups = reach_.groups_of(pair);
  if (groups.initiator == groups.target) return false;
  const std::uint32_t needed = failures_needed();
  if (!reach_.proven(groups.initiator) && !reach_.proven(groups.target))
    return std::ranges::any_of(both_ends, [&](End end) { return is_hopeless(groups[end]); });
  const std::uint32_t between = reach_.failures_between(groups);
  if (between >= needed) return true;
  if (probes_.contains(pair)) return false;
  const Reachability::Group lesser = lesser_of(groups);
  const Reachability::Failures failures = reach_.failures_of(lesser);
  if (between == 0) return failures.proven_groups >= groups_that_need_no_try;
  return reach_.proven(lesser) ? failures.proven_groups >= groups_that_need_one_try
                               : failures.with_proven >= needed;
}

bool Screen::is_hopeless(Reachability::Group lone) const {
  const Reachability::Failures failures = reach_.failures_of(lone);
  return failures.with_large >= failures_needed() ||
         failures.all >=
             (failures.with_proven > 0 ? tries_among_small_groups : tries_where_nothing_passes);
}

bool Screen::keeps_failing(DeviceIndex device, End role) const {
  const Reachability::Group group = reach_.group_of(device, role);
  return fails_often(device) ||
         (!reach_.proven(group) && reach_.failures_of(group).all >= failures_needed());
}

bool Screen::admits(Pair pair) const {
  if (rules_out(pair)) return false;
  if (pair.initiator == pair.target) return true;
  if (const auto groups = proven_groups_of(pair)) {
    const auto tries = tries_under_way_.find(*groups);
    return tries == tries_under_way_.end() ||
           tries->second + reach_.failures_between(reach_.groups_of(pair)) < failures_needed();
  }
  if (!waits_) return true;
  return std::ranges::all_of(
      both_ends, [&](End end) { return !in_doubt(pair, end) || is_witness(pair, other(end)); });
}

bool Screen::in_doubt(Pair pair, End end) const {
  return history_[pair[end]].failed && !reach_.proven(reach_.group_of(pair[end], end));
}

bool Screen::is_witness(Pair pair, End end) const {
  const DeviceIndex witness = pair[end];
  if (history_[witness].failed || !reach_.proven(reach_.group_of(witness, end))) return false;
  return std::ranges::none_of(
      history_[pair[other(end)]].failed_with[other(end)],
      [&](DeviceIndex earlier) { return host_of(places_[earlier]) == host_of(places_[witness]); });
}

LikelyCause Screen::likely_cause(Pair pair) const {
  for (const End end : both_ends) {
    if (in_doubt(pair, end)) return {LikelyCause::Of::device, pair[end]};
  }
  const PerEnd<Reachability::Group> groups = reach_.groups_of(pair);
  if (groups.initiator == groups.target || !reach_.proven(lesser_of(groups))) return {};
  return {LikelyCause::Of::group, lesser_of(groups)};
}

}  // namespace pairqual
