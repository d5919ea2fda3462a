// The causes wider than one pair that no pass contradicts.
#include <algorithm>

#include "base/sorted.hpp"
#include "matrix/causes/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// Degradation is measured, with noise, so on one device a few links may seem fine.
constexpr std::uint64_t degraded_links_for_each_fine_one = 3;

void merge(Hypothesis& into, const Hypothesis& part) {
  add_to_sorted(into.fits, part.fits);
  add_to_sorted(into.firmly, part.firmly);
}

// An undirected attempt neither contradicts a role nor establishes it, but is explained by it.
Hypothesis fit_role(const OutcomeMatrix& matrix, const Scope& scope) {
  EntryList directed;
  EntryList undirected;
  for (const EntryIndex index : matrix.entries_in(scope)) {
    if (!matrix[index].link.undirected) {
      directed.push_back(index);
    } else if (matrix[index].failing()) {
      undirected.push_back(index);
    }
  }
  Hypothesis hypothesis = fit_cases(matrix, scope, directed);
  if (!hypothesis.fits.empty()) add_to_sorted(hypothesis.fits, undirected);
  return hypothesis;
}

// The roles may fail different cases: bad data into a device fails PUTs to it and GETs by it.
Hypothesis fit_device(const OutcomeMatrix& matrix, const Hypothesis& initiator,
                      const Hypothesis& target) {
  const Scope scope = Scope::of_device(FindingKind::device, target.scope.device());
  EntryList undirected = matrix.entries_in(scope);
  std::erase_if(undirected, [&](EntryIndex index) { return !matrix[index].link.undirected; });
  Hypothesis hypothesis = fit_cases(matrix, scope, undirected);
  const bool one_role_explains_it = initiator.fits.empty() != target.fits.empty();
  const Hypothesis& role = initiator.fits.empty() ? target : initiator;
  if (one_role_explains_it && matrix.pairs_of(role.firmly).size() > 1) return {scope};
  if (!initiator.fits.empty() && !target.fits.empty()) {
    merge(hypothesis, initiator);
    merge(hypothesis, target);
  }
  return hypothesis;
}

void append(std::vector<Hypothesis>& hypotheses, std::vector<Hypothesis> more) {
  std::ranges::move(more, std::back_inserter(hypotheses));
}

std::vector<Hypothesis> dead_switches(const OutcomeMatrix& matrix,
                                      std::span<const Scope> switches) {
  std::vector<Hypothesis> hypotheses;
  for (const Scope& scope : switches) {
    Hypothesis hypothesis = fit_cases(matrix, scope, matrix.entries_in(scope));
    // Behind a lone switch, a case that fails everywhere is the case's doing while another passes.
    const bool lone = scope.leaf->members.size() == matrix.table().devices().size();
    if (lone && (matrix.anything_passes() || matrix.cases_of(hypothesis.fits).size() < 2)) continue;
    if (!matrix.share_a_device(hypothesis.fits)) hypotheses.push_back(std::move(hypothesis));
  }
  return hypotheses;
}

void add_switches_and_partitions(const OutcomeMatrix& matrix, const std::vector<bool>& has_failure,
                                 std::vector<Hypothesis>& hypotheses) {
  std::vector<Scope> switches = switch_scopes(matrix.table());
  std::erase_if(switches, [&](const Scope& scope) {
    return std::ranges::none_of(scope.leaf->members,
                                [&](DeviceIndex device) { return has_failure[device]; });
  });
  append(hypotheses, dead_switches(matrix, switches));
  const std::vector<Hypothesis> cut_off = cut_off_switches(matrix, switches);
  append(hypotheses, cut_off);
  // Only a few pairs are ever measured alone, too few to draw groups from.
  if (matrix.of_failures()) append(hypotheses, find_partitions(matrix, cut_off));
}

