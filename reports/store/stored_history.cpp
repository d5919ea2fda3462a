#include "reports/store/stored_history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "matrix/history/earlier_counts.hpp"

namespace pairqual {
namespace {

// Only what the record says can show that. What is lost may be of any host and any case.
bool lies_outside(const HistoryFilter& filter, const StoredRun& run) {
  std::optional<Timestamp> last = std::max(run.record.started, run.record.ended);
  for (const Attempt& attempt : run.attempts) last = std::max(last, attempt.time);
  return !std::ranges::includes(run.record.labels, filter.labels) || (last && last < filter.since);
}

}  // namespace

FoundRuns require_runs(std::span<const std::string> paths, const HistoryFilter& filter,
                       const std::optional<JoinRules>& rules) {
  FoundRuns found = read_runs(paths, filter, rules);
  if (found.runs.empty() && found.unreadable.empty())
    throw InputError(fmt::format("no run directory in {}", join(paths, ", ")));
  return found;
}

FoundRuns runs_in_folder(const std::string& path) {
  std::error_code ignored;
  FoundRuns found =
      std::filesystem::is_directory(path, ignored) ? read_runs({&path, 1}) : FoundRuns{};
  if (found.runs.empty())
    throw InputError(fmt::format(
        "{} is not a run directory: it has no run.json, and holds no run that can be read", path));
  return found;
}

StoredHistory::StoredHistory(FoundRuns found, const HistoryOptions& options, bool allow_unreadable)
    : options_{options} {
  readable_ = found.runs.size();
  unreadable_ = std::move(found.unreadable);
  std::vector<std::string> passed_over;
  const auto pass_over = [&](const UnreadableRun& run) {
    passed_over.push_back(fmt::format("passed over {}: {}", run.path, run.reason));
  };
  std::ranges::for_each(unreadable_, pass_over);
  // Before the selection, which may drop a damaged run as a copy, or because nothing of it is left.
  const auto is_left_out = [&](const StoredRun& run) {
    return allow_unreadable && run.lost.journal;
  };
  for (const StoredRun& run : found.runs) {
    if (!run.lost.any() || lies_outside(options.filter, run)) continue;
    unreadable_.push_back({run.path, short_list(run.notes, 2, "; ")});
    if (is_left_out(run)) pass_over(unreadable_.back());
  }
  std::erase_if(found.runs, is_left_out);
  for (UnreadableRun& run : unreadable_) run.allowed = allow_unreadable;
  if (!found.runs.empty())
    selection_ = select_history(std::move(found.runs), options.filter, options.now);
  selection_.notes.insert(selection_.notes.end(), passed_over.begin(), passed_over.end());
  removed_ = found.removed.choose(options.filter, selection_);
}

Summary StoredHistory::review() {
  Summary summary = review_history(selection_, options_);
  for (const RoundCounts& counts : removed_) add_earlier_counts(summary, counts);
  summary.unreadable_runs = unreadable_;
  if (unreadable_.empty() || unreadable_.front().allowed) return summary;
  const bool any_whole = !std::ranges::all_of(selection_.runs, &StoredRun::damaged);
  summary.incomplete_reasons.push_back(fmt::format(
      "{} cannot be read, in whole or in part: {}{}", count_of(unreadable_.size(), "run"),
      short_list(texts_of(unreadable_, &UnreadableRun::path)),
      any_whole ? ". --allow-unreadable judges the rest" : ""));
  summary.decide();
  return summary;
}

}  // namespace pairqual
