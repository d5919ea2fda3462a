#include <algorithm>

#include "harness/setup/steps.hpp"
#include "matrix/plan/load_rounds.hpp"

namespace pairqual {

namespace {

// A round of one pair is never run, and is recorded as left out. So no device goes unmentioned.
void add_those_left_out(const PairSet& pairs, Rounds& rounds) {
  std::vector<bool> in_a_round(pairs.device_count());
  const auto count_in = [&](Pair pair) {
    in_a_round[pair.initiator] = in_a_round[pair.target] = true;
  };
  for (const std::vector<Pair>& round : rounds) std::ranges::for_each(round, count_in);
  for (const Pair pair : pairs.list()) {
    if (in_a_round[pair.initiator] && in_a_round[pair.target]) continue;
    rounds.push_back({pair});
    count_in(pair);
  }
}

}  // namespace

std::vector<LoadRound> plan_load(const Fleet& fleet, const PlanOptions& options,
                                 const PairSet& planned) {
  if (options.load_cases().empty() || planned.size() == 0) return {};
  const std::vector<Pair> listed = planned.list();
  PairSet usable{planned.device_count()};
  for (const Pair pair : listed) {
    if (fleet.devices[pair.initiator].usable() && fleet.devices[pair.target].usable())
      usable.insert(pair);
  }
  const std::vector<Placement> places = fleet.places();
  std::vector<LoadRound> all;
  for (const Case& workload : options.load_cases()) {
    Rounds rounds = workload.load == Load::many_to_one ? many_to_one_rounds(places, usable)
                                                       : disjoint_rounds(places, usable);
    add_those_left_out(usable, rounds);
    if (rounds.empty()) rounds = {{listed.front()}};
    for (const std::vector<Pair>& round : rounds) {
      all.push_back({workload.name});
      for (const Pair pair : round)
        all.back().pairs.push_back({places[pair.initiator].device, places[pair.target].device});
    }
  }
  return all;
}

std::size_t attempts_in(std::span<const LoadRound> rounds) {
  std::size_t attempts = 0;
  for (const LoadRound& round : rounds) attempts += round.pairs.size();
  return attempts;
}

}  // namespace pairqual
