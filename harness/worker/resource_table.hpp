// Owns an attempt's device resources and memory, and keeps their books in the ledger.
//
// Nothing is released by a destructor, where a failure would be lost. A resource leaves the books
// only when its release is confirmed, and is not tried until all that may refer to it has left. A
// release is never tried twice. What stays is held until the process ends, and a worker that holds
// anything after an attempt, other than its kept memory, is replaced.
#pragma once

#include "harness/worker/kept_memory.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {

class ResourceTable {
 public:
  struct QueuePair {
    Queue queue;
    Handle completions;  // its own, and destroyed with it
  };

  ResourceTable(Transport& transport, Ledger& ledger) : transport_{transport}, ledger_{ledger} {}

  Result<Handle> create_domain(DomainIndex domain);
  // These two set their parts of `made`.
  Result<> allocate(DomainIndex domain, std::uint64_t bytes, RegisteredMemory& made);
  Result<> register_memory(DomainIndex domain, RegisteredMemory& made);
  // Takes what an earlier attempt kept onto these books.
  void adopt(DomainIndex domain, const RegisteredMemory& kept);
  // Creates the completion queue too; `shape.completions` is ignored.
  Result<QueuePair> create_queue(DomainIndex domain, QueueShape shape);

  // Releases all that it safely can of a domain, however little of it exists. Gives the first
  // error. It stops after the kind `last`, and leaves the kinds that come later.
  Result<> release(DomainIndex domain, ResourceKind last = ResourceKind::memory);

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
