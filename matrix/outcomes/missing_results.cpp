// Says what a pair lacks.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/health.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_missing_cases = 4;
constexpr std::size_t max_missing_reasons = 3;

bool gave_no_result(const Row& row) {
  return row.attempt->outcome == Outcome::skip || row.attempt->outcome == Outcome::error;
}

// Its last attempt with no result, or null.
const Row* last_without_result(const Cell* cell) {
  if (cell == nullptr) return nullptr;
  const auto found = std::find_if(cell->rows.rbegin(), cell->rows.rend(), gave_no_result);
  return found == cell->rows.rend() ? nullptr : &*found;
}

std::string why_missing(const Cell* cell, const PlanGap& gap) {
  const Row* row = last_without_result(cell);
  const bool explains = row != nullptr && row->run >= gap.run;
  std::string why = "not run";
  if (explains) why = row->attempt->outcome == Outcome::skip ? "skipped" : "environment error";
  if (gap.open < gap.planned) why += fmt::format(" in {} of {} repetitions", gap.open, gap.planned);
  if (explains && !row->attempt->reason.empty()) why += ": " + row->attempt->reason;
  return why;
}

}  // namespace

std::string missing_results(const AttemptTable& table, std::span<const Cell> cells,
                            std::vector<PlanGap> gaps) {
  const auto has_run_since = [&](const PlanGap& gap) {
    const Cell* cell = find_cell(cells, gap.workload);
    return cell != nullptr && !gave_no_result(cell->rows.back()) && cell->rows.back().run > gap.run;
  };
  // If all have, a history can still find that they ran as another workload.
  if (!std::ranges::all_of(gaps, has_run_since)) std::erase_if(gaps, has_run_since);
  std::map<CaseIndex, PlanGap> latest;
  for (const PlanGap& gap : gaps) {
    PlanGap& known = latest.try_emplace(gap.workload, gap).first->second;
    if (gap.run > known.run) known = gap;
  }
  std::vector<std::string> reasons;
  std::map<std::string, std::vector<std::string>> cases;
  for (const auto& [workload, gap] : latest) {
    const std::string why = why_missing(find_cell(cells, workload), gap);
    add_once(reasons, why);
    cases[why].push_back(table.cases()[workload]);
  }
  for (std::string& why : reasons)
    why = fmt::format("{} ({})", list_in_words(cases[why], max_missing_cases), why);
  return short_list(reasons, max_missing_reasons, "; ");
}

}  // namespace pairqual::diagnosis
