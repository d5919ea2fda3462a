// How long an attempt waits, given how long its devices take to retry and to give up.
#pragma once

#include "harness/runners/runner_options.hpp"
#include "matrix/providers/providers.hpp"

namespace pairqual {

struct DeviceTimeouts {
  Seconds stall{};       // long enough that one lost packet is not a stall
  Seconds error_wait{};  // after a stall, for the device's own error
};

DeviceTimeouts timeouts_for(const PerEnd<const Provider*>& providers, const LinkSettings& link,
                            const CaseOptions& options);

}  // namespace pairqual
