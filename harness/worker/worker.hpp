// A worker process: the only kind that touches a device.
#pragma once

namespace pairqual {

// Where a worker finds what its supervisor hands it.
inline constexpr int worker_socket_descriptor = 3;
inline constexpr int worker_ledger_descriptor = 4;

// Serves orders until one ends badly or the device is closed.
void serve_as_worker();

}  // namespace pairqual
