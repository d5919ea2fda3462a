#include "harness/watch/needed_rounds.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/sorted.hpp"

namespace pairqual {
namespace {

using PairKey = std::pair<std::string_view, std::string_view>;

// A history closes a matter after 100 passes, and takes a relapsing pair's rate from what is open.
constexpr std::uint64_t rounds_that_close_a_matter = 100;
constexpr std::uint64_t rounds_for_a_rate = 500;

// A result with no direction is one of both.
void for_directions(const auto& record, const auto& visit) {
  const std::string& initiator = record.initiator;
  const std::string& target = record.target;
  visit(PairKey{initiator, target});
  if (!record.directed) visit(PairKey{target, initiator});
}

class NeedFinder {
 public:
  NeedFinder(std::span<const StoredRun> runs, const Summary& summary, const HistoryOptions& options)
      : runs_{runs}, summary_{summary}, options_{options}, needs_(runs.size()) {
    find_problems();
    find_rounds_of_problems();
  }

  std::vector<bool> find() {
    keep_latest_results();
    keep_cited_evidence();
    for (const auto& entry : problems_) {
      if (entry.second.stands || may_relapse(entry.second)) keep_latest_rounds(entry.second);
    }
    // A round that stays may hold the failure of a cleared pair, which then needs its passes.
    for (bool more = true; more;) {
      more = false;
      for (const auto& entry : problems_) {
        const auto stays = [&](std::size_t run) -> bool { return needs_[run]; };
        if (std::ranges::any_of(entry.second.failed_in, stays))
          more = keep_latest_rounds(entry.second) || more;
      }
    }
    return std::move(needs_);
  }

 private:
  // Of a pair that has failed, or is degraded.
  struct Problem {
    bool stands = false;
    bool relapsed = false;
    std::uint64_t passes_in_a_row = 0;
    std::vector<std::size_t> tested_in;  // runs, newest first
    std::vector<std::size_t> failed_in;
  };

  void find_problems() {
    const bool degraded_stands = std::ranges::any_of(summary_.findings, [](const Finding& finding) {
      return finding.severity == Severity::degraded && finding.excuse.empty();
    });
    for (const PairHealth& pair : summary_.pairs) {
      if (pair.failed == 0 && pair.degraded.empty()) continue;
      for_directions(pair, [&](PairKey key) {
        problems_[key].stands |= !summary_.history || (degraded_stands && !pair.degraded.empty());
      });
    }
    if (!summary_.history) return;
    for (const PairHistory& pair : summary_.history->pairs) {
      for_directions(pair, [&](PairKey key) {
        Problem& problem = problems_[key];
        problem.stands |= pair.standing <= Standing::known_issue;
        problem.relapsed |= pair.relapses > 0;
        if (pair.standing <= Standing::known_issue)
          problem.passes_in_a_row = std::max(problem.passes_in_a_row, pair.passes_in_a_row);
      });
    }
  }

  void find_rounds_of_problems() {
    for (std::size_t run = runs_.size(); run-- > 0 && !problems_.empty();) {
      const auto note = [run](std::vector<std::size_t>& list) {
        if (list.empty() || list.back() != run) list.push_back(run);
      };
      for (const Attempt& attempt : runs_[run].attempts) {
        for_directions(attempt, [&](PairKey key) {
          const auto problem = problems_.find(key);
          if (problem == problems_.end()) return;
          if (attempt.outcome == Outcome::fail) note(problem->second.failed_in);
          if (attempt.has_result() && attempt.purpose == Purpose::planned)
            note(problem->second.tested_in);
        });
      }
    }
  }

  // Of each test on each pair: its last attempt, its last result, and a failure that stands. Those
  // of a device's own check matter only until the device passes. The tests that a program reports
  // may have new names each time, so only their failures count.
  void keep_latest_results() {
    enum class Latest : std::uint8_t { attempt, result, failure };
    std::set<std::tuple<PairKey, std::string_view, std::string_view, Latest>> seen;
    std::set<std::string_view> passed;
    for (std::size_t run = runs_.size(); run-- > 0;) {
      for (const Attempt& attempt : runs_[run].attempts) {
        const PairKey key{attempt.initiator.str(), attempt.target.str()};
        const auto keep_if_new = [&](Latest which) {
          if (seen.emplace(key, attempt.case_name.str(), attempt.workload.str(), which).second)
            needs_[run] = true;
        };
        if (attempt.case_name == device_check_case
                ? !passed.contains(key.first)
                : contains(runs_[run].record.plan.cases, attempt.case_name.str())) {
          keep_if_new(Latest::attempt);
          if (attempt.has_result()) keep_if_new(Latest::result);
        }
        if (attempt.outcome == Outcome::fail && stands(key)) keep_if_new(Latest::failure);
      }
      for (const Attempt& attempt : runs_[run].attempts) {
        if (attempt.outcome == Outcome::pass)
          passed.insert({attempt.initiator.str(), attempt.target.str()});
      }
    }
    if (!needs_.empty()) needs_.back() = true;
  }

  [[nodiscard]] bool stands(PairKey key) const {
    const auto problem = problems_.find(key);
    return problem != problems_.end() && problem->second.stands;
  }

  void keep_cited_evidence() {
    for (const Finding& finding : summary_.findings) {
      const bool stands = finding.excuse.empty() || finding.excuse == "known issue";
      if (!stands || finding.first_attempt.empty()) continue;
      const AttemptId cited{finding.first_attempt};
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        if (contains(runs_[run].attempts, cited, &Attempt::id)) needs_[run] = true;
      }
    }
  }

  // How many of its latest rounds can matter.
  [[nodiscard]] std::size_t depth_of(const Problem& problem) const {
    if (!options_.relapses_need_more) return options_.passes_to_clear + 1;
    return options_.passes_to_clear + rounds_that_close_a_matter +
           (problem.relapsed ? problem.passes_in_a_row + rounds_for_a_rate : 0);
  }

  [[nodiscard]] bool may_relapse(const Problem& problem) const {
    const std::size_t depth = depth_of(problem);
    return options_.relapses_need_more && !problem.failed_in.empty() &&
           (problem.tested_in.size() < depth ||
            problem.failed_in.front() >= problem.tested_in[depth - 1]);
  }

  // Gives whether that kept any further round.
  bool keep_latest_rounds(const Problem& problem) {
    // Unless its rate counts, a standing rests only on the last failure and what came since.
    const bool has_a_rate = problem.relapsed && options_.relapses_need_more;
    const std::size_t oldest =
        has_a_rate || problem.failed_in.empty() ? 0 : problem.failed_in.front();
    bool more = false;
    const auto keep = [&](std::size_t run) {
      more = more || !needs_[run];
      needs_[run] = true;
    };
    for (const std::size_t run : std::span{problem.tested_in}.first(
             std::min(depth_of(problem), problem.tested_in.size()))) {
      if (run >= oldest) keep(run);
    }
    if (may_relapse(problem)) keep(problem.failed_in.front());
    return more;
  }

  std::span<const StoredRun> runs_;
  const Summary& summary_;
  const HistoryOptions& options_;
  std::map<PairKey, Problem> problems_;
  std::vector<bool> needs_;
};

}  // namespace

std::vector<bool> needed_rounds(std::span<const StoredRun> runs, const Summary& summary,
                                const HistoryOptions& options) {
  return NeedFinder{runs, summary, options}.find();
}

}  // namespace pairqual
