// The hypotheses that leave devices working and keep groups of them apart.
#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "matrix/causes/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// Fewer pairs than this are as simply explained one by one.
constexpr std::size_t fewest_pairs_across_a_partition = 3;

// Devices with the same label are on one side, and one that has none is on no side.
Sides sides_by(Label label_of, const AttemptTable& table) {
  std::map<std::string, std::uint32_t> numbers;
  Sides sides;
  for (DeviceIndex device = 0; device < table.devices().size(); ++device) {
    const std::string label = label_of(table, device);
    sides.push_back(label.empty() ? no_side : numbers.try_emplace(label, device).first->second);
  }
  return sides;
}

bool anything_passes_across(const OutcomeMatrix& matrix, const Sides& sides) {
  return std::ranges::any_of(matrix.entries(), [&](const Entry& entry) {
    return entry.all.passed > 0 && crosses(sides, entry.link.pair);
  });
}

// Leaves out the sides that no failure crosses into, and numbers the others from 0.
Hypothesis fit_partition(const OutcomeMatrix& matrix, Sides sides) {
  Scope scope{.kind = FindingKind::partition, .sides = std::make_shared<Sides>(sides)};
  Hypothesis hypothesis = fit_cases(matrix, scope, matrix.entries_in(scope));
  std::set<std::uint32_t> crossed;
  for (const EntryIndex index : hypothesis.fits) {
    for (const End end : both_ends) crossed.insert(sides[matrix[index].link.pair[end]]);
  }
  std::map<std::uint32_t, std::uint32_t> numbers;
  for (std::uint32_t& side : sides) {
    const auto next = static_cast<std::uint32_t>(numbers.size());
    side = crossed.contains(side) ? numbers.try_emplace(side, next).first->second : no_side;
  }
  hypothesis.scope.sides = std::make_shared<Sides>(std::move(sides));
  return hypothesis;
}

// The groups that passes of one case hold together. A device on its own is in none.
Sides connected_by(const OutcomeMatrix& matrix, const std::vector<Pair>& passes) {
  const std::vector<DeviceIndex> groups = connected_groups(matrix.table().devices().size(), passes);
  Sides sides(groups.size(), no_side);
  for (const Pair pair : passes)
    sides[pair.initiator] = sides[pair.target] = groups[pair.initiator];
  return sides;
}

bool has_several(Sides sides) {
  std::erase(sides, no_side);
  sort_unique(sides);
  return sides.size() > 1;
}

// Along the lines of a label, such as the subnet. Those count only if nothing at all passes across
// them: many fabrics route.
void add_partition_by(Label label_of, const OutcomeMatrix& matrix,
                      std::vector<Hypothesis>& hypotheses) {
  Sides sides = sides_by(label_of, matrix.table());
  if (has_several(sides) && !anything_passes_across(matrix, sides))
    hypotheses.push_back(fit_partition(matrix, std::move(sides)));
}

void add_partitions_by_passes(const OutcomeMatrix& matrix, std::span<const Hypothesis> cut_off,
                              std::vector<Hypothesis>& hypotheses) {
  std::vector<std::vector<Pair>> passes(matrix.table().cases().size());
  std::vector<std::size_t> failing(passes.size());
  for (const Entry& entry : matrix.entries()) {
    if (entry.failing()) {
      ++failing[entry.workload];
    } else if (!is_loopback(entry.link.pair)) {
      passes[entry.workload].push_back(entry.link.pair);
    }
  }
  const auto cases_of_leaf =
      transformed(cut_off, [&](const Hypothesis& leaf) { return matrix.cases_of(leaf.fits); });
  std::set<Sides> tried;
  for (CaseIndex workload = 0; workload < passes.size(); ++workload) {
    if (failing[workload] < fewest_pairs_across_a_partition) continue;
    Sides sides = connected_by(matrix, passes[workload]);
    for (const Hypothesis& leaf : cut_off) {
      if (!std::ranges::binary_search(cases_of_leaf[&leaf - cut_off.data()], workload)) continue;
      for (const DeviceIndex member : leaf.scope.leaf->members) sides[member] = no_side;
    }
    if (!has_several(sides) || !tried.insert(sides).second) continue;
    Hypothesis hypothesis = fit_partition(matrix, std::move(sides));
    if (matrix.pairs_of(hypothesis.fits).size() >= fewest_pairs_across_a_partition) {
      hypotheses.push_back(std::move(hypothesis));
    }
  }
}

// Whether the inner end of each failure passes that case in that role, which can only be inside.
bool works_inside(const OutcomeMatrix& matrix, const Hypothesis& uplinks) {
  if (matrix.pairs_of(uplinks.fits).size() < fewest_pairs_across_a_partition) return false;
  const Leaf& leaf = *uplinks.scope.leaf;
  return std::ranges::all_of(uplinks.fits, [&](EntryIndex index) {
    const Entry& failure = matrix[index];
    const End inner = leaf.holds[failure.link.pair.initiator] ? End::initiator : End::target;
    const Scope role = Scope::of_role(inner, failure.link.pair[inner]);
    return std::ranges::any_of(matrix.entries_in(role), [&](EntryIndex other_index) {
      const Entry& entry = matrix[other_index];
      return entry.workload == failure.workload && !entry.failing() &&
             !is_loopback(entry.link.pair);
    });
  });
}

}  // namespace

std::vector<Hypothesis> cut_off_switches(const OutcomeMatrix& matrix,
                                         std::span<const Scope> switches) {
  if (switches.empty()) return {};
  const Sides switch_sides = sides_by(switch_of, matrix.table());
  const Sides rails = sides_by(rail_of, matrix.table());
  const bool routed = anything_passes_across(matrix, rails);
  std::vector<bool> uplinks_work(switch_sides.size());  // by side
  for (const Entry& entry : matrix.entries()) {
    if (entry.failing() || !crosses(switch_sides, entry.link.pair)) continue;
    for (const End end : both_ends) uplinks_work[switch_sides[entry.link.pair[end]]] = true;
  }
  // A failure between rails that never meet says nothing about an uplink.
  const auto tells = [&](EntryIndex index) {
    const Pair pair = matrix[index].link.pair;
    return crosses(switch_sides, pair) && (routed || !crosses(rails, pair)) &&
           (uplinks_work[switch_sides[pair.initiator]] || uplinks_work[switch_sides[pair.target]]);
  };
  std::vector<Hypothesis> hypotheses;
  for (Scope scope : switches) {
    scope.uplinks_only = true;
    Hypothesis hypothesis = fit_cases(matrix, scope, matrix.entries_in(scope));
    // One device's failures speak for its switch only if it reaches the others behind it.
    const bool telling =
        !matrix.share_a_device(hypothesis.fits) || works_inside(matrix, hypothesis);
    if (telling && std::ranges::any_of(hypothesis.fits, tells))
      hypotheses.push_back(std::move(hypothesis));
  }
  return hypotheses;
}

std::vector<Hypothesis> find_partitions(const OutcomeMatrix& matrix,
                                        std::span<const Hypothesis> cut_off) {
  std::vector<Hypothesis> hypotheses;
  add_partition_by(subnet_of, matrix, hypotheses);
  // Names alone are weak evidence, so something must be seen to pass along a rail.
  if (matrix.anything_passes()) add_partition_by(rail_of, matrix, hypotheses);
  add_partitions_by_passes(matrix, cut_off, hypotheses);
  return hypotheses;
}

}  // namespace pairqual::diagnosis
