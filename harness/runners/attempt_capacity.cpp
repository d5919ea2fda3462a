#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/inventory/sources.hpp"
#include "harness/runners/journal.hpp"

namespace pairqual {
namespace {

// What `ulimit -v` and `ulimit -d` leave this process.
std::optional<std::uint64_t> left_by_ulimit() {
  const std::vector<std::string> pages =
      split(read_first_line("/proc/self/statm").value_or(""), ' ');
  std::optional<std::uint64_t> least;
  for (const auto& [resource, column] : {std::pair{RLIMIT_AS, 0U}, std::pair{RLIMIT_DATA, 5U}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const std::uint64_t used =
        column < pages.size() ? to_number(pages[column]).value_or(0) * sysconf(_SC_PAGESIZE) : 0;
    // malloc sets addresses aside for each of the console's threads, when it first needs them.
    const std::uint64_t taken = used + (resource == RLIMIT_AS ? 3 * 64_MiB : 0);
    const std::uint64_t left = limit.rlim_cur - std::min<std::uint64_t>(limit.rlim_cur, taken);
    least = std::min(least.value_or(left), left);
  }
  return least;
}

}  // namespace

AttemptCapacity attempt_capacity() {
  // The attempt itself, and its share of the tables that the diagnosis builds.
  constexpr std::uint64_t bytes_per_attempt = sizeof(Attempt) + 256;
  // So few always fit beside the workers, whose own need is checked for each attempt.
  constexpr std::uint64_t min_bytes = 16_MiB;
  const std::uint64_t free_bytes = available_memory("/").value_or(UINT64_MAX);
  const std::uint64_t allowed = left_by_ulimit().value_or(UINT64_MAX);
  return {std::max(min_bytes, std::min(free_bytes, allowed)) / bytes_per_attempt,
          allowed < free_bytes};
}

}  // namespace pairqual
