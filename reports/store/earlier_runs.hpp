// Runs that --since leaves out whole. Telling so costs far less than reading their attempts.
#pragma once

#include <filesystem>
#include <optional>

#include "matrix/history/selection.hpp"

namespace pairqual {

// The run with no attempts, and with only what still counts in a history that leaves it out: its
// kind, its labels, and the names and GUIDs of its devices. Nothing unless it is certain that the
// history would be the same with the whole run, provided that no other run has the same id.
std::optional<StoredRun> read_if_earlier(const std::filesystem::path& path,
                                         const HistoryFilter& filter);

}  // namespace pairqual
