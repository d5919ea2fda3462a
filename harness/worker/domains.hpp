// One end's protection domains: their memory, their queues, and what it knows of the peer's.
#pragma once

#include "harness/worker/attempt_context.hpp"
#include "harness/worker/resource_table.hpp"

namespace pairqual {

// A byte's address and the key to reach it with: a local key for this end's, a remote one
// otherwise.
struct Location {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

// Failures are raised in the context, and give false.
class Domains {
 public:
  explicit Domains(AttemptContext& context);

  // Fills and registers the domain's memory, creates its queues, and tells the peer about them.
  bool create(StepIndex opening);
  void learn(DomainEndpoints peers);
  void learn(ImportReleased news);
  // Call again until it gives true; it needs the peer's endpoints first.
  bool connect(StepIndex opening);
  // Whether connect() is waiting for a handshake, which sends no message to wake the caller.
  [[nodiscard]] bool in_handshake() const;
  // A release step. It spares memory that is to be kept. Call again until it gives true: the peer
  // may have to release its import first.
  bool release(DomainIndex domain, std::optional<StepIndex> step);
  // After a fault: all that is left of every domain. A region stays while the peer may have it
  // imported. Gives false while the peer may yet release one, and can then be called again.
  bool release_all();
  // After a pass: leaves what was spared to the worker's next attempt.
  void hand_on_kept_memory();

  [[nodiscard]] bool exists(DomainIndex domain) const { return domains_[domain].usable; }
  // Queues are numbered through the attempt, as in the ledger.
  [[nodiscard]] std::uint32_t first_queue(DomainIndex domain) const {
    return domains_[domain].first_queue;
  }
  [[nodiscard]] const ResourceTable::QueuePair& queue(std::uint32_t index) const {
    return queues_[index];
  }
  // As in Region. Empty until a card's memory has been registered.
  [[nodiscard]] std::string_view memory_route() const;
  [[nodiscard]] Location locate(BufferIndex index) const;
  [[nodiscard]] Location scratch(DomainIndex domain) const;
  [[nodiscard]] Location peers_scratch(DomainIndex domain) const;
  // Only for this end's buffers, while their domain exists.
  [[nodiscard]] GuardedBuffer buffer(BufferIndex index) const;

 private:
  struct State {
    std::uint32_t first_queue = 0;
    RegisteredMemory registered;
    bool usable = false;  // its buffers are filled, and its release has not begun
    std::optional<DomainEndpoints> peers;
    std::optional<ImportedRegion> peers_region;
    std::optional<bool> lent;  // whether the peer may have this end's region imported
    bool lent_for_good = false;
    bool connecting = false;
    bool release_tried = false;
    bool to_be_kept = false;
  };

  bool prepare_memory(StepIndex opening);
  bool give_up_kept_memory(StepIndex opening);
  bool fill_buffers(StepIndex opening);
  bool release_queues(DomainIndex domain, std::optional<StepIndex> step);
  bool confirm(const Result<>& released, std::optional<StepIndex> step);
  [[nodiscard]] QueueShape shape_of(DomainIndex domain, Handle pd) const;

  AttemptContext& context_;
  ResourceTable resources_;
  std::vector<State> domains_;
  std::vector<std::uint64_t> offsets_;  // of each buffer, in its own end's region
  std::vector<ResourceTable::QueuePair> queues_;
};

}  // namespace pairqual
