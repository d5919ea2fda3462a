#include <sys/resource.h>

#include <algorithm>

#include "base/files.hpp"
#include "harness/inventory/control_groups.hpp"
#include "harness/inventory/sources.hpp"

namespace pairqual {

std::optional<std::uint64_t> available_processes(const std::filesystem::path& root) {
  std::optional<std::uint64_t> least;
  if (rlimit user{}; getrlimit(RLIMIT_NPROC, &user) == 0 && user.rlim_cur != RLIM_INFINITY)
    least = user.rlim_cur;
  for (const ControlGroup& group : control_groups(root, "pids")) {
    const auto limit = read_number(group.folder / "pids.max");
    const auto used = read_number(group.folder / "pids.current");
    if (limit && used)
      least = std::min(least.value_or(UINT64_MAX), *limit - std::min(*limit, *used));
  }
  return least;
}

}  // namespace pairqual
