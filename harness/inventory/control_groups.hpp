// The control groups that limit this process.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace pairqual {

struct ControlGroup {
  std::filesystem::path folder;
  bool version_2 = false;
};

// Its own groups for a controller such as "memory", and all those above them. `root` holds proc/
// and sys/.
std::vector<ControlGroup> control_groups(const std::filesystem::path& root,
                                         std::string_view controller);

}  // namespace pairqual
