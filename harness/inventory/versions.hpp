// Vendors' and a site's own versions. They come from what files hold, never from a folder's name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "base/units.hpp"

namespace pairqual {

using NamedTexts = std::map<std::string, std::string>;

struct VersionSources {
  NamedTexts files;     // --version-file
  NamedTexts commands;  // --version-command
  Seconds command_deadline{10};

  void fields(auto& field) { BY_NAME(field, files, commands, command_deadline); }
};

struct FoundVersions {
  NamedTexts versions;              // "unknown" for a source that gave none
  std::vector<std::string> unread;  // why, for each of those
};

inline constexpr std::string_view stamp_opening = " (build ";

// The Version of key=value lines, with any build stamp: "9.2.0 (build 20261009_000323778)".
std::optional<std::string> version_in_keys(std::string_view text);
// "9.2.0" for the above.
inline std::string_view without_build_stamp(std::string_view version) {
  return version.substr(0, version.find(stamp_opening));
}

// Vendors' files are looked for under `root`. A site's source replaces a vendor's of the same name.
FoundVersions find_versions(const std::string& root, const VersionSources& site,
                            const NamedTexts& environment);

// Throws InputError if a site cannot use the name, because pairqual records something else by it.
void check_version_name(const std::string& name);

// Those variables of this process that are on the allow-list. Any other may hold a secret.
NamedTexts recorded_environment();

}  // namespace pairqual
