#include "harness/system/proc_files.hpp"

#include <unistd.h>

#include <array>

#include "base/files.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

std::vector<Mapping> mapped_files() {
  std::vector<Mapping> mappings;
  for (const std::string& line : read_lines("/proc/self/maps")) {
    const std::size_t path = line.find('/');
    const std::vector<std::string> range = split(line.substr(0, line.find(' ')), '-');
    if (path == std::string::npos || range.size() != 2) continue;
    mappings.push_back({to_number(range[0], 16).value_or(0), to_number(range[1], 16).value_or(0),
                        line.substr(path)});
  }
  return mappings;
}

}  // namespace

std::vector<Mapping> mapped_libraries() {
  std::vector<Mapping> mappings = mapped_files();
  std::erase_if(mappings, [](const Mapping& mapping) {
    return mapping.file.native().find(".so") == std::string::npos;
  });
  return mappings;
}

// Under "ld.so PROGRAM", /proc/self/exe is the loader.
std::filesystem::path program_folder() {
  for (const Mapping& mapping : mapped_files()) {
    if (mapping.holds(reinterpret_cast<std::uintptr_t>(&program_folder)))
      return mapping.file.parent_path();
  }
  std::error_code unreadable;
  return std::filesystem::read_symlink("/proc/self/exe", unreadable).parent_path();
}

std::vector<std::filesystem::path> programs_of_ancestors() {
  constexpr std::string_view key = "PPid:";
  constexpr std::size_t deepest = 64;
  std::vector<std::filesystem::path> programs;
  for (std::uint64_t id = getppid(); id != 0 && programs.size() < deepest;) {
    const std::filesystem::path process = "/proc/" + std::to_string(id);
    std::error_code unreadable;
    programs.push_back(std::filesystem::read_symlink(process / "exe", unreadable));
    id = 0;
    for (const std::string_view line : read_lines(process / "status")) {
      if (line.starts_with(key)) id = to_number(trim(line.substr(key.size()))).value_or(0);
    }
  }
  return programs;
}

std::string own_host_name() {
  std::array<char, 256> name{};
  if (gethostname(name.data(), name.size() - 1) != 0) return "unknown";
  const std::string_view full = name.data();
  const bool is_address = full.find_first_not_of("0123456789.") == std::string_view::npos;
  return std::string{is_address ? full : full.substr(0, full.find('.'))};
}

std::optional<std::string> boot_id() {
  return read_first_line("/proc/sys/kernel/random/boot_id");
}

std::optional<double> read_leading_number(const std::filesystem::path& file) {
  const double number = std::strtod(read_first_line(file).value_or("").c_str(), nullptr);
  return number > 0 ? std::optional{number} : std::nullopt;
}

}  // namespace pairqual
