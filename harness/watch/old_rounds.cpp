#include "harness/watch/old_rounds.hpp"

#include "base/json.hpp"
#include "reports/store/removed_rounds.hpp"

namespace pairqual {
namespace {

std::optional<StoredRun> read_own_round(const RoundFolders& folders, RoundNumber round) {
  const std::filesystem::path path = folders.path_of(round);
  std::error_code ignored;
  if (!std::filesystem::is_directory(std::filesystem::symlink_status(path, ignored)))
    return std::nullopt;
  try {
    StoredRun run = read_run(path);
    if (run.record.labels.contains(watch_label)) return run;
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void count_as_removed(const StoredRun& run, RemovedRounds& removed) {
  if (removed.counts.empty()) removed.counts.push_back({.synthetic = run.record.synthetic});
  removed.counts.front().add(run);
  removed.leaving.push_back(std::filesystem::path{run.path}.filename());
}

void remove_leaving(const RoundFolders& folders, RemovedRounds& removed) {
  for (const std::string& name : std::exchange(removed.leaving, {})) {
    if (folders.number_of(name)) folders.remove(name);
  }
}

}  // namespace

bool is_older_than(Seconds keep, const RunRecord& round, Timestamp now) {
  return std::chrono::abs(now - round.started.value_or(Timestamp{})) > keep;
}

RemovedRounds take_up_counts(const RoundFolders& folders) {
  const std::filesystem::path file = folders.counts_file();
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) return {};
  RemovedRounds removed = read_removed_rounds(file);
  remove_leaving(folders, removed);
  return removed;
}

void remove_old_rounds(const RoundFolders& folders, Ageing& ageing, RoundNumber newest,
                       const std::set<RoundNumber>& needed, Seconds keep, Timestamp now) {
  RemovedRounds removed = take_up_counts(folders);
  Ageing after{ageing.through};
  const auto retire = [&](RoundNumber round, const std::optional<StoredRun>& run) {
    if (needed.contains(round)) return after.overdue.push_back(round);
    if (run && !folders.was_added_to(round)) count_as_removed(*run, removed);
  };
  for (const RoundNumber round : ageing.overdue)
    retire(round, needed.contains(round) ? std::nullopt : read_own_round(folders, round));
  for (; after.through < newest; ++after.through) {
    const std::optional<StoredRun> run = read_own_round(folders, after.through + 1);
    if (run && !is_older_than(keep, run->record, now)) break;
    retire(after.through + 1, run);
  }
  if (!removed.leaving.empty()) {
    write_file_atomically(folders.counts_file(), to_json_line(removed) + "\n");
    remove_leaving(folders, removed);
  }
  ageing = std::move(after);
}

}  // namespace pairqual
