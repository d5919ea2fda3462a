// The verbs libraries that this process has really loaded, whatever the package database says.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

namespace pairqual {

// "sha256:" and the first 16 digits that sha256sum prints. Nothing if the file cannot be read.
std::optional<std::string> file_digest(const std::filesystem::path& file);

// `rdma_core`, and the digests of libibverbs, librdmacm and the libraries that hold `addresses`.
std::map<std::string, std::string> library_versions(std::span<const std::uint64_t> addresses);

}  // namespace pairqual
