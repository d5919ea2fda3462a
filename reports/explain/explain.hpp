// The text of `pairqual explain`: one fault of a run in full, and a list of the others.
#pragma once

#include <string>

#include "reports/explain/story.hpp"
#include "reports/text/terminal.hpp"

namespace pairqual {

// Empty fields match any attempt. A device is a full name, a name without its host, or a bare
// trailing number.
struct FaultSelection {
  std::string from;
  std::string to;
  std::string case_name;
  std::string attempt;
};

// Throws InputError, with the valid values, for a device, case or attempt that the run lacks.
std::string explain(const StoredRun& run, const FaultSelection& selection,
                    const RenderOptions& options = {});

std::string story_text(const FaultStory& story, std::size_t width);

// A failure, or an error of the environment.
bool is_fault(const Attempt& attempt);

// Whether `attempt` is a better first fault than `other`: a failure before an environment error,
// and then the one that ended first.
bool faulted_before(const Attempt& attempt, const Attempt& other);

}  // namespace pairqual
