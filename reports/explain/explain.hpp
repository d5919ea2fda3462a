// The text of `pairqual explain`: one fault of a run in full, and a list of the others.
#pragma once

#include <string>

#include "matrix/records/summary.hpp"
#include "reports/explain/fault_selection.hpp"
#include "reports/explain/story.hpp"
#include "reports/text/terminal.hpp"

namespace pairqual {

// Throws InputError, with the valid values, for a device, case or attempt that the run lacks.
std::string explain(const StoredRun& run, const FaultSelection& selection,
                    const RenderOptions& options = {});

// The same for the latest run of a history that has such a fault, with the story of its pair.
std::string explain(std::span<const StoredRun> runs, const Summary& summary,
                    const FaultSelection& selection, const RenderOptions& options);

std::string story_text(const FaultStory& story, std::size_t width);

// A failure, or an error of the environment.
bool is_fault(const Attempt& attempt);

// Whether `attempt` is a better first fault than `other`: a failure before an environment error,
// and then the one that ended first.
bool faulted_before(const Attempt& attempt, const Attempt& other);

}  // namespace pairqual
