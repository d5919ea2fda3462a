// A transport that hands every call to another. Wrappers override the calls that they change.
#pragma once

#include "harness/transport/transport.hpp"

namespace pairqual {

class ForwardingTransport : public Transport {
 public:
  explicit ForwardingTransport(Transport& inner) : inner_{inner} {}

  Result<> start() override { return inner_.start(); }
  Result<PortOffer> open() override { return inner_.open(); }
  Result<> close() override { return inner_.close(); }
  Result<DeviceInventory> describe() override { return inner_.describe(); }
  Memory* own_memory() override { return inner_.own_memory(); }
  Result<> pair_with(const Pairing& pairing) override { return inner_.pair_with(pairing); }
  Result<Handle> create_domain() override { return inner_.create_domain(); }
  Result<Region> register_memory(Handle domain, const Block& block, Ordering ordering) override {
    return inner_.register_memory(domain, block, ordering);
  }
  Result<ImportedRegion> import_region(Handle domain, const RemoteRegion& region) override {
    return inner_.import_region(domain, region);
  }
  Result<Handle> create_completion_queue(std::uint32_t entries) override {
    return inner_.create_completion_queue(entries);
  }
  Result<Queue> create_queue(const QueueShape& shape) override {
    return inner_.create_queue(shape);
  }
  Result<> release(Handle resource) override { return inner_.release(resource); }
  Result<bool> connect(Handle queue, const Endpoint& peer) override {
    return inner_.connect(queue, peer);
  }
  Result<> stop(Handle queue) override { return inner_.stop(queue); }
  Result<Posted> post(Handle queue, const Request& request) override {
    return inner_.post(queue, request);
  }
  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    return inner_.poll(completions, into);
  }
  [[nodiscard]] bool has_work() const override { return inner_.has_work(); }
  Result<QueueState> query(Handle queue) override { return inner_.query(queue); }
  std::vector<DeviceRecord> device_view(Handle queue) override { return inner_.device_view(queue); }
  Result<std::vector<AsyncEvent>> take_events() override { return inner_.take_events(); }
  Counts read_counters() override { return inner_.read_counters(); }
  Result<Counts> count_resources() override { return inner_.count_resources(); }

 private:
  Transport& inner_;
};

}  // namespace pairqual
