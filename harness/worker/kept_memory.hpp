// Large memory that a worker keeps, mapped and registered, from one attempt to the next. On a fast
// card, making it again takes many times as long as sending it.
//
// Only an attempt that passed leaves any, once both ends have destroyed their queue pairs, so the
// key that the last peer knows leads nowhere: a key works only through a connected queue pair of
// its protection domain. Every attempt fills its buffers and guards anew, so what they held is no
// help.
#pragma once

#include <cstdint>
#include <optional>

#include "cases/case.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

// A protection domain with its one memory region.
struct RegisteredMemory {
  Handle pd;
  Block block;
  Region region;
  Ordering ordering = Ordering::strict;
};

using KeptMemory = std::optional<RegisteredMemory>;

// The most that a case may need for itself while memory that it does not use stays kept.
inline constexpr std::uint64_t max_bytes_beside_kept_memory = 32_MiB;

// Whether the case may run in kept memory, and leave its own to be kept. Small cases do not, so
// that every pair still tries a new protection domain and a new key.
bool can_use_kept_memory(const Case& workload, End end);
// Whether memory that the case does not use may stay kept while it runs.
bool can_run_beside_kept_memory(const Case& workload, End end);

// In bytes; nothing for no limit.
struct MemoryLimits {
  std::optional<std::uint64_t> pinned;
  std::optional<std::uint64_t> address_space;

  static MemoryLimits of_this_process();

  // Whether keeping a region that has just been registered cannot push a later case over a limit.
  [[nodiscard]] bool allow_keeping(std::uint64_t bytes) const;
};

}  // namespace pairqual
