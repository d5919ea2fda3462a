// --config: lines of NAME = VALUE, where NAME is a flag. A line that starts with # is a comment.
// The value is the rest of the line, so that a command or a pattern needs no escaping.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pairqual {

struct ConfigEntry {
  std::size_t line = 0;
  std::string name;  // without dashes
  std::optional<std::string> value;
};

// `path` only names the file in errors. Throws InputError.
std::vector<ConfigEntry> parse_config(std::string_view text, const std::string& path);

// For a flag that takes no value: its bare name, true, yes, on or 1. Throws InputError.
bool is_switched_on(const ConfigEntry& entry, const std::string& place);

}  // namespace pairqual
