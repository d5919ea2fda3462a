// A queue: an endpoint of its own with one peer, so no connection outlives its attempt.
#pragma once

#include <deque>

#include "harness/transport/libfabric/fabric_domain.hpp"

namespace pairqual {

class FabricQueue;

// It belongs to a domain, so it is opened only with its queue.
struct FabricCompletions {
  std::uint32_t entries = 0;
  fid_cq* cq = nullptr;
  FabricQueue* queue = nullptr;
};

class FabricQueue {
 public:
  FabricQueue(FabricDomain& domain, FabricCompletions& completions, const QueueShape& shape);

  // After a failure, nothing of it is open but the completion queue.
  Result<Queue> open(std::uint32_t number);
  Result<> close();
  Result<> connect(const Endpoint& peer);
  [[nodiscard]] std::vector<DeviceRecord> view() const;

  Result<Posted> post(const Request& request);
  Result<std::size_t> poll(std::span<Completion> into);

 private:
  // What the provider holds for one request.
  struct Slot {
    fi_context2 context{};
    std::uint64_t id = 0;  // 0 while it is free
    bool receives = false;
  };
  struct Operands {
    std::uint64_t value = 0;
    std::uint64_t compare = 0;
  };
  struct BoundRegion {
    std::uint64_t id = 0;
    fid_mr* mr = nullptr;
  };
  struct AwaitedImmediate {
    std::uint64_t id = 0;
    std::uint32_t value = 0;
    std::uint32_t bytes = 0;
  };

  Result<> open_endpoint();
  Result<> register_for_endpoint();
  Result<> close_regions();
  Result<std::string> token();

  [[nodiscard]] bool emulates(Opcode opcode) const;
  [[nodiscard]] void* descriptor_of(std::uint64_t local_key) const;
  ssize_t post_transfer(const Request& request, std::uint64_t key, Slot& slot);
  ssize_t post_atomic(const Request& request, std::uint64_t key, Slot& slot);
  Slot* slot_at(void* context);
  std::uint64_t free_slot(Slot& slot);
  Completion completion_of(const fi_cq_data_entry& entry);
  Result<std::size_t> take_error(Completion& into);

  FabricDomain& domain_;
  FabricCompletions& completions_;
  fid_av* addresses_ = nullptr;
  fid_ep* endpoint_ = nullptr;
  std::string name_;       // in the provider's format
  std::string peer_name_;  // likewise
  fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
  bool emulates_writes_ = false;
  bool emulates_reads_ = false;

  std::vector<BoundRegion> bound_;
  std::map<std::uint64_t, std::uint64_t> peers_keys_;  // by its regions' ids, if it binds them

  std::vector<Slot> slots_;
  std::vector<Slot*> free_;
  std::vector<Operands> operands_;  // one for each slot
  fid_mr* operands_mr_ = nullptr;
  // A write's immediate uses up no receive here, so those that wait for one are only noted.
  std::deque<AwaitedImmediate> awaited_;
  std::optional<DeviceRecord> first_error_;  // in the provider's words
};

}  // namespace pairqual
