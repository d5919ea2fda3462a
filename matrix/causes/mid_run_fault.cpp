// A fabric that splits or fails in mid-sweep. Earlier passes then contradict the true cause, and a
// screen tries some healthy devices far more often than others, so their rates mean nothing.
#include <algorithm>

#include "base/sorted.hpp"
#include "matrix/causes/steps.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t many_failures = 16;
constexpr std::size_t skips_sampled = 256;

// In the runs with many of these failures.
std::vector<Link> screened_out(const OutcomeMatrix& matrix, const EntryList& scattered) {
  std::vector<std::size_t> failures(matrix.table().runs().size());
  for (const EntryIndex index : scattered) {
    for (const Row& row : matrix[index].cell->rows) {
      if (is_pair_failure(*row.attempt)) ++failures[row.run];
    }
  }
  std::vector<Link> links;
  const auto is_screened_out = [&](const Row& row) {
    return failures[row.run] >= many_failures &&
           row.attempt->reason_code == ReasonCode::known_cause;
  };
  for (const Cell& cell : matrix.table().cells()) {
    if (std::ranges::any_of(cell.rows, is_screened_out)) links.push_back(cell.link);
  }
  return links;
}

}  // namespace

void allow_for_mid_run_fault(const OutcomeMatrix& matrix, Diagnosis& diagnosis) {
  if (!matrix.of_failures() || diagnosis.scattered.empty()) return;
  const std::vector<Link> links = screened_out(matrix, diagnosis.scattered);
  std::size_t sampled = 0;
  std::size_t accounted_for = 0;
  for (std::size_t at = 0; at < links.size(); at += 1 + links.size() / skips_sampled) {
    const auto covers = [&](const Cause& cause) { return matrix.contains(cause.scope, links[at]); };
    ++sampled;
    accounted_for += std::ranges::any_of(diagnosis.causes, covers) ? 1 : 0;
  }
  if (2 * accounted_for >= sampled) return;
  diagnosis.mid_run_fault = true;
  std::erase_if(diagnosis.causes, [&](const Cause& cause) {
    const bool unsound =
        cause.by_rate && (cause.scope.is_one_device() || cause.scope.is_one_pair());
    if (unsound) add_to_sorted(diagnosis.scattered, cause.explained);
    return unsound;
  });
}

}  // namespace pairqual::diagnosis
