// What /proc says about this process and this boot.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pairqual {

struct Mapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::filesystem::path file;

  [[nodiscard]] bool holds(std::uint64_t address) const {
    return address >= begin && address < end;
  }
};

// The shared libraries in memory, each once for each of its parts.
std::vector<Mapping> mapped_libraries();

// Where the program's file really is, however it was started.
std::filesystem::path program_folder();

// The programs of this process's parent, of that one's parent, and so on, as far as they can be
// read.
std::vector<std::filesystem::path> programs_of_ancestors();

std::optional<std::string> boot_id();
// Without its domain.
std::string own_host_name();

// The number that a value such as "16.0 GT/s PCIe" starts with, if it is above 0.
std::optional<double> read_leading_number(const std::filesystem::path& file);

}  // namespace pairqual
