#include <sched.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/inventory/control_groups.hpp"
#include "harness/inventory/sources.hpp"

namespace pairqual {
namespace {

// In whole processors. "max" and -1 are no numbers, and mean no quota.
std::optional<std::uint64_t> quota_of(const ControlGroup& group) {
  std::optional<std::uint64_t> time;
  std::optional<std::uint64_t> period;
  if (!group.version_2) {
    time = read_number(group.folder / "cpu.cfs_quota_us");
    period = read_number(group.folder / "cpu.cfs_period_us");
  } else if (const auto words = split(read_first_line(group.folder / "cpu.max").value_or(""), ' ');
             words.size() == 2) {
    time = to_number(words[0]);
    period = to_number(words[1]);
  }
  if (!time || !period || *period == 0) return std::nullopt;
  return std::max<std::uint64_t>(*time / *period, 1);
}

}  // namespace

std::optional<std::uint32_t> usable_cpus(const std::filesystem::path& root) {
  cpu_set_t allowed;  // the kernel keeps it within the cpuset
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::nullopt;
  auto least = static_cast<std::uint64_t>(CPU_COUNT(&allowed));
  for (const ControlGroup& group : control_groups(root, "cpu"))
    least = std::min(least, quota_of(group).value_or(least));
  return static_cast<std::uint32_t>(least);
}

}  // namespace pairqual
