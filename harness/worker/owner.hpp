// Owns an attempt's device resources and memory, and keeps their books in the ledger.
//
// Nothing is released by a destructor, where a failure would be lost. A resource leaves the books
// only when its release is confirmed, and is not tried until all that may refer to it has left. A
// release is never tried twice. What stays is held until the process ends, and a worker that holds
// anything after an attempt is replaced.
#pragma once

#include "harness/worker/ledger.hpp"

namespace pairqual {

class Owner {
 public:
  struct QueuePair {
    Queue queue;
    Handle completions;  // its own, and destroyed with it
  };

  Owner(Transport& transport, Ledger& ledger) : transport_{transport}, ledger_{ledger} {}

  Result<std::span<std::byte>> allocate(DomainIndex domain, std::uint64_t bytes);
  Result<Handle> create_domain(DomainIndex domain);
  Result<Region> register_memory(DomainIndex domain, Handle pd, std::span<std::byte> memory);
  // Creates the completion queue too; `shape.completions` is ignored.
  Result<QueuePair> create_queue(DomainIndex domain, QueueShape shape);

  // Releases all that it safely can of a domain, however little of it exists. Gives the first
  // error.
  Result<> release(DomainIndex domain);

 private:
  struct Entry {
    Handle handle;
    std::uint64_t bytes = 0;
  };

  void record(DomainIndex domain, Handle handle, std::uint64_t bytes = 0);
  [[nodiscard]] bool still_referred_to(std::size_t index) const;
  Result<> release_entry(std::size_t index);

  Transport& transport_;
  Ledger& ledger_;
  std::vector<Entry> entries_;  // parallel to the ledger's resources
};

}  // namespace pairqual
