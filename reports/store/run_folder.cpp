#include "reports/store/run_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <future>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "matrix/history/run_joiner.hpp"
#include "reports/store/earlier_runs.hpp"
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

  std::vector<std::string> found;  // a path would hold each of its parts again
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
  bool skimmed = false;  // the run lacks its attempts
};

bool has_vanished(const fs::path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) != 0 && errno == ENOENT;
}

// The files of a run that starts or ends while they are read disagree, and agree the next time.
// A run that is removed meanwhile gives neither a run nor a problem.
Reading read_live_run(const fs::path& path, Passes passes = Passes::whole) {
  constexpr int most_tries = 3;
  for (int tries = 1;; ++tries) {
    Reading reading;
    const bool had_record = is_run_directory(path);
    try {
      if (!reading.run.emplace(read_run(path, passes)).lost.any()) return reading;
    } catch (const InputError& error) {
      reading.problem = error.what();
    }
    if (has_vanished(path)) return {};
    const bool may_have_changed = reading.run ? reading.run->record.state == RunState::running
                                              : had_record != is_run_directory(path);
    if (!may_have_changed || tries == most_tries) return reading;
  }
}

// Parsing the journals is most of a report's work.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& read) {
  constexpr std::size_t max_threads = 8;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) read(index);
  };
  const std::size_t threads =
      std::min({count, max_threads, std::size_t{std::thread::hardware_concurrency()}});
  std::vector<std::future<void>> others;
  while (others.size() + 1 < threads) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
}

Reading read_to_keep(const fs::path& path, const HistoryFilter& filter) {
  constexpr std::size_t largest_copied = 10'000;
  if (auto earlier = read_if_earlier(path, filter)) return {std::move(earlier), {}, true};
  Reading reading = read_live_run(path);
  // Spare room adds up over many runs. A large run's is never touched, and a copy would cost.
  if (reading.run && reading.run->attempts.size() < largest_copied)
    reading.run->attempts.shrink_to_fit();
  return reading;
}

// Numbered as the paths are.
struct Readings {
  RunJoiner::RunsByNumber runs;
  std::map<std::size_t, std::string> problems;
  std::vector<bool> skimmed;

  void note(std::size_t number, Reading& reading) {
    skimmed[number] = reading.skimmed;
    if (!reading.problem.empty()) problems[number] = std::move(reading.problem);
  }
};

void read_plainly(const std::vector<std::string>& paths, const std::vector<std::size_t>& numbers,
                  const HistoryFilter& filter, Readings& readings) {
  std::mutex turn;
  in_parallel(numbers.size(), [&](std::size_t index) {
    Reading reading = read_to_keep(paths[numbers[index]], filter);
    const std::scoped_lock lock{turn};
    readings.note(numbers[index], reading);
    readings.runs.erase(numbers[index]);
    if (reading.run) readings.runs.emplace(numbers[index], std::move(*reading.run));
  });
}

// A guess from the start of each record, which costs far less than parsing it.
std::vector<std::size_t> oldest_first(const std::vector<std::string>& paths) {
  constexpr std::string_view key = "\"started\"";
  constexpr std::size_t with_its_time = 40;
  std::vector<std::string> starts(paths.size());
  in_parallel(paths.size(), [&](std::size_t index) {
    const std::string file = fs::path{paths[index]} / record_file;
    const FileDescriptor record{open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    std::string text(4_KiB, '\0');
    if (!record || pread(record.get(), text.data(), text.size(), 0) < 0) return;
    if (const std::size_t at = text.find(key); at != std::string::npos)
      starts[index] = text.substr(at, with_its_time);
  });
  std::vector<std::size_t> order(paths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return std::string_view{starts[at]}; });
  return order;
}

