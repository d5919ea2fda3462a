// The files that the command of `exec` names.
#pragma once

#include "harness/conductor/session.hpp"

namespace pairqual {

// The words of the command, of the server and of each step. Some may be empty.
std::vector<std::vector<std::string>> programs_of(const RunOptions& options);

PathFacts look_at_path(const std::string& path);

// The paths in the command and its server that exist on this host, as they were typed.
std::vector<std::string> existing_paths_in(const RunOptions& options);

// A shell or a launcher that does not find its program fails, and that would blame the devices.
// Throws InputError if a file of the stored command is gone, or may be another of the same name.
void require_command_files(const StoredRun& stored, const RunOptions& options);

}  // namespace pairqual
