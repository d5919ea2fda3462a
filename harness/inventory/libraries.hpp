// The verbs libraries that this process has really loaded, whatever the package database says.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace pairqual {

// "sha256:" and the first 16 digits that sha256sum prints. Nothing if the file cannot be read.
std::optional<std::string> file_digest(const std::filesystem::path& file);

// `rdma_core`, and the digests of libibverbs and librdmacm. With `providers`, also those of the
// libraries that serve this host's devices. Opens no device.
std::map<std::string, std::string> verbs_library_versions(bool providers);

}  // namespace pairqual