// Gives false, and better rules, if some joined runs would change a report.
bool read_and_join(const std::vector<std::string>& paths, JoinRules& rules, Readings& readings) {
  const std::vector<std::size_t> order = oldest_first(paths);
  RunJoiner joiner{rules};
  std::map<std::size_t, std::pair<Reading, std::optional<RunLikeness>>> early;
  std::size_t next = 0;
  std::mutex turn;
  in_parallel(order.size(), [&](std::size_t index) {
    Reading own = read_to_keep(paths[order[index]], rules.filter);
    auto likeness = own.run ? likeness_of(*own.run, own.skimmed, rules) : std::nullopt;
    const std::scoped_lock lock{turn};
    early.try_emplace(index, std::move(own), std::move(likeness));
    for (; early.contains(next); early.erase(next++)) {
      auto& [reading, its_likeness] = early.at(next);
      readings.note(order[next], reading);
      if (reading.run) joiner.add(order[next], std::move(*reading.run), std::move(its_likeness));
    }
  });
  std::optional<RunJoiner::RunsByNumber> runs = joiner.finish();
  rules = joiner.rules();
  if (runs) readings.runs = std::move(*runs);
  return runs.has_value();
}

Readings read_all(const std::vector<std::string>& paths, const HistoryFilter& filter,
                  std::optional<JoinRules> rules) {
  constexpr int most_tries = 2;
  constexpr std::size_t fewest_to_join = 3;
  for (int tries = 0; rules && paths.size() >= fewest_to_join && tries < most_tries; ++tries) {
    Readings readings{.skimmed = std::vector<bool>(paths.size())};
    if (read_and_join(paths, *rules, readings)) return readings;
  }
  Readings readings{.skimmed = std::vector<bool>(paths.size())};
  std::vector<std::size_t> numbers(paths.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  read_plainly(paths, numbers, filter, readings);
  return readings;
}

// Which copy of a run counts depends on their attempts.
std::vector<std::size_t> skimmed_copies(const Readings& readings) {
  std::unordered_map<std::string_view, std::size_t> by_id;
  for (const auto& [number, run] : readings.runs) ++by_id[run.record.id];
  std::vector<std::size_t> copies;
  for (const auto& [number, run] : readings.runs) {
    if (readings.skimmed[number] && by_id[run.record.id] > 1) copies.push_back(number);
  }
  return copies;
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

RunFinder find_runs(std::span<const std::string> paths) {
  RunFinder finder;
  for (const std::string& path : paths) {
    require_folder(path);
    finder.search(path);
  }
  std::erase_if(finder.unreadable, [](const UnreadableRun& run) { return has_vanished(run.path); });
  return finder;
}

}  // namespace

FoundRuns read_runs(std::span<const std::string> paths, const HistoryFilter& filter,
                    const std::optional<JoinRules>& rules) {
  RunFinder finder = find_runs(paths);
  Readings readings = read_all(finder.found, filter, rules);
  read_plainly(finder.found, skimmed_copies(readings), {}, readings);
  FoundRuns found{.unreadable = std::move(finder.unreadable), .removed = std::move(finder.removed)};
  found.runs.reserve(readings.runs.size());
  for (auto& [number, run] : readings.runs) found.runs.push_back(std::move(run));
  for (auto& [number, problem] : readings.problems)
    found.unreadable.push_back({finder.found[number], std::move(problem)});
  return found;
}

std::vector<UnreadableRun> for_each_run(std::span<const std::string> paths,
                                        const std::function<void(const StoredRun&)>& visit) {
  RunFinder finder = find_runs(paths);
  std::map<std::size_t, std::string> problems;
  std::mutex turn;
  in_parallel(finder.found.size(), [&](std::size_t index) {
    const Reading reading = read_live_run(finder.found[index]);
    const std::scoped_lock lock{turn};
    if (reading.run) visit(*reading.run);
    if (!reading.problem.empty()) problems[index] = reading.problem;
  });
  for (const auto& [index, problem] : problems)
    finder.unreadable.push_back({finder.found[index], problem});
  return std::move(finder.unreadable);
}

std::optional<FoundRuns> read_lone_run(std::span<const std::string> paths) {
  if (paths.size() != 1 || !is_run_directory(paths[0])) return std::nullopt;
  RunFinder finder = find_runs(paths);
  if (finder.found.size() != 1) return std::nullopt;
  Reading reading = read_live_run(finder.found[0], Passes::folded);
  if (!reading.run) return std::nullopt;
  FoundRuns found{.unreadable = std::move(finder.unreadable), .removed = std::move(finder.removed)};
  found.runs.push_back(std::move(*reading.run));
  return found;
}

}  // namespace pairqual
