// What all pairs together say of each version: that it is clear, or that it broke a case.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "matrix/history/chronology.hpp"
#include "matrix/history/conditions.hpp"

namespace pairqual::diagnosis {

class VersionEvidence {
 public:
  // Only `failed_cases` are looked at.
  VersionEvidence(const AttemptTable& table, const Chronology& order,
                  const AttemptConditions& conditions, const std::set<CaseIndex>& failed_cases);

  [[nodiscard]] const std::vector<Regression>& regressions() const { return regressions_; }
  // Whether the cell's latest failures are those of a regression.
  [[nodiscard]] bool is_regression(const Cell& cell) const { return regressed_.contains(&cell); }
  // A sentence on whether other pairs clear the versions under which one link failed. Empty if no
  // version is known.
  [[nodiscard]] std::string verdict_on(std::span<const Row* const> results) const;

 private:
  // A cell that only ever failed on a version.
  struct Casualty {
    const Cell* cell = nullptr;
    const Row* before = nullptr;  // its result before the first on that version
    const Row* first = nullptr;
    bool passed_since = false;
    bool failed_after_passing = false;
  };
  struct Passes {
    std::uint64_t links = 0;
    Link one;

    [[nodiscard]] bool other_than(Link link) const {
      return links > 1 || (links == 1 && one != link);
    }
  };
  struct Record {
    Passes passes;
    std::vector<Casualty> casualties;
  };

  void find_varying_versions(const std::set<CaseIndex>& failed_cases);
  void add_cell(const Cell& cell);
  void find_regressions();
  [[nodiscard]] const std::vector<FactIndex>& varying_of(const Row& row) const;

  const AttemptTable& table_;
  const Chronology& order_;
  const AttemptConditions& conditions_;
  // For each combination of versions, those that not every attempt had.
  std::map<std::array<std::uint32_t, 4>, std::vector<FactIndex>> varying_;
  std::map<CaseIndex, Passes> case_passes_;
  std::map<std::pair<CaseIndex, FactIndex>, Record> records_;
  std::vector<Regression> regressions_;
  std::set<const Cell*> regressed_;
};

}  // namespace pairqual::diagnosis
