#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/inventory/control_groups.hpp"
#include "harness/inventory/sources.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

// The number that follows the word `key` in a file of such pairs.
std::optional<std::uint64_t> number_after(const fs::path& file, std::string_view key) {
  std::istringstream words{try_read_file(file).value_or("")};
  for (std::string word; words >> word;) {
    if (word == key && words >> word) return to_number(word);
  }
  return std::nullopt;
}

struct GroupFiles {
  const char* limit;
  const char* usage;
  const char* cache;  // in memory.stat: the part of the usage that is given back on demand
  const char* events;
};

struct MemoryGroup {
  fs::path folder;
  GroupFiles files;
};

// This process's control groups, and all those above them.
std::vector<MemoryGroup> memory_groups(const fs::path& root) {
  constexpr GroupFiles version_2{"memory.max", "memory.current", "file", "memory.events"};
  constexpr GroupFiles version_1{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache",
                                 "memory.oom_control"};
  std::vector<MemoryGroup> groups;
  for (const ControlGroup& group : control_groups(root, "memory"))
    groups.push_back({group.folder, group.version_2 ? version_2 : version_1});
  return groups;
}

std::optional<std::uint64_t> left_in(const fs::path& group, const GroupFiles& files) {
  const auto limit = read_number(group / files.limit);
  const auto usage = read_number(group / files.usage);
  if (!limit || !usage) return std::nullopt;
  const std::uint64_t cache = number_after(group / "memory.stat", files.cache).value_or(0);
  return *limit - std::min(*limit, *usage - std::min(*usage, cache));
}

}  // namespace

std::optional<std::uint64_t> available_memory(const fs::path& root) {
  std::optional<std::uint64_t> least = number_after(root / "proc/meminfo", "MemAvailable:");
  if (least) *least *= 1024;
  for (const MemoryGroup& group : memory_groups(root)) {
    const auto left = left_in(group.folder, group.files);
    if (left && (!least || left < least)) least = left;
  }
  return least;
}

std::uint64_t out_of_memory_count(const fs::path& root) {
  std::uint64_t count = number_after(root / "proc/vmstat", "oom_kill").value_or(0);
  for (const MemoryGroup& group : memory_groups(root))
    count += number_after(group.folder / group.files.events, "oom_kill").value_or(0);
  return count;
}

}  // namespace pairqual
