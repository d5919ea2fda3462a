// Where each pair stands, and which failures no longer count against the check.
#pragma once

#include <set>
#include <vector>

#include "matrix/history/clearing.hpp"
#include "matrix/history/conditions.hpp"
#include "matrix/history/course.hpp"
#include "matrix/history/review.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diagnosis {

// A case that failed on a link.
struct FailedCase {
  const Cell* cell = nullptr;
  Clearing clearing;
  Standing standing = Standing::failing;
  const KnownIssue* issue = nullptr;  // if that is its standing
};

// What a pair that has relapsed needs beyond the passes of each case.
struct LongStreak {
  Tally turns;  // from which its rate comes
  std::uint64_t needed = 0;
  std::uint64_t reached = 0;
};

struct LinkStanding {
  Link link;
  std::span<const Cell> cells;
  std::vector<FailedCase> failed;
  PairHistory pair;                  // without its sentences and epochs
  std::optional<LongStreak> streak;  // until it has been reached
};

class Standings {
 public:
  Standings(const AttemptTable& table, const Chronology& order,
            const std::set<std::string>& replaced, const HistoryOptions& options);

  // Those with a failure, worst first.
  std::vector<LinkStanding> links;
  // Those with a pass and no failure.
  std::vector<CleanPair> clean;
  // Errors, skips and failed device checks that are outdated or tracked.
  std::vector<const Row*> excused;
  bool device_check_fails = false;  // one that is neither
  // Errors, and the skips that no plan accounts for, which no later attempt has replaced.
  std::vector<const Row*> no_result;
  // The entries that cover something, expired ones too.
  std::set<const KnownIssue*> issues_met;

  // Whether what is missing there matters to nobody: it is tracked, or a card has been replaced.
  [[nodiscard]] bool is_waived(Link link, const std::string& case_name) const;
  [[nodiscard]] bool is_replaced(DeviceIndex device) const { return replaced_[device]; }
  // Whether the row has tested what a run left undone.
  [[nodiscard]] bool makes_up_for(const TestedAs& undone, const Row& row) const;
  // The device's latest pass, or null.
  [[nodiscard]] const Row* last_pass_of(DeviceIndex device) const { return last_passes_[device]; }
  // That of a link which has failed.
  [[nodiscard]] Course course_of(std::span<const Cell> cells);
  // Worked out when first needed, since a history with no failure does without.
  [[nodiscard]] const AttemptConditions& conditions();

 private:
  void add_link(std::span<const Cell> cells);
  void judge_failures(LinkStanding& link);
  void sort_unfinished(const Cell& cell);
  void judge_device_check(const Row& check);
  const KnownIssue* meet_issues(Link link, const std::string& case_name);
  [[nodiscard]] bool covers(const KnownIssue& issue, Link link, const std::string& name) const;
  [[nodiscard]] const Row* later_of(const Row* one, const Row& other) const;

  const AttemptTable& table_;
  const Chronology& order_;
  const HistoryOptions& options_;
  std::vector<bool> replaced_;           // by device
  std::vector<const Row*> last_passes_;  // by device
  std::optional<AttemptConditions> conditions_;
  std::set<Link> tracked_;
  std::set<const RunRecord*> misconfigured_;  // the runs of `run` with an environment error
};

}  // namespace pairqual::diagnosis
