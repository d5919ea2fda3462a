// compare_runs and parse_tolerance.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/diff/steps.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_notes_of_runs = 8;

bool is_whole(const StoredRun& run) {
  return run.record.state == RunState::complete && !run.damaged;
}

bool is_synthetic(const DiffSide& side) {
  return std::ranges::any_of(side.runs, [](const StoredRun& run) { return run.record.synthetic; });
}

void add_side_notes(const DiffSide& side, RunDiff& diff) {
  std::vector<std::string> notes;
  for (const UnreadableRun& run : side.unreadable)
    notes.push_back(fmt::format("passed over {}: {}", run.path, run.reason));
  for (const StoredRun& run : side.runs) {
    const std::string& reason = run.record.state_reason;
    if (!is_whole(run)) {
      notes.push_back(fmt::format("{} is {}{}{}", run.path, run.damaged ? "damaged" : "incomplete",
                                  reason.empty() ? "" : ": ", reason));
    }
    notes.insert(notes.end(), run.notes.begin(), run.notes.end());
  }
  if (const std::size_t count = notes.size(); count > max_notes_of_runs + 1) {
    notes.resize(max_notes_of_runs);
    notes.push_back(fmt::format("and {} more about {}", count - notes.size(), side.name));
  }
  if (is_synthetic(side))
    notes.push_back(side.name + " is synthetic, and says nothing about hardware");
  diff.notes.insert(diff.notes.end(), side.notes.begin(), side.notes.end());
  diff.notes.insert(diff.notes.end(), notes.begin(), notes.end());
}

void add_gap(RunDiff& diff, const std::vector<std::string>& paths, std::string_view what) {
  if (paths.empty()) return;
  diff.incomplete_reasons.push_back(
      fmt::format("{} {}: {}", count_of(paths.size(), "run"), what, short_list(paths)));
}

void add_gaps(const DiffSide& before, const DiffSide& after, RunDiff& diff) {
  std::vector<std::string> unreadable;
  std::vector<std::string> damaged;
  std::vector<std::string> unfinished;
  for (const DiffSide* side : {&before, &after}) {
    for (const UnreadableRun& run : side->unreadable) {
      if (!run.allowed) unreadable.push_back(run.path);
    }
  }
  for (const StoredRun& run : before.runs) {
    if (run.lost.any()) damaged.push_back(run.path);
  }
  for (const StoredRun& run : after.runs) {
    if (!is_whole(run)) (run.damaged ? damaged : unfinished).push_back(run.path);
  }
  add_gap(diff, unreadable, "cannot be read (--allow-unreadable compares the rest)");
  add_gap(diff, damaged, "may have lost results");
  add_gap(diff, unfinished, "did not finish");
  if (diff.compared > 0) return;
  diff.incomplete_reasons.push_back(
      fmt::format("no case has a result on the same pair {}",
                  diff.has_sets() ? "on both sides" : "in both runs"));
  diff.notes.push_back(diff.incomplete_reasons.back());
}

RunDiff results_of(std::span<const StoredRun> before, std::span<const StoredRun> after,
                   double tolerance) {
  RunDiff diff{.before_runs = texts_of(before, &StoredRun::path),
               .after_runs = texts_of(after, &StoredRun::path),
               .tolerance = tolerance};
  diffing::compare_results(before, after, diff);
  return diff;
}

// The runs of an older version in AFTER can outvote those of a slower new one.
void check_mixed_versions(const DiffSide& before, const DiffSide& after, RunDiff& diff) {
  const auto add_note = [&](std::string_view side, const diffing::MixedVersions& mixed) {
    if (mixed.text.empty()) return;
    diff.notes.push_back(
        fmt::format("the runs of {} differ in versions, and the latest are "
                    "shown: {}",
                    side, mixed.text));
  };
  const diffing::MixedVersions mixed = diffing::mixed_versions(after.runs);
  add_note("BEFORE", diffing::mixed_versions(before.runs));
  add_note("AFTER", mixed);
  if (mixed.text.empty() || !diff.slower.empty()) return;
  const std::span<const StoredRun> latest = after.runs.subspan(mixed.first_latest);
  if (!results_of(before.runs, latest, diff.tolerance).slower.empty()) {
    add_gap(diff, texts_of(latest, &StoredRun::path),
            "with the latest versions would count as slower without the older runs of AFTER");
  }
}

}  // namespace

RunDiff::List RunDiff::list_of(DiffKind kind) {
  constexpr std::array lists{&RunDiff::newly_failing, &RunDiff::slower,        &RunDiff::lost,
                             &RunDiff::still_failing, &RunDiff::newly_passing, &RunDiff::faster,
                             &RunDiff::added};
  return lists.at(static_cast<std::size_t>(kind));
}

RunDiff compare_runs(const DiffSide& before, const DiffSide& after, double tolerance) {
  RunDiff diff = results_of(before.runs, after.runs, tolerance);
  diff.before = before.name;
  diff.after = after.name;
  diff.synthetic = is_synthetic(before) || is_synthetic(after);
  add_side_notes(before, diff);
  add_side_notes(after, diff);
  add_gaps(before, after, diff);
  check_mixed_versions(before, after, diff);
  const auto& last_start = after.runs.back().record.started;
  if (last_start && last_start < before.runs.front().record.started) {
    diff.notes.emplace_back(
        diff.has_sets()
            ? "AFTER is older than BEFORE; BEFORE is still used as the baseline"
            : "the second run is older than the first; the first is still used as the baseline");
  }
  if (!diff.newly_failing.empty() || !diff.slower.empty()) {
    diff.verdict = DiffVerdict::regression;
  } else if (diff.lost.empty() && diff.incomplete_reasons.empty()) {
    diff.verdict = DiffVerdict::no_regression;
  }
  return diff;
}

double parse_tolerance(std::string_view text) {
  const bool percent = text.ends_with('%');
  const std::string_view digits = trim(text.substr(0, text.size() - (percent ? 1 : 0)));
  double number = -1;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || stop != digits.end() || !(number >= 0 && number < 1e6))
    throw InputError(fmt::format("'{}' is not a percentage, such as 5%", text));
  // Nobody means 500% by a bare 5. Below 1 it is a fraction, as users' scripts have it.
  return percent || number >= 1 ? number / 100 : number;
}

}  // namespace pairqual
