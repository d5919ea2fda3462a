#include "harness/system/proc_files.hpp"

#include "base/files.hpp"
#include "base/text.hpp"

namespace pairqual {

std::vector<Mapping> mapped_libraries() {
  std::vector<Mapping> mappings;
  for (const std::string& line : read_lines("/proc/self/maps")) {
    const std::size_t path = line.find('/');
    const std::vector<std::string> range = split(line.substr(0, line.find(' ')), '-');
    if (line.find(".so", path) == std::string::npos || range.size() != 2) continue;
    mappings.push_back({to_number(range[0], 16).value_or(0), to_number(range[1], 16).value_or(0),
                        line.substr(path)});
  }
  return mappings;
}

std::optional<std::string> boot_id() {
  return read_first_line("/proc/sys/kernel/random/boot_id");
}

std::optional<double> read_leading_number(const std::filesystem::path& file) {
  const double number = std::strtod(read_first_line(file).value_or("").c_str(), nullptr);
  return number > 0 ? std::optional{number} : std::nullopt;
}

}  // namespace pairqual
