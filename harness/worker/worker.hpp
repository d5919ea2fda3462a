// A worker process: the only kind that touches a device.
#pragma once

#include "harness/protocol/worker_messages.hpp"
#include "harness/worker/kept_memory.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {

// Where a worker finds what its supervisor hands it.
inline constexpr int worker_socket_descriptor = 3;
inline constexpr int worker_ledger_descriptor = 4;

// Serves orders until one ends badly or the device is closed.
void serve_as_worker();

// What one end of an attempt works with.
struct Equipment {
  Transport* device = nullptr;
  Memory* memory = &host_memory();  // for its buffers, unless it has its own
  Transport* beside = nullptr;      // only for a case that mixes backends
};

// One end of one attempt, from opening the port to its last report.
// Gives whether the worker is fit for another attempt: nothing went wrong, at either end.
bool run_attempt(const Assignment& assignment, const Equipment& equipment, Ledger& ledger,
                 SupervisorLink& link, KeptMemory& kept);

// Releases what the worker has kept, and then closes its device.
Result<> close_device(Transport& device, Ledger& ledger, KeptMemory& kept);

}  // namespace pairqual
