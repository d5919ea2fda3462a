#include "harness/worker/kept_memory.hpp"

#include <sys/resource.h>

namespace pairqual {
namespace {

constexpr std::uint64_t least_kept_bytes = 8_MiB;
// A device's rings are pinned too. This is 2 KiB for each request that a case may have outstanding.
constexpr std::uint64_t max_ring_bytes = max_request_slots * 2_KiB;

std::optional<std::uint64_t> limit_on(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return 0;
  return limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional{limit.rlim_cur};
}

}  // namespace

bool can_use_kept_memory(const Case& workload, End end) {
  return workload.domains.size() == 1 && !workload.counts_leaks &&
         memory_needed(workload, end) >= least_kept_bytes;
}

bool can_run_beside_kept_memory(const Case& workload, End end) {
  return !workload.counts_leaks && memory_needed(workload, end) <= max_bytes_beside_kept_memory;
}

MemoryLimits MemoryLimits::of_this_process() {
  return {.pinned = limit_on(RLIMIT_MEMLOCK), .address_space = limit_on(RLIMIT_AS)};
}

bool MemoryLimits::allow_keeping(std::uint64_t bytes) const {
  // A limit that the region itself exceeded does not apply: CAP_IPC_LOCK, or a simulated device.
  return !address_space && (!pinned || *pinned < bytes ||
                            *pinned - bytes >= max_bytes_beside_kept_memory + max_ring_bytes);
}

}  // namespace pairqual
