// The steps of review_history() that follow the standings, in the order in which it takes them.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "matrix/history/chronology.hpp"
#include "matrix/history/conditions.hpp"
#include "matrix/history/review.hpp"
#include "matrix/history/standings.hpp"
#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

struct HistoryGaps {
  std::vector<std::string> sentences;  // newest first; empty only if nothing is missing
  std::array<PairSet, 2> links;        // those concerned: directed, then undirected
};

// The summary's row for that link or cell, or null.
PairHealth* health_of(Link link, const AttemptTable& table, Summary& summary);
CaseHealth* health_of(const Cell& cell, const AttemptTable& table, Summary& summary);

HistoryGaps find_history_gaps(const AttemptTable& table, const Chronology& order,
                              const Standings& standings);

// What all pairs together say of each version: that it is clear, or that it broke a case.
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
  std::map<AttemptConditions::Versions, std::vector<FactIndex>> varying_;
  std::map<CaseIndex, Passes> case_passes_;
  std::unordered_set<Interned> failed_workloads_;
  std::map<std::pair<CaseIndex, FactIndex>, Record> records_;
  std::vector<Regression> regressions_;
  std::set<const Cell*> regressed_;
};

// Sets the epochs, and adds to the story what changed when the pair began or stopped failing.
void tell_turning_points(PairHistory& pair, const Course& course, const Chronology& order,
                         const AttemptConditions& conditions);

// For a link that has failed: where it stands, with its counts.
std::string pair_headline(const AttemptTable& table, const LinkStanding& link,
                          std::uint64_t passes_to_clear);
// What failed and when, and the entry that tracks it.
std::vector<std::string> pair_particulars(const AttemptTable& table, const LinkStanding& link);

std::string history_headline(const History& history);
std::string known_issue_sentence(const KnownIssue& issue, bool met, bool fits_a_host,
                                 Timestamp now);

// `stalest` holds at most `max_listed` pairs.
HistoryCoverage history_coverage(const AttemptTable& table, const std::set<std::string>& replaced,
                                 const HistoryOptions& options, std::size_t max_listed);

// Its verdict and findings are those of now, and it leaves out the reasons for incompleteness that
// later runs have tested since.
Summary summary_of_now(const AttemptTable& table, const Chronology& order,
                       const Standings& standings, const HistoryGaps& gaps,
                       std::uint64_t passes_to_clear);

// Fails the summary while a pair that a --strict run found degraded has not recovered, and excuses
// the degraded findings whose pairs all have.
void judge_degraded_pairs(Summary& summary, const AttemptTable& table, const Chronology& order,
                          const Standings& standings, std::uint64_t passes_to_clear);

}  // namespace pairqual::diagnosis
