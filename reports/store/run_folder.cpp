#include "reports/store/run_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

class RunFinder {
 public:
  void search(const fs::path& folder) {
    // Links may lead to one folder twice, or in a circle.
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
    if (!visited_.emplace(status.st_dev, status.st_ino).second) return;
    std::error_code error;
    // A journal with no record is a run too: one that cannot be read, and must be named.
    if (is_run_directory(folder) || fs::exists(folder / "attempts.jsonl", error)) {
      found.push_back(folder);
      return;
    }
    if (fs::directory_iterator{folder, error}; error) {
      passed_over.push_back(fmt::format("passed over {}: {}", folder.string(), error.message()));
    }
    for (const std::string& name : list_folder(folder)) {
      if (!name.starts_with('.')) search(folder / name);
    }
  }

  std::vector<fs::path> found;
  std::vector<std::string> passed_over;

 private:
  std::set<std::pair<dev_t, ino_t>> visited_;
};

struct Reading {
  std::optional<StoredRun> run;
  std::string problem;
};

// Parsing the journals is most of a report's work.
std::vector<Reading> read_in_parallel(const std::vector<fs::path>& paths) {
  constexpr std::size_t max_threads = 8;
  constexpr std::size_t largest_copied = 10'000;
  std::vector<Reading> readings(paths.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < paths.size(); index = next++) {
      try {
        std::vector<Attempt>& attempts =
            readings[index].run.emplace(read_run(paths[index])).attempts;
        // Spare room adds up over many runs. A large run's is never touched, and a copy would cost.
        if (attempts.size() < largest_copied) attempts.shrink_to_fit();
      } catch (const InputError& error) {
        readings[index].problem = error.what();
      }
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
  FoundRuns found{.passed_over = std::move(finder.passed_over)};
  std::vector<Reading> readings = read_in_parallel(finder.found);
  for (std::size_t index = 0; index < readings.size(); ++index) {
    Reading& reading = readings[index];
    if (reading.run) {
      found.runs.push_back(std::move(*reading.run));
    } else if (readings.size() == 1) {
      throw InputError(reading.problem);
    } else {
      found.passed_over.push_back(
          fmt::format("passed over {}: {}", finder.found[index].string(), reading.problem));
    }
  }
  if (found.runs.empty() && !found.passed_over.empty()) {
    throw InputError(fmt::format("no run could be read\n{}", join(found.passed_over, "\n")));
  }
  return found;
}

}  // namespace pairqual
