// One archive of a run, for a vendor. Unpacked, it is a run directory again.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "reports/explain/fault_selection.hpp"

namespace pairqual {

struct Bundle {
  std::string name;                          // of its top folder: pairqual-ID
  std::string archive;                       // the bytes of a .tar.gz
  std::vector<std::string> left_out;         // each a file's name, and why
  std::map<std::string, std::string> hosts;  // the aliases, which the archive does not explain
};

// Holds the run's own files, and reports made again. The run directory is only read. Throws
// InputError if it is unreadable, and EnvironmentError if there is no room to work in.
Bundle make_bundle(const std::filesystem::path& run_directory, bool anonymize);

// The runs of a history that tested either device of the pair, each whole, and reports on all of
// them. Unpacked, it is a history again.
Bundle make_history_bundle(const std::string& folder, const FaultSelection& pair, bool anonymize);

// The folder's regular files, below a top folder called `name`. It names no owner. Throws
// EnvironmentError.
std::string archive_of(const std::filesystem::path& folder, const std::string& name);

}  // namespace pairqual
