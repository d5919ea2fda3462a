// One end of one attempt, from opening the port to its last report.
#pragma once

#include "harness/protocol/worker_messages.hpp"
#include "harness/worker/kept_memory.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {

// Gives whether the worker is fit for another attempt: nothing went wrong, at either end.
bool run_attempt(const Assignment& assignment, Transport& device, Ledger& ledger,
                 SupervisorLink& link, KeptMemory& kept);

// Releases what the worker has kept, and then closes its device.
Result<> close_device(Transport& device, Ledger& ledger, KeptMemory& kept);

// What keeps two ports from running a case, if anything does.
std::optional<std::string> unmet_need(const Case& workload, const Limits& limits);

}  // namespace pairqual
