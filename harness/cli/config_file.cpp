#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/cli/command.hpp"

namespace pairqual {
namespace {

// Quotes around the whole value are dropped; those of a command's own words are not.
std::string unquoted(std::string_view value) {
  const bool quoted = value.size() >= 2 && (value.front() == '"' || value.front() == '\'') &&
                      value.find(value.front(), 1) == value.size() - 1;
  return std::string{quoted ? value.substr(1, value.size() - 2) : value};
}

}  // namespace

std::vector<ConfigEntry> parse_config(std::string_view text, const std::string& path) {
  std::vector<ConfigEntry> entries;
  std::size_t number = 0;
  for (const std::string& raw : split(text, '\n')) {
    ++number;
    const std::string_view line = trim(raw);
    if (line.empty() || line.front() == '#') continue;
    const std::size_t equals = line.find('=');
    std::string name = lower_case(trim(line.substr(0, equals)));
    name.erase(0, name.find_first_not_of('-'));
    std::ranges::replace(name, '_', '-');
    if (name.empty() || name.find_first_of(" \t:[") != std::string::npos) {
      throw InputError(
          fmt::format("{}:{}: expected NAME = VALUE, such as level = quick", path, number));
    }
    entries.push_back({number, name});
    if (equals != std::string_view::npos)
      entries.back().value = unquoted(trim(line.substr(equals + 1)));
  }
  return entries;
}

bool is_switched_on(const ConfigEntry& entry, const std::string& place) {
  const std::string value = lower_case(entry.value.value_or("true"));
  if (value == "true" || value == "yes" || value == "on" || value == "1") return true;
  if (value == "false" || value == "no" || value == "off" || value == "0") return false;
  throw InputError(
      fmt::format("{}: {} is true or false, not '{}'", place, entry.name, *entry.value));
}

void set_from_file(const Flag& flag, const ConfigEntry& entry, const std::string& place,
                   GivenFlags& given) {
  const bool is_switch = flag.takes == Flag::Takes::nothing;
  if (is_switch && !is_switched_on(entry, place)) return;
  if (!is_switch && !entry.value)
    throw InputError(fmt::format("{}: {} needs a value", place, entry.name));
  if (flag.takes != Flag::Takes::many_values && has_flag(given, flag.long_name()))
    throw InputError(fmt::format("{}: {} is given more than once", place, entry.name));
  given.push_back({flag.long_name(), is_switch ? std::nullopt : entry.value, false});
  try {
    flag.set(given.back().value.value_or(""));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}: {}", place, entry.name, error.what()));
  }
}

}  // namespace pairqual
