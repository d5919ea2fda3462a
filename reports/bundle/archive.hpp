// A .tar.gz of a folder.
#pragma once

#include <filesystem>
#include <string>

namespace pairqual {

// The folder's regular files, below a top folder called `name`. It names no owner. Throws
// EnvironmentError.
std::string archive_of(const std::filesystem::path& folder, const std::string& name);

}  // namespace pairqual
