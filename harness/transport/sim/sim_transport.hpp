// A device made of software, for machines with no RDMA. It copies real bytes between the workers of
// one machine, and checks keys, domains and bounds as a card does.
#pragma once

#include <list>
#include <memory>

#include "harness/transport/backend.hpp"
#include "harness/transport/sim/sim_queue.hpp"

namespace pairqual {

extern const Backend sim_backend;

class SimTransport final : public Transport {
 public:
  Result<PortOffer> open() override;
  Result<> close() override { return {}; }
  Result<DeviceInventory> describe() override;

  Result<> pair_with(const Pairing& pairing) override;

  Result<Handle> create_domain() override;
  Result<Region> register_memory(Handle domain, const Block& block, Ordering ordering) override;
  Result<Handle> create_completion_queue(std::uint32_t entries) override;
  Result<Queue> create_queue(const QueueShape& shape) override;
  Result<> release(Handle resource) override;

  Result<bool> connect(Handle queue, const Endpoint& peer) override;
  Result<> stop(Handle queue) override;

  Result<Posted> post(Handle queue, const Request& request) override;
  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override;
  [[nodiscard]] bool has_work() const override;

  Result<QueueState> query(Handle queue) override;
  std::vector<DeviceRecord> device_view(Handle /*queue*/) override { return {}; }
  Result<std::vector<AsyncEvent>> take_events() override { return std::vector<AsyncEvent>{}; }
  Counts read_counters() override { return {}; }
  Result<Counts> count_resources() override;

 private:
  // A protection domain or a completion queue: all that it holds is who uses it.
  struct Parent {
    std::vector<SimQueue*> queues;
    std::size_t regions = 0;
  };

  // The next key or queue number whose slot is free.
  template <class Entry>
  std::optional<std::uint32_t> next_number(const std::array<Entry, sim_slots>& table,
                                           std::uint32_t Entry::*number);

  std::unique_ptr<SimTables> tables_ = std::make_unique<SimTables>();
  std::list<Parent> domains_;
  std::list<Parent> completion_queues_;
  std::list<SimQueue> queues_;
  std::uint32_t last_number_ = 0;
  std::string peer_address_;
};

}  // namespace pairqual
