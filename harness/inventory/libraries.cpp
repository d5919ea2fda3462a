#include "harness/inventory/libraries.hpp"

#include <infiniband/verbs.h>
#include <sha2.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "matrix/inventory.hpp"

namespace pairqual {
namespace {

struct Mapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::filesystem::path file;
};

std::vector<Mapping> mapped_libraries() {
  std::vector<Mapping> mappings;
  for (const std::string& line : split(try_read_file("/proc/self/maps").value_or(""), '\n')) {
    const std::size_t path = line.find('/');
    const std::vector<std::string> range = split(line.substr(0, line.find(' ')), '-');
    if (line.find(".so", path) == std::string::npos || range.size() != 2) continue;
    mappings.push_back({to_number(range[0], 16).value_or(0), to_number(range[1], 16).value_or(0),
                        line.substr(path)});
  }
  return mappings;
}

// libibverbs loads every installed provider, and no public call says which one took a device short
// of opening it. In rdma-core an ibv_device is followed by a pointer to its provider's table of
// operations. That layout is private, so the word is only ever compared with the memory map.
std::vector<std::uint64_t> provider_addresses() {
  int count = 0;
  const std::unique_ptr<ibv_device* [], void (*)(ibv_device**)> devices {
    ibv_get_device_list(&count), ibv_free_device_list
  };
  std::vector<std::uint64_t> addresses;
  for (int index = 0; devices && index < count; ++index) {
    std::uintptr_t operations = 0;
    std::memcpy(&operations, devices[index] + 1, sizeof operations);
    addresses.push_back(operations);
  }
  return addresses;
}

// libmlx5 for libmlx5.so.1.24.44.0, and librxe for librxe-rdmav34.so.
std::string library_name(const std::filesystem::path& file) {
  const std::string name = file.filename();
  return name.substr(0, std::min(name.find(".so"), name.find("-rdmav")));
}

}  // namespace

std::optional<std::string> file_digest(const std::filesystem::path& file) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  if (SHA256File(file.c_str(), digits.data()) == nullptr) return std::nullopt;
  return "sha256:" + std::string{digits.data(), 16};
}

std::map<std::string, std::string> verbs_library_versions(bool providers) {
  const auto addresses = providers ? provider_addresses() : std::vector<std::uint64_t>{};
  std::map<std::string, std::string> versions{{"rdma_core", unknown_fact}};
  std::set<std::filesystem::path> files;
  for (const Mapping& mapping : mapped_libraries()) {
    const std::string name = library_name(mapping.file);
    const auto inside = [&](std::uint64_t at) { return at >= mapping.begin && at < mapping.end; };
    if (name == "libibverbs" || name == "librdmacm" || std::ranges::any_of(addresses, inside)) {
      files.insert(mapping.file);
    }
    // The last two numbers of libibverbs.so.1.14.44.0 are rdma-core's release.
    const std::vector<std::string> parts = split(mapping.file.filename().string(), '.');
    if (name == "libibverbs" && parts.size() == 6)
      versions["rdma_core"] = parts[4] + "." + parts[5];
  }
  for (const std::filesystem::path& file : files) {
    versions[library_name(file)] = file_digest(file).value_or(unknown_fact);
  }
  return versions;
}

}  // namespace pairqual
