// PUT and GET as copies between a card's own memory and another process's, which the runtime's IPC
// has mapped. There are no keys, so nothing refuses a request.
#pragma once

#include <list>

#include "base/units.hpp"
#include "harness/transport/cards/copy_stream.hpp"

namespace pairqual {

inline constexpr Limits copy_limits{.message_bytes = 1_GiB,
                                    .read_depth = CopyStream::deepest,
                                    .queue_depth = CopyStream::deepest,
                                    .segments = 1,
                                    .read_segments = 1,
                                    .messages = false,
                                    .immediates = false,
                                    .inline_data = false,
                                    .lists_resources = false,
                                    .reports_refusals = false,
                                    .flushes = false,
                                    .may_keep_regions = false,
                                    .needs_flushing_read = false,
                                    .needs_import_released = true};

class CardTransport final : public Transport {
 public:
  CardTransport(MemoryKind kind, const std::string& number) : card_{kind, number} {}

  Result<> start() override { return card_.start(); }
  Result<PortOffer> open() override;
  Result<> close() override { return card_.stop(); }
  Result<DeviceInventory> describe() override;
  Memory* own_memory() override { return &card_; }
  Result<> pair_with(const Pairing& pairing) override;

  Result<Handle> create_domain() override;
  Result<Region> register_memory(Handle domain, const Block& block, Ordering ordering) override;
  Result<ImportedRegion> import_region(Handle domain, const RemoteRegion& region) override;
  Result<Handle> create_completion_queue(std::uint32_t entries) override;
  Result<Queue> create_queue(const QueueShape& shape) override;
  Result<> release(Handle resource) override;

  Result<bool> connect(Handle queue, const Endpoint& peer) override;
  Result<> stop(Handle queue) override;
  Result<Posted> post(Handle queue, const Request& request) override;
  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override;
  [[nodiscard]] bool has_work() const override { return false; }

  Result<QueueState> query(Handle queue) override;
  std::vector<DeviceRecord> device_view(Handle queue) override;
  Result<std::vector<AsyncEvent>> take_events() override { return std::vector<AsyncEvent>{}; }
  Counts read_counters() override { return {}; }
  Result<Counts> count_resources() override;

 private:
  // A domain or a completion queue. A runtime has neither.
  struct Group {
    std::vector<CopyStream*> streams;
  };

  [[nodiscard]] std::vector<std::string> peers_with_access() const;
  Result<> reach(const std::string& number);

  CardMemory card_;
  std::optional<std::vector<std::string>> reaches_;
  std::int32_t importer_ = 0;  // the peer's process
  std::uint32_t streams_made_ = 0;
  std::list<Group> groups_;
  std::list<SharedMemory> shared_;
  std::list<CopyStream> streams_;
};

}  // namespace pairqual
