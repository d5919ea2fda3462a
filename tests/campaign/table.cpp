#include "tests/campaign/table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace pairqual::campaign {

std::vector<std::string> all_rows() {
  std::vector<std::string> rows;
  for (const std::string_view kind : names_of(Kind{})) rows.emplace_back(kind);
  rows.insert(rows.end(), {always_row, "wavering", "steady", "began", "ended", "relapsed",
                           "with noise", "one fault", "several faults", total_row});
  return rows;
}

std::vector<std::string> rows_of(const Scenario& scenario, FaultSet shown,
                                 std::uint32_t last_step) {
  std::vector<std::string> rows{total_row};
  std::size_t count = 0;
  bool wavers = false;
  bool steady = true;
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const Planted& fault = scenario.faults[index];
    wavers = wavers || fault.rates != std::array{1.0, 1.0};
    if ((shown >> index & 1U) == 0) continue;
    ++count;
    add_once(rows, name_of(fault.part.kind));
    if (fault.begin > 0) add_once(rows, "began");
    if (fault.end <= last_step) add_once(rows, "ended");
    if (fault.mended.second > 0) add_once(rows, "relapsed");
    steady = steady && fault.begin == 0 && fault.end > last_step && fault.mended.second == 0;
  }
  rows.emplace_back(wavers ? "wavering" : always_row);
  rows.emplace_back(count > 1 ? "several faults" : "one fault");
  if (steady) rows.emplace_back("steady");
  if (scenario.noise > 0) rows.emplace_back("with noise");
  return rows;
}

void Table::add(const Trial& trial) {
  for (const std::string& row : trial.rows) {
    Tally& tally = rows[row];
    ++tally.trials;
    if (trial.grade == Grade::wrong) ++tally.wrong;
    if (!trial.struck) {
      ++tally.never_struck;
    } else if (!trial.rival.empty()) {
      ++tally.undecidable;
    } else if (trial.grade != Grade::wrong) {
      ++(trial.grade == Grade::exact  ? tally.exact
         : trial.grade == Grade::near ? tally.near
                                      : tally.missed);
    }
  }
}

std::string Table::markdown(std::string_view trials) const {
  std::string text = fmt::format(
      "| Fault | {} | Never struck | Undecidable | Judged | Exact | Direction or groups | Missed | "
      "Wrong, of all |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n",
      trials);
  for (const std::string& row : all_rows()) {
    if (!rows.contains(row)) continue;
    const Tally& tally = rows.at(row);
    text += fmt::format("| {:14} | {:4} | {:3} | {:3} | {:4} | {:>13} | {:3} | {:3} | {:>11} |\n",
                        row, tally.trials, tally.never_struck, tally.undecidable, tally.judged(),
                        share_text(tally.exact, tally.judged()), tally.near, tally.missed,
                        share_text(tally.wrong, tally.trials));
  }
  return text;
}

std::string share_text(std::uint64_t count, std::uint64_t of) {
  if (of == 0) return "0";
  return fmt::format("{} ({:.1f}%)", count,
                     100 * static_cast<double>(count) / static_cast<double>(of));
}

}  // namespace pairqual::campaign
