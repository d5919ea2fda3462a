#pragma once

#include "harness/protocol/worker_messages.hpp"

namespace pairqual {

// One fault's evidence file, from whatever each end has reported so far.
Evidence assemble_evidence(const Fault& first, const PerEnd<std::optional<EndReport>>& reports,
                           const Case& workload, const Attempt& attempt);

}  // namespace pairqual
