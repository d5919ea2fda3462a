#include "reports/explain/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/summarize.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

using Names = std::vector<std::string>;
using Attempts = std::vector<const Attempt*>;

Attempts attempts_of(std::span<const StoredRun> runs, const auto& is_wanted) {
  Attempts found;
  for (const StoredRun& run : runs) {
    for (const Attempt& attempt : run.attempts) {
      if (is_wanted(attempt)) found.push_back(&attempt);
    }
  }
  return found;
}

void check_selection(std::span<const StoredRun> runs, const Summary& summary,
                     const FaultSelection& wanted) {
  const auto has_none = [&](const auto& is_wanted) { return attempts_of(runs, is_wanted).empty(); };
  if (!wanted.case_name.empty() && std::ranges::count(summary.cases, wanted.case_name) == 0 &&
      has_none([&](const Attempt& attempt) { return wanted.has_case_of(attempt); }))
    refuse_unknown("case", wanted.case_name, summary.cases);
  if (!wanted.attempt.empty() &&
      has_none([&](const Attempt& attempt) { return attempt.id.str() == wanted.attempt; })) {
    refuse_unknown("failed attempt", wanted.attempt,
                   texts_of(attempts_of(runs, is_fault),
                            [](const Attempt* attempt) { return attempt->id.str(); }));
  }
}

// The latest with a failure that has evidence; or else with any failure; or else with an error.
const StoredRun* run_to_explain(std::span<const StoredRun> runs, const AttemptMatcher& matcher) {
  const StoredRun* best = nullptr;
  int best_rank = 1;
  for (const StoredRun& run : runs) {
    for (const Attempt& attempt : run.attempts) {
      if (!is_fault(attempt) || !matcher.matches(attempt)) continue;
      const int failure_rank = run.record.is_imported() ? 2 : 3;
      const int rank = attempt.outcome == Outcome::fail ? failure_rank : 1;
      if (rank >= best_rank) best = &run;
      best_rank = std::max(best_rank, rank);
    }
  }
  return best;
}

std::string history_of_pair(const Summary& summary, const Attempt& attempt, std::size_t width) {
  std::string text;
  for (const PairHistory& pair :
       summary.history ? summary.history->pairs : std::vector<PairHistory>{}) {
    if (std::minmax(pair.initiator, pair.target) !=
        std::minmax(attempt.initiator.str(), attempt.target.str()))
      continue;
    text += paragraph("", pair.headline, width);
    for (const std::string& sentence : pair.story) text += paragraph("  ", sentence, width);
  }
  return text.empty() ? "" : "\nThe history of these two devices\n" + text;
}

std::string no_fault(const Summary& summary, const Attempts& selected, std::size_t width) {
  std::map<Outcome, std::uint64_t> outcomes;
  for (const Attempt* attempt : selected) ++outcomes[attempt->outcome];
  Names counts;
  for (const auto& [outcome, count] : outcomes) {
    counts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  }
  std::string text = summary.synthetic ? paragraph("", synthetic_notice, width) : "";
  text += paragraph("",
                    selected.empty()
                        ? "No attempt matches: this was not tested."
                        : fmt::format("No fault to explain among {}: {}.",
                                      count_of(selected.size(), "attempt"), join(counts, ", ")),
                    width);
  text +=
      paragraph(summary.history ? "The whole history: " : "The whole run: ",
                fmt::format("{}, {}", heading_of(summary.verdict), verdict_detail(summary)), width);
  for (const std::string& reason : summary.incomplete_reasons) {
    text += paragraph("  - ", reason, width);
  }
  return text;
}

bool concerns(const Finding& finding, const Attempt& attempt) {
  const auto names = [&](const std::string& device) {
    return std::ranges::count(finding.devices, device) > 0;
  };
  switch (finding.kind) {
    case FindingKind::fabric:
    case FindingKind::setting:
    case FindingKind::workload:
      return std::ranges::count(finding.cases, attempt.case_name.str()) > 0;
    case FindingKind::pair: return names(attempt.initiator) && names(attempt.target);
    case FindingKind::path:
      return names(attempt.initiator) && names(attempt.target) &&
             (!attempt.directed || finding.devices.front() == attempt.initiator);
    case FindingKind::initiator:
      return names(attempt.initiator) || (!attempt.directed && names(attempt.target));
    case FindingKind::target:
      return names(attempt.target) || (!attempt.directed && names(attempt.initiator));
    default: return names(attempt.initiator) || names(attempt.target);
  }
}

