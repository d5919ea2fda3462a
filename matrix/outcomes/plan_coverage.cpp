#include "matrix/outcomes/plan_coverage.hpp"

#include <algorithm>

namespace pairqual::diagnosis {
namespace {

void add_planned(const AttemptTable& table, const Plan& plan, PairSet& planned) {
  const std::vector<DeviceIndex> devices = table.devices_of(plan);
  for (const Pair pair : plan.cases.empty() ? std::vector<Pair>{} : plan.pairs.list()) {
    if (std::max(pair.initiator, pair.target) < devices.size())
      planned.insert({devices[pair.initiator], devices[pair.target]});
  }
  for (const LoadRound& round : plan.load) {
    for (const NamedPair& named : round.pairs)
      planned.insert(table.find_pair(named.initiator, named.target).value());
  }
}

}  // namespace

void count_plan(const AttemptTable& table, const std::function<bool(Pair)>& is_open,
                Summary& summary) {
  const auto has_plan = [](const StoredRun& run) { return run.record.plan.has_cases(); };
  if (!std::ranges::all_of(table.runs(), has_plan)) return;
  const std::size_t devices = table.devices().size();
  PairSet planned{devices};
  for (const StoredRun& run : table.runs()) add_planned(table, run.record.plan, planned);

  PairSet with_result{devices};
  bool any_directed = false;
  for (const PairHealth& health : summary.pairs) {
    if (health.passed + health.failed == 0) continue;
    const Pair pair = table.find_pair(health.initiator, health.target).value();
    with_result.insert(pair);
    if (!health.directed) with_result.insert(reversed(pair));
    any_directed = any_directed || health.directed;
  }

  Coverage& coverage = summary.coverage;
  coverage.undirected_plan = !any_directed && with_result.size() > 0;
  coverage.planned_pairs = coverage.finished_pairs = 0;
  for (const Pair pair : planned.list()) {
    const bool has_twin = coverage.undirected_plan && planned.contains(reversed(pair));
    if (has_twin && pair != unordered(pair)) continue;
    const std::uint64_t weight = coverage.undirected_plan ? 2 : 1;
    coverage.planned_pairs += weight;
    if (with_result.contains(pair) && !is_open(pair) && !(has_twin && is_open(reversed(pair))))
      coverage.finished_pairs += weight;
  }
}

}  // namespace pairqual::diagnosis
