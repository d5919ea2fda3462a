// Whether two ports can run a case.
#pragma once

#include "cases/case.hpp"
#include "harness/transport/port.hpp"

namespace pairqual {

// What keeps them from it, if anything does. `beside`: they are of the second backend, and have
// only its domains to run.
std::optional<std::string> unmet_need(const Case& workload, const Limits& limits,
                                      bool beside = false);

}  // namespace pairqual