void add_hosts_and_cases(const OutcomeMatrix& matrix, const std::vector<bool>& has_failure,
                         std::vector<Hypothesis>& hypotheses) {
  const Scope all{FindingKind::workload};
  Hypothesis everywhere = fit_cases(matrix, all, matrix.entries_in(all));
  // Between two devices, loopback is the only other place where the case can be tried.
  if (matrix.share_a_device(everywhere.fits)) {
    everywhere = fit_cases(matrix, all, matrix.entries_in(all), Loopback::contradicts);
  }
  // On a lone host the two look the same. It is the host if several cases fail and none
  // passes, and otherwise the case.
  const bool lone_host = matrix.table().hosts().size() == 1;
  const bool nothing_works =
      matrix.cases_of(everywhere.fits).size() > 1 && !matrix.anything_passes();
  for (const Scope& host : matrix.host_scopes()) {
    const auto failed = [&](DeviceIndex device) { return has_failure[device]; };
    if (lone_host && !nothing_works) break;
    if (std::ranges::none_of(matrix.devices_of(host), failed)) continue;
    Hypothesis hypothesis = fit_cases(matrix, host, matrix.entries_in(host));
    if (matrix.share_a_device(hypothesis.fits)) continue;
    hypotheses.push_back(std::move(hypothesis));
    if (lone_host) return;
  }
  hypotheses.push_back(std::move(everywhere));
}

}  // namespace

Hypothesis fit_cases(const OutcomeMatrix& matrix, const Scope& scope, const EntryList& list,
                     Loopback passing_loopback) {
  struct Links {
    std::uint64_t failing = 0;
    std::uint64_t firm = 0;
    std::uint64_t passing = 0;
  };
  std::vector<Links> by_case(matrix.table().cases().size());
  EntryList failing;
  for (const EntryIndex index : list) {
    const Entry& entry = matrix[index];
    Links& links = by_case[entry.workload];
    if (entry.failing()) {
      failing.push_back(index);
      ++links.failing;
      links.firm += entry.firm() ? 1 : 0;
    } else if (!is_loopback(entry.link.pair) || passing_loopback == Loopback::contradicts) {
      ++links.passing;
    }
  }
  const bool tolerant = matrix.severity() == Severity::degraded && scope.is_one_device();
  Hypothesis hypothesis{scope};
  for (const EntryIndex index : failing) {
    const Links& links = by_case[matrix[index].workload];
    if (links.passing > (tolerant ? links.failing / degraded_links_for_each_fine_one : 0)) continue;
    hypothesis.fits.push_back(index);
    if (2 * links.firm > links.failing) hypothesis.firmly.push_back(index);
  }
  return hypothesis;
}

std::vector<Hypothesis> find_hypotheses(const OutcomeMatrix& matrix) {
  std::vector<bool> has_failure(matrix.table().devices().size());
  for (const Entry& entry : matrix.entries()) {
    if (!entry.failing()) continue;
    for (const End end : both_ends) has_failure[entry.link.pair[end]] = true;
  }
  std::vector<Hypothesis> hypotheses;
  std::vector<Hypothesis> devices;
  for (DeviceIndex device = 0; device < has_failure.size(); ++device) {
    if (!has_failure[device]) continue;
    Hypothesis initiator = fit_role(matrix, Scope::of_role(End::initiator, device));
    Hypothesis target = fit_role(matrix, Scope::of_role(End::target, device));
    devices.push_back(fit_device(matrix, initiator, target));
    hypotheses.push_back(std::move(initiator));
    hypotheses.push_back(std::move(target));
  }
  if (hypotheses.empty()) return hypotheses;
  append(hypotheses, std::move(devices));
  add_switches_and_partitions(matrix, has_failure, hypotheses);
  add_hosts_and_cases(matrix, has_failure, hypotheses);
  std::erase_if(hypotheses, [](const Hypothesis& hypothesis) { return hypothesis.fits.empty(); });
  return hypotheses;
}

}  // namespace pairqual::diagnosis
