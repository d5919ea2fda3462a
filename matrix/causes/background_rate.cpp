// What a hypothesis's failure rate is measured against.
#include <algorithm>

#include "matrix/causes/steps.hpp"

namespace pairqual::diagnosis {

Unexplained::Unexplained(const OutcomeMatrix& matrix)
    : matrix_{matrix}, removed_(matrix.entries().size()), by_case_(matrix.table().cases().size()) {
  for (const Entry& entry : matrix.entries()) {
    by_case_[entry.workload] += entry.planned;
    total_ += entry.planned;
  }
}

EntryList Unexplained::among(EntryList list) const {
  std::erase_if(list, [&](EntryIndex index) { return removed_[index]; });
  return list;
}

EntryList Unexplained::failing() const {
  EntryList list;
  for (EntryIndex index = 0; index < removed_.size(); ++index) {
    if (!removed_[index] && matrix_[index].failing()) list.push_back(index);
  }
  return list;
}

Tally Unexplained::tally(const std::vector<CaseIndex>& cases) const {
  Tally sum;
  for (const CaseIndex workload : cases) sum += by_case_[workload];
  return sum;
}

void Unexplained::remove(const EntryList& list) {
  for (const EntryIndex index : among(list)) {
    removed_[index] = true;
    by_case_[matrix_[index].workload] -= matrix_[index].planned;
    total_ -= matrix_[index].planned;
  }
}

Comparison compare(const EntryList& inside, const Unexplained& background) {
  const OutcomeMatrix& matrix = background.matrix();
  Comparison result{.failing = inside, .entries = inside};
  std::erase_if(result.failing, [&](EntryIndex index) { return !matrix[index].failing(); });
  const std::vector<CaseIndex> cases = matrix.cases_of(result.failing);
  std::erase_if(result.entries, [&](EntryIndex index) {
    return !std::ranges::binary_search(cases, matrix[index].workload);
  });
  for (const EntryIndex index : result.entries) {
    result.all += matrix[index].all;
    result.planned += matrix[index].planned;
  }
  result.rest = background.tally(cases);
  result.rest_of_any_case = background.tally();
  for (const EntryIndex index : background.among(result.entries))
    result.rest -= matrix[index].planned;
  for (const EntryIndex index : background.among(inside))
    result.rest_of_any_case -= matrix[index].planned;
  // Where nothing at all passes, the failure does not depend on the case.
  if (result.entries.size() == inside.size() && result.all.passed == 0)
    result.rest = result.rest_of_any_case;
  return result;
}

}  // namespace pairqual::diagnosis