std::string findings_about(const Summary& summary, const Attempt& attempt,
                           const RenderOptions& options) {
  std::string text;
  for (Finding finding : summary.findings) {
    if (!concerns(finding, attempt)) continue;
    // The story above is that evidence.
    finding.evidence.clear();
    finding.first_fault.clear();
    text += finding_text(finding, options);
  }
  if (text.empty()) return text;
  return fmt::format("\nWhat the whole {} shows about these devices\n{}",
                     summary.history ? "history" : "run", text);
}

std::string other_faults(const Attempts& others, std::size_t width) {
  constexpr std::size_t max_listed = 12;
  if (others.empty()) return "";
  std::string text =
      fmt::format("\n{}; --attempt ID explains one\n", count_of(others.size(), "other fault"));
  // One from each pair comes first, so that a pair's repeats cannot crowd out another pair.
  Attempts listed;
  Attempts repeats;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  for (const Attempt* attempt : others) {
    const bool first = pairs.emplace(attempt->initiator, attempt->target).second;
    (first ? listed : repeats).push_back(attempt);
  }
  listed.insert(listed.end(), repeats.begin(), repeats.end());
  listed.resize(std::min(listed.size(), max_listed));
  for (const Attempt* attempt : listed) {
    text += paragraph(
        fmt::format("  {}  ", one_line(attempt->id.str())),
        fmt::format("{} {}: {}", attempt->case_name, pair_name(*attempt),
                    attempt->fault ? name_of(*attempt->fault) : name_of(attempt->outcome)),
        width);
  }
  if (others.size() > listed.size()) {
    text += fmt::format("  and {} more; use --from or --to or --case to see fewer\n",
                        others.size() - listed.size());
  }
  return text;
}

}  // namespace

bool is_fault(const Attempt& attempt) {
  return attempt.outcome == Outcome::fail || attempt.outcome == Outcome::error;
}

bool faulted_before(const Attempt& attempt, const Attempt& other) {
  const auto order = [](const Attempt& one) {
    const auto length = std::chrono::duration_cast<Timestamp::duration>(one.seconds);
    return std::pair{one.outcome != Outcome::fail,
                     one.time ? *one.time + length : Timestamp::max()};
  };
  return order(attempt) < order(other);
}

std::string explain(std::span<const StoredRun> runs, const Summary& summary,
                    const FaultSelection& selection, const RenderOptions& options) {
  const AttemptMatcher matcher{summary.devices, selection};
  check_selection(runs, summary, selection);
  const auto matches = [&](const Attempt& attempt) { return matcher.matches(attempt); };
  const StoredRun* const run = run_to_explain(runs, matcher);
  std::string head;
  for (const StoredRun& one : run == nullptr ? runs : std::span{run, 1}) {
    for (const std::string& note : one.notes) head += paragraph("note: ", note, options.width);
  }
  if (run == nullptr) return head + no_fault(summary, attempts_of(runs, matches), options.width);
  Attempts faults = attempts_of(
      {run, 1}, [&](const Attempt& attempt) { return is_fault(attempt) && matches(attempt); });
  std::ranges::stable_sort(faults, [](const Attempt* left, const Attempt* right) {
    return faulted_before(*left, *right);
  });
  // A program's launch and its failed tests are one fault.
  std::set<std::string_view> files;
  std::erase_if(faults, [&](const Attempt* attempt) {
    return !attempt->evidence.empty() && !files.insert(attempt->evidence).second;
  });
  const Attempt& first = *faults.front();
  faults.erase(faults.begin());
  if (runs.size() > 1)
    head += paragraph("The latest run with such a fault: ", run->path, options.width);
  if (const std::string job = job_name(run->record, first); !job.empty())
    head += paragraph("Job: ", job, options.width);
  return head + story_text(tell_fault(*run, first), options.width) +
         history_of_pair(summary, first, options.width) + findings_about(summary, first, options) +
         other_faults(faults, options.width);
}

std::string explain(const StoredRun& run, const FaultSelection& selection,
                    const RenderOptions& options) {
  return explain({&run, 1}, summarize({&run, 1}), selection, options);
}

}  // namespace pairqual
