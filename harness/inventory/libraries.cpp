#include <sha2.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "harness/inventory/sources.hpp"
#include "harness/system/module.hpp"
#include "harness/system/proc_files.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual {
namespace {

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

std::map<std::string, std::string> library_versions(std::span<const std::uint64_t> addresses) {
  std::map<std::string, std::string> versions{{"rdma_core", unknown_fact}};
  const Module verbs{"verbs"};  // a user's program depends on it too
  std::set<std::filesystem::path> files;
  for (const Mapping& mapping : mapped_libraries()) {
    const std::string name = library_name(mapping.file);
    const auto inside = [&](std::uint64_t at) { return mapping.holds(at); };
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
