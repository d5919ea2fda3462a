#include "harness/watch/round_folders.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/records/round_counts.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

void require(const std::error_code& error, const char* verb, const fs::path& path) {
  if (error)
    throw EnvironmentError(fmt::format("cannot {} {}: {}", verb, path.string(), error.message()));
}

// An empty place in the watcher's own folder. A kill may have left something there.
fs::path cleared(const fs::path& place) {
  std::error_code error;
  fs::create_directories(place.parent_path(), error);
  require(error, "create", place.parent_path());
  fs::remove_all(place, error);
  require(error, "remove", place);
  return place;
}

}  // namespace

fs::path RoundFolders::path_of(RoundNumber round) const {
  return history_ / fmt::format("{}.{:07}", watcher_, round);
}

std::optional<RoundNumber> RoundFolders::number_of(const std::string& name) const {
  const auto round = to_number(std::string_view{name}.substr(name.rfind('.') + 1));
  const bool is_own =
      round && *round > 0 && *round < UINT32_MAX && path_of(*round).filename() == name;
  return is_own ? round : std::nullopt;
}

fs::path RoundFolders::counts_file() const {
  return history_ / (watcher_ + std::string{removed_rounds_suffix});
}

FileDescriptor RoundFolders::lock() const {
  std::error_code error;
  fs::create_directories(own_folder(), error);
  require(error, "create", own_folder());
  const fs::path path = own_folder() / "lock";
  FileDescriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
  if (!file) require({errno, std::generic_category()}, "write", path);
  // A file system with no locks only loses the guard against two watchers.
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw EnvironmentError(fmt::format(
        "another watcher is writing the rounds {} in {}; give this one its own --history", watcher_,
        history_.string()));
  }
  return file;
}

std::vector<RoundNumber> RoundFolders::list() const {
  std::vector<RoundNumber> rounds;
  std::error_code error;
  for (fs::directory_iterator entry{history_, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    if (const auto round = number_of(entry->path().filename())) rounds.push_back(*round);
  }
  require(error, "read", history_);
  std::ranges::sort(rounds);
  return rounds;
}

bool RoundFolders::has(RoundNumber round) const {
  std::error_code ignored;  // what cannot be looked at may be there
  return fs::symlink_status(path_of(round), ignored).type() != fs::file_type::not_found;
}

RunWriter RoundFolders::create(RoundNumber round, const RunRecord& record) const {
  const fs::path draft = cleared(own_folder() / "new");
  RunWriter::create(draft).write_record(record);
  std::error_code error;
  fs::rename(draft, path_of(round), error);
  require(error, "create", path_of(round));
  return RunWriter::reopen(path_of(round));
}

void RoundFolders::repair(const StoredRun& killed) {
  const RunWriter writer = RunWriter::reopen(killed.path);
  for (const std::string& file : evidence_files(killed.path)) {
    const AttemptId id{fs::path{file}.stem().string()};
    if (!contains(killed.attempts, id, &Attempt::id)) writer.withdraw_evidence(id);
  }
}

bool RoundFolders::was_added_to(RoundNumber round) const {
  const fs::path folder = path_of(round);
  std::error_code error;
  const fs::file_time_type ended = std::max(fs::last_write_time(folder / record_file, error),
                                            fs::last_write_time(folder / journal_file, error));
  // The hooks of a round may store files of their own in it.
  return std::ranges::any_of(list_folder(folder), [&](const std::string& name) {
    return !name.starts_with('.') &&
           !contains(names(record_file, journal_file, evidence_folder, summary_file, "commands"),
                     name) &&
           fs::last_write_time(folder / name, error) > ended;
  });
}

void RoundFolders::remove(const std::string& name) const {
  const fs::path bin = cleared(own_folder() / "old");
  std::error_code error;
  fs::rename(history_ / name, bin, error);
  if (error != std::errc::no_such_file_or_directory) require(error, "remove", history_ / name);
  cleared(bin);
}

}  // namespace pairqual
