#include "reports/store/run_folder.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <future>
#include <set>
#include <thread>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

// Whether it holds the report of one run that did not pass. That of a history is no run's own.
bool holds_report_of_a_bad_run(const fs::path& folder) {
  const auto is_bad = [&](const char* report) {
    return stated_verdict(folder / report).value_or(Verdict::pass) != Verdict::pass;
  };
  if (is_bad(summary_file) &&
      try_read_file(folder / summary_file).value_or("").find("\"history\":") == std::string::npos)
    return true;
  if (!is_bad(junit_file)) return false;
  std::string start(64_KiB, '\0');
  std::ifstream{folder / junit_file}.read(start.data(), std::ssize(start));
  return start.find(R"(name="runs" value="run )") != std::string::npos;
}

// Whether it is a record or a journal, perhaps renamed, as gzip does.
bool is_named_like_a_runs_file(std::string_view name) {
  return name.starts_with(record_file) || name.starts_with(journal_file);
}

class RunFinder {
 public:
  // Gives whether there is a run in the folder, or below it.
  bool search(const fs::path& folder) {
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0) {
      const int cause = errno;
      if (cause != ENOENT) {
        unreadable.push_back({folder, error_text(cause)});
      } else if (lstat(folder.c_str(), &status) == 0) {
        unreadable.push_back({folder, "it is a link that leads nowhere"});
      }
      return false;
    }
    if (!S_ISDIR(status.st_mode)) return false;
    // Links may lead to one folder twice, or in a circle.
    if (!visited_.emplace(status.st_dev, status.st_ino).second) return false;
    std::error_code error;
    // A journal with no record is a run too: one that cannot be read, and must be named.
    const bool is_run = is_run_directory(folder) || fs::exists(folder / journal_file, error);
    if (is_run) {
      found.push_back(folder);
    } else if (fs::directory_iterator{folder, error}; error) {
      unreadable.push_back({folder, error.message()});
    }
    bool any = is_run;
    std::string leftover;
    for (const std::string& name : names_to_search(folder)) {
      if (!is_run && is_named_like_a_runs_file(name) && !fs::is_directory(folder / name, error)) {
        leftover = name;
        continue;
      }
      // A run hides no other run that was put inside it. Its own folders and links lead to none.
      const bool own = name == evidence_folder || name == "commands";
      if (is_run && (own || !fs::is_directory(fs::symlink_status(folder / name, error)))) continue;
      any = search(folder / name) || any;
    }
    // A run that another job is just starting has its journal by now.
    if (!leftover.empty() && !fs::exists(folder / journal_file, error)) {
      unreadable.push_back(
          {folder,
           fmt::format("it holds {}, but no {} that can be read; unpack or restore the run's files",
                       leftover, record_file)});
      return true;
    }
    // Evidence or a report may be all that is left of a run. Above a run, a report is that run's.
    if (is_run || (evidence_files(folder).empty() && (any || !holds_report_of_a_bad_run(folder))))
      return any;
    found.push_back(folder);
    return true;
  }

  std::vector<fs::path> found;
  std::vector<UnreadableRun> unreadable;
  RemovedCounts removed;

 private:
  std::vector<std::string> names_to_search(const fs::path& folder) {
    std::vector<std::string> names = list_folder(folder);
    const std::set<std::string> counted = removed.read_among(folder, names);
    std::erase_if(names, [&](const std::string& name) {
      return name.starts_with('.') || name == "lost+found" || counted.contains(name);
    });
    return names;
  }

  std::set<std::pair<dev_t, ino_t>> visited_;
};

struct Reading {
  std::optional<StoredRun> run;
  std::string problem;
};

bool has_vanished(const fs::path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) != 0 && errno == ENOENT;
}

// A watcher's round has its journal a moment before its record, and has tested nothing by then.
bool is_round_not_begun(const fs::path& path) {
  std::error_code error;
  return path.filename().string().starts_with(watch_prefix) &&
         fs::file_size(path / journal_file, error) == 0 &&
         std::ranges::all_of(list_folder(path), [](const std::string& name) {
           return name == journal_file || name.ends_with(".tmp");
         });
}

// The files of a run that starts or ends while they are read disagree, and agree the next time.
// A run that is removed meanwhile gives neither a run nor a problem.
Reading read_live_run(const fs::path& path) {
  constexpr int most_tries = 3;
  for (int tries = 1;; ++tries) {
    Reading reading;
    const bool had_record = is_run_directory(path);
    try {
      if (!reading.run.emplace(read_run(path)).lost.any()) return reading;
    } catch (const InputError& error) {
      reading.problem = error.what();
    }
    if (is_round_not_begun(path) || has_vanished(path)) return {};
    const bool may_have_changed = reading.run ? reading.run->record.state == RunState::running
                                              : had_record != is_run_directory(path);
    if (!may_have_changed || tries == most_tries) return reading;
  }
}

// Parsing the journals is most of a report's work.
std::vector<Reading> read_in_parallel(const std::vector<fs::path>& paths) {
  constexpr std::size_t max_threads = 8;
  constexpr std::size_t largest_copied = 10'000;
  std::vector<Reading> readings(paths.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < paths.size(); index = next++) {
      std::optional<StoredRun>& run = (readings[index] = read_live_run(paths[index])).run;
      // Spare room adds up over many runs. A large run's is never touched, and a copy would cost.
      if (run && run->attempts.size() < largest_copied) run->attempts.shrink_to_fit();
    }
  };
  const std::size_t threads =
      std::min({paths.size(), max_threads, std::size_t{std::thread::hardware_concurrency()}});
  std::vector<std::future<void>> others;
  while (others.size() + 1 < threads) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
  return readings;
}

void require_folder(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return;
  if (error) throw InputError(fmt::format("cannot read {}: {}", path, error.message()));
  throw InputError(fmt::format(
      "{} is a file; name a run directory or a folder of them (pairqual import makes one from "
      "other tools' results)",
      path));
}

}  // namespace

FoundRuns read_runs(std::span<const std::string> paths) {
  RunFinder finder;
  for (const std::string& path : paths) {
    require_folder(path);
    finder.search(path);
  }
  FoundRuns found{.unreadable = std::move(finder.unreadable), .removed = std::move(finder.removed)};
  std::erase_if(found.unreadable, [](const UnreadableRun& run) { return has_vanished(run.path); });
  std::vector<Reading> readings = read_in_parallel(finder.found);
  for (std::size_t index = 0; index < readings.size(); ++index) {
    Reading& reading = readings[index];
    if (reading.run) {
      found.runs.push_back(std::move(*reading.run));
    } else if (!reading.problem.empty()) {
      found.unreadable.push_back({finder.found[index], std::move(reading.problem)});
    }
  }
  return found;
}

}  // namespace pairqual
