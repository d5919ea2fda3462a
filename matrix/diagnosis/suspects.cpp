#include "matrix/diagnosis/suspects.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "matrix/device_name.hpp"
#include "matrix/diagnosis/sorted.hpp"

namespace pairqual::diagnosis {
namespace {

// Degradation is measured, with noise, so on one device a few links may seem fine.
constexpr std::uint64_t degraded_links_for_each_fine_one = 3;
// Fewer pairs than this are as simply explained one by one.
constexpr std::size_t fewest_pairs_across_a_partition = 3;

enum class Loopback : std::uint8_t { contradicts, says_nothing };

Suspect fit_cases(const OutcomeMatrix& matrix, const Scope& scope, const EntryList& list,
                  Loopback passing_loopback = Loopback::says_nothing) {
  struct Links {
    std::uint64_t failing = 0;
    std::uint64_t firm = 0;
    std::uint64_t passing = 0;
  };
  std::map<CaseIndex, Links> by_case;
  for (const EntryIndex index : list) {
    const Entry& entry = matrix[index];
    Links& links = by_case[entry.workload];
    if (entry.failing()) {
      ++links.failing;
      links.firm += entry.firm() ? 1 : 0;
    } else if (!is_loopback(entry.link.pair) || passing_loopback == Loopback::contradicts) {
      ++links.passing;
    }
  }
  const bool tolerant = matrix.severity() == Severity::degraded && scope.is_one_device();
  Suspect suspect{scope};
  for (const EntryIndex index : list) {
    if (!matrix[index].failing()) continue;
    const Links& links = by_case[matrix[index].workload];
    if (links.passing > (tolerant ? links.failing / degraded_links_for_each_fine_one : 0)) continue;
    suspect.fits.push_back(index);
    if (2 * links.firm > links.failing) suspect.firmly.push_back(index);
  }
  return suspect;
}

void merge(Suspect& into, const Suspect& part) {
  add_to_sorted(into.fits, part.fits);
  add_to_sorted(into.firmly, part.firmly);
}

// An undirected attempt neither contradicts a role nor establishes it, but is explained by it.
Suspect fit_role(const OutcomeMatrix& matrix, FindingKind role, DeviceIndex device) {
  const Scope scope = Scope::of_device(role, device);
  EntryList directed;
  EntryList undirected;
  for (const EntryIndex index : matrix.entries_in(scope)) {
    if (!matrix[index].link.undirected) {
      directed.push_back(index);
    } else if (matrix[index].failing()) {
      undirected.push_back(index);
    }
  }
  Suspect suspect = fit_cases(matrix, scope, directed);
  if (!suspect.fits.empty()) add_to_sorted(suspect.fits, undirected);
  return suspect;
}

// The roles may fail different cases: bad data into a device fails PUTs to it and GETs by it.
Suspect fit_device(const OutcomeMatrix& matrix, const Suspect& initiator, const Suspect& target) {
  const Scope scope = Scope::of_device(FindingKind::device, target.scope.device());
  EntryList undirected = matrix.entries_in(scope);
  std::erase_if(undirected, [&](EntryIndex index) { return !matrix[index].link.undirected; });
  Suspect suspect = fit_cases(matrix, scope, undirected);
  const bool one_role_explains_it = initiator.fits.empty() != target.fits.empty();
  const Suspect& role = initiator.fits.empty() ? target : initiator;
  if (one_role_explains_it && matrix.pairs_of(role.firmly).size() > 1) return {scope};
  if (!initiator.fits.empty() && !target.fits.empty()) {
    merge(suspect, initiator);
    merge(suspect, target);
  }
  return suspect;
}

// Leaves out the sides that no failure crosses into, and numbers the others from 0.
Suspect fit_partition(const OutcomeMatrix& matrix, Sides sides) {
  Scope scope{.kind = FindingKind::partition, .sides = std::make_shared<Sides>(sides)};
  Suspect suspect = fit_cases(matrix, scope, matrix.entries_in(scope));
  std::set<std::uint32_t> crossed;
  for (const EntryIndex index : suspect.fits) {
    for (const End end : both_ends) crossed.insert(sides[matrix[index].link.pair[end]]);
  }
  std::map<std::uint32_t, std::uint32_t> numbers;
  for (std::uint32_t& side : sides) {
    const auto next = static_cast<std::uint32_t>(numbers.size());
    side = crossed.contains(side) ? numbers.try_emplace(side, next).first->second : no_side;
  }
  suspect.scope.sides = std::make_shared<Sides>(std::move(sides));
  return suspect;
}

// The groups that passes of one case hold together. A device on its own is in none.
Sides connected_by(const OutcomeMatrix& matrix, const std::vector<Pair>& passes) {
  Sides leader(matrix.table().devices().size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&leader](DeviceIndex device) {
    while (leader[device] != device) device = leader[device] = leader[leader[device]];
    return device;
  };
  std::vector<bool> joined(leader.size());
  for (const Pair pair : passes) {
    const Pair leaders = unordered({find(pair.initiator), find(pair.target)});
    leader[leaders.target] = leaders.initiator;
    joined[pair.initiator] = joined[pair.target] = true;
  }
  Sides sides(leader.size(), no_side);
  for (DeviceIndex device = 0; device < sides.size(); ++device) {
    if (joined[device]) sides[device] = find(device);
  }
  return sides;
}

bool has_several(Sides sides) {
  std::erase(sides, no_side);
  sort_unique(sides);
  return sides.size() > 1;
}

// Along the lines of a label, such as the subnet. Those count only if nothing at all passes across
// them: many fabrics route.
void add_partition_by(std::string (*label_of)(const AttemptTable&, DeviceIndex),
                      const OutcomeMatrix& matrix, std::vector<Suspect>& suspects) {
  std::map<std::string, std::uint32_t> numbers;
  Sides sides;
  for (DeviceIndex device = 0; device < matrix.table().devices().size(); ++device) {
    const std::string label = label_of(matrix.table(), device);
    sides.push_back(label.empty() ? no_side : numbers.try_emplace(label, device).first->second);
  }
  if (numbers.size() < 2) return;
  const Scope scope{.kind = FindingKind::partition, .sides = std::make_shared<Sides>(sides)};
  const bool routed = std::ranges::any_of(matrix.entries(), [&](const Entry& entry) {
    return entry.all.passed > 0 && matrix.contains(scope, entry.link);
  });
  if (!routed) suspects.push_back(fit_partition(matrix, std::move(sides)));
}

void add_partitions(const OutcomeMatrix& matrix, std::vector<Suspect>& suspects) {
  add_partition_by(subnet_of, matrix, suspects);
  // Names alone are weak evidence, so something must be seen to pass along a rail.
  if (matrix.anything_passes()) add_partition_by(rail_of, matrix, suspects);
  std::vector<std::vector<Pair>> passes(matrix.table().cases().size());
  std::vector<std::size_t> failing(passes.size());
  for (const Entry& entry : matrix.entries()) {
    if (entry.failing()) {
      ++failing[entry.workload];
    } else if (!is_loopback(entry.link.pair)) {
      passes[entry.workload].push_back(entry.link.pair);
    }
  }
  std::set<Sides> tried;
  for (CaseIndex workload = 0; workload < passes.size(); ++workload) {
    if (failing[workload] < fewest_pairs_across_a_partition) continue;
    Sides sides = connected_by(matrix, passes[workload]);
    if (!has_several(sides) || !tried.insert(sides).second) continue;
    Suspect suspect = fit_partition(matrix, std::move(sides));
    if (matrix.pairs_of(suspect.fits).size() >= fewest_pairs_across_a_partition) {
      suspects.push_back(std::move(suspect));
    }
  }
}

void add_hosts_and_cases(const OutcomeMatrix& matrix, const std::vector<bool>& has_failure,
                         std::vector<Suspect>& suspects) {
  const Scope all{FindingKind::workload};
  Suspect everywhere = fit_cases(matrix, all, matrix.entries_in(all));
  // Between two devices, loopback is the only other place where the case can be tried.
  if (matrix.share_a_device(everywhere.fits)) {
    everywhere = fit_cases(matrix, all, matrix.entries_in(all), Loopback::contradicts);
  }
  // On a lone host the two cannot be told apart. It is the host if several cases fail and none
  // passes, and otherwise the case.
  const bool lone_host = matrix.table().hosts().size() == 1;
  const bool nothing_works =
      matrix.cases_of(everywhere.fits).size() > 1 && !matrix.anything_passes();
  for (const Scope& host : matrix.host_scopes()) {
    const auto failed = [&](DeviceIndex device) { return has_failure[device]; };
    if (lone_host && !nothing_works) break;
    if (std::ranges::none_of(matrix.devices_of(host), failed)) continue;
    Suspect suspect = fit_cases(matrix, host, matrix.entries_in(host));
    if (matrix.share_a_device(suspect.fits)) continue;
    suspects.push_back(std::move(suspect));
    if (lone_host) return;
  }
  suspects.push_back(std::move(everywhere));
}

}  // namespace

std::string subnet_of(const AttemptTable& table, DeviceIndex device) {
  const DeviceInventory* facts = table.inventory(device);
  return facts == nullptr || facts->subnet == unknown_fact ? "" : facts->subnet;
}

std::string rail_of(const AttemptTable& table, DeviceIndex device) {
  return DeviceName::parse(table.devices()[device]).on_host();
}

std::vector<Suspect> find_suspects(const OutcomeMatrix& matrix) {
  std::vector<bool> has_failure(matrix.table().devices().size());
  for (const Entry& entry : matrix.entries()) {
    if (!entry.failing()) continue;
    for (const End end : both_ends) has_failure[entry.link.pair[end]] = true;
  }
  std::vector<Suspect> suspects;
  std::vector<Suspect> devices;
  for (DeviceIndex device = 0; device < has_failure.size(); ++device) {
    if (!has_failure[device]) continue;
    Suspect initiator = fit_role(matrix, FindingKind::initiator, device);
    Suspect target = fit_role(matrix, FindingKind::target, device);
    devices.push_back(fit_device(matrix, initiator, target));
    suspects.push_back(std::move(initiator));
    suspects.push_back(std::move(target));
  }
  if (suspects.empty()) return suspects;
  std::ranges::move(devices, std::back_inserter(suspects));
  // Only a few pairs are ever measured alone, too few to draw groups from.
  if (matrix.severity() == Severity::fail) add_partitions(matrix, suspects);
  add_hosts_and_cases(matrix, has_failure, suspects);
  std::erase_if(suspects, [](const Suspect& suspect) { return suspect.fits.empty(); });
  return suspects;
}

}  // namespace pairqual::diagnosis
