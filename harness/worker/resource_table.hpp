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

  explicit ResourceTable(Ledger& ledger) : ledger_{ledger} {}

  Result<Handle> create_domain(DomainIndex domain, Transport& transport);
  Result<Block> allocate(DomainIndex domain, Memory& memory, std::uint64_t bytes);
  // Sets the region of `made`, whose other parts are on these books.
  Result<> register_memory(DomainIndex domain, Transport& transport, RegisteredMemory& made);
  // Takes what an earlier attempt kept onto these books.
  void adopt(DomainIndex domain, Transport& transport, const RegisteredMemory& kept);
  // Creates the completion queue too; `shape.completions` is ignored.
  Result<QueuePair> create_queue(DomainIndex domain, Transport& transport, QueueShape shape);
  Result<ImportedRegion> import_region(DomainIndex domain, Transport& transport, Handle pd,
                                       const RemoteRegion& region);

  // Whether any of that kind is not known to be released.
  [[nodiscard]] bool holds(DomainIndex domain, ResourceKind kind) const;

  // Releases all that it safely can of a domain, however little of it exists. Gives the first
  // error. It stops after the kind `last`, and leaves the kinds that come later.
  Result<> release(DomainIndex domain, ResourceKind last = ResourceKind::memory);

 private:
  using Place = std::size_t;

  struct Entry {
    Transport* transport = nullptr;
    Handle handle;
    Block block;                 // of memory, or of its region
    std::vector<Place> parents;  // what it may refer to
    std::size_t children = 0;    // that are not released
  };

  Place record(DomainIndex domain, Entry entry);
  void add_parent(Place child, Place parent);
  // Those of the domain that are held.
  [[nodiscard]] std::vector<Place> places_of(DomainIndex domain,
                                             std::initializer_list<ResourceKind> kinds) const;
  Result<> release_entry(Place place);

  Ledger& ledger_;
  std::vector<Entry> entries_;  // parallel to the ledger's resources
};

}  // namespace pairqual
