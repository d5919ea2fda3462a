#include "harness/inventory/control_groups.hpp"

#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {

std::vector<ControlGroup> control_groups(const std::filesystem::path& root,
                                         std::string_view controller) {
  std::vector<ControlGroup> groups;
  for (const std::string& line : read_lines(root / "proc/self/cgroup")) {
    const std::vector<std::string> parts = split(line, ':');
    if (parts.size() < 3) continue;
    const bool version_2 = parts[1].empty();
    if (!version_2 && !contains(split(parts[1], ','), controller)) continue;
    std::filesystem::path group = root / "sys/fs/cgroup" / (version_2 ? "" : controller);
    // The path may hold colons of its own.
    const std::string path = line.substr(parts[0].size() + parts[1].size() + 2);
    for (const std::string& name : split(path, '/')) groups.push_back({group /= name, version_2});
  }
  return groups;
}

}  // namespace pairqual
