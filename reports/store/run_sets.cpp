#include "reports/store/run_sets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/store/run_directory.hpp"
#include "reports/store/run_folder.hpp"

namespace pairqual {
namespace {

// One of them may have been copied while the run was going.
bool are_copies(const StoredRun& one, const StoredRun& other) {
  if (one.record.id != other.record.id || one.record.started != other.record.started) return false;
  if (!one.record.inventories.empty() && !other.record.inventories.empty() &&
      !inventory_changes(one.record.inventories[0], other.record.inventories[0]).empty())
    return false;
  const auto result_of = [](const Attempt& attempt) {
    return std::tuple{attempt.id.key(), attempt.outcome, attempt.gbps,
                      attempt.latency ? attempt.latency->p50_us : 0};
  };
  const std::size_t common = std::min(one.attempts.size(), other.attempts.size());
  return std::ranges::equal(std::span{one.attempts}.first(common),
                            std::span{other.attempts}.first(common), {}, result_of, result_of);
}

class KnownRuns {
 public:
  explicit KnownRuns(std::span<const StoredRun> runs = {}) {
    for (const StoredRun& run : runs) add(run);
  }
  void add(const StoredRun& run) { by_id_.emplace(run.record.id, &run); }
  [[nodiscard]] bool has(const StoredRun& run) const {
    const auto [first, end] = by_id_.equal_range(run.record.id);
    return std::any_of(first, end,
                       [&](const auto& entry) { return are_copies(*entry.second, run); });
  }

 private:
  std::multimap<std::string, const StoredRun*> by_id_;
};

// `unwanted` sees every run before any is moved.
void leave_out_of_set(RunSet& set, std::string_view why, const auto& unwanted) {
  const std::vector<bool> goes = transformed(set.runs, unwanted);
  std::vector<StoredRun> kept;
  std::vector<std::string> gone;
  for (std::size_t index = 0; index < goes.size(); ++index) {
    if (goes[index]) {
      gone.push_back(set.runs[index].path);
    } else {
      kept.push_back(std::move(set.runs[index]));
    }
  }
  set.runs = std::move(kept);
  if (gone.empty()) return;
  set.notes.push_back(fmt::format("left out {} of {} ({}): {}", count_of(gone.size(), "run"),
                                  set.name, why, short_list(gone, 3)));
}

FoundRuns runs_under(std::span<const std::string> paths) {
  if (paths.size() == 1 && is_run_directory(paths[0])) {
    FoundRuns one;
    one.runs.push_back(read_run(paths[0]));
    return one;
  }
  FoundRuns found = read_runs(paths);
  if (found.runs.empty()) {
    const auto problem = [](const UnreadableRun& run) { return run.path + ": " + run.reason; };
    throw InputError(
        fmt::format("{} is not a run directory: it has no run.json, and holds no run{}{}",
                    short_list(paths), found.unreadable.empty() ? "" : " that can be read. ",
                    short_list(texts_of(found.unreadable, problem), 2, "; ")));
  }
  return found;
}

bool has_plan_of(const RunRecord& run, const RunRecord& latest) {
  return transformed(run.workloads, &Workload::digest) ==
             transformed(latest.workloads, &Workload::digest) &&
         run.plan.cases == latest.plan.cases && run.plan.devices == latest.plan.devices &&
         run.plan.pairs == latest.plan.pairs;
}

}  // namespace

RunSet read_run_set(std::span<const std::string> paths) {
  FoundRuns found = runs_under(paths);
  RunSet set{short_list(paths, 3), std::move(found.runs), std::move(found.unreadable)};
  if (!std::ranges::all_of(set.runs, [](const StoredRun& run) { return run.record.synthetic; }))
    leave_out_of_set(set, "synthetic", [](const StoredRun& run) { return run.record.synthetic; });

  // The fullest copy stays.
  std::ranges::stable_sort(set.runs, std::greater{}, [](const StoredRun& run) {
    return std::tuple{run.attempts.size(), !run.damaged, run.record.state == RunState::complete};
  });
  KnownRuns seen;
  leave_out_of_set(set, "a copy of another", [&](const StoredRun& run) {
    if (seen.has(run)) return true;
    seen.add(run);
    return false;
  });
  std::ranges::stable_sort(set.runs, [](const StoredRun& one, const StoredRun& other) {
    if (one.record.started != other.record.started)
      return one.record.started < other.record.started;
    return natural_less(one.path, other.path);
  });
  return set;
}

void allow_unreadable(RunSet& set) {
  for (UnreadableRun& run : set.unreadable) run.allowed = true;
  const auto is_gone = [](const StoredRun& run) { return run.lost.journal; };
  if (!std::ranges::all_of(set.runs, is_gone)) leave_out_of_set(set, "no journal", is_gone);
}

void keep_sets_apart(RunSet& before, RunSet& after) {
  const KnownRuns earlier{before.runs};
  std::vector<std::string> shared;
  for (const StoredRun& run : after.runs) {
    if (earlier.has(run)) shared.push_back(run.path);
  }
  if (shared.empty()) return;
  if (before.runs.size() == 1 && after.runs.size() == 1) {
    after.notes.emplace_back("both sides are the same run, so nothing can differ");
    return;
  }
  const bool all_of_before = shared.size() >= before.runs.size();
  if (all_of_before == (shared.size() == after.runs.size())) {
    throw InputError(fmt::format("{} on both sides: {}; give each run on one side only",
                                 shared.size() == 1 ? "a run is" : "runs are", short_list(shared)));
  }
  const KnownRuns smaller{all_of_before ? before.runs : after.runs};
  RunSet& larger = all_of_before ? after : before;
  leave_out_of_set(larger, "also on the other side",
                   [&](const StoredRun& run) { return smaller.has(run); });
  if (larger.runs.empty()) throw InputError("both sides hold the same runs");
}

RunSet read_baseline(const std::string& path, std::string_view command) {
  RunSet set = read_run_set({&path, 1});
  const auto latest = std::find_if(set.runs.rbegin(), set.runs.rend(), [&](const StoredRun& run) {
    return run.record.made_by(command);
  });
  if (latest == set.runs.rend())
    throw InputError(fmt::format("{} was not made by pairqual {}", path, command));
  leave_out_of_set(set, "another plan than the latest run's", [&](const StoredRun& run) {
    return !run.record.made_by(command) || !has_plan_of(run.record, latest->record);
  });
  return set;
}

}  // namespace pairqual
