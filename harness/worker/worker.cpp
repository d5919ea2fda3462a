#include "harness/worker/worker.hpp"

#include <numa.h>

#include "base/errors.hpp"
#include "harness/backends/backends.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/launcher.hpp"
#include "harness/worker/description.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;

class SocketLink final : public SupervisorLink {
 public:
  void send(const Reply& reply) override { channel_.send_all(encode(reply)); }

  std::optional<Order> receive(Seconds timeout) override {
    auto message = timeout > 0s ? channel_.take_buffered() : channel_.receive();
    if (!message && timeout > 0s) {
      pollfd events = channel_.wanted_events();
      wait_for_events({&events, 1}, timeout);
      message = channel_.receive();
    }
    if (message) return decode_order(*message);
    if (channel_.closed()) throw EnvironmentError("a worker's supervisor has ended");
    return std::nullopt;
  }

 private:
  Channel channel_{FileDescriptor{worker_socket_descriptor}};
};

// Preferred and not bound, so that a full or forbidden node slows a case down and does not fail it.
void move_to_node(std::optional<std::uint32_t> node) {
  if (!node || numa_available() < 0) return;
  numa_run_on_node(static_cast<int>(*node));
  numa_set_preferred(static_cast<int>(*node));
}

// What a worker keeps from one order to the next. Each part is made when it is first needed.
class Workplace {
 public:
  Workplace(PortSpec spec, Ledger& ledger)
      : spec_{std::move(spec)}, ledger_{ledger}, device_{make_transport(spec_)} {}

  bool run(const Assignment& assignment, SupervisorLink& link) {
    Equipment equipment{device_.get()};
    if (const MemoryKind kind = assignment.link.memory; kind != MemoryKind::host) {
      std::unique_ptr<Memory>& memory = memories_[{kind, assignment.gpu}];
      spec_.gpu = assignment.gpu;
      if (!memory) memory = make_memory(kind, spec_);
      equipment.memory = memory.get();
    }
    if (assignment.beside) {
      std::unique_ptr<Transport>& beside = besides_[encode(Order{*assignment.beside})];
      if (!beside) beside = make_transport(*assignment.beside);
      equipment.beside = beside.get();
    }
    return run_attempt(assignment, equipment, ledger_, link, kept_);
  }

  DeviceReply describe() {
    ledger_.enter(Call::start_runtime);
    if (const Result<> started = device_->start(); !started.ok()) return {.error = started.error()};
    ledger_.enter(Call::open_device);
    DeviceReply reply = describe_device(*device_);
    if (reply.error || spec_.memories.empty()) return reply;
    ledger_.enter(Call::start_runtime);
    if (const Result<> found = add_gpus(spec_, reply.inventory); !found.ok())
      reply.gpu_problem = found.error();
    return reply;
  }

  DeviceReply close() {
    Result<> closed = close_device(*device_, ledger_, kept_);
    for (const auto& entry : besides_) {
      if (closed.ok()) closed = entry.second->close();
    }
    return {.error = closed.ok() ? std::nullopt : std::optional{closed.error()}};
  }

 private:
  PortSpec spec_;
  Ledger& ledger_;
  std::unique_ptr<Transport> device_;
  std::map<std::pair<MemoryKind, std::string>, std::unique_ptr<Memory>> memories_;  // by card
  std::map<std::string, std::unique_ptr<Transport>> besides_;  // by their PortSpec
  KeptMemory kept_;
};

}  // namespace

void serve_as_worker() {
  const SharedLedger shared{FileDescriptor{worker_ledger_descriptor}};
  Ledger& ledger = shared.get();
  SocketLink link;
  std::optional<Workplace> workplace;
  leave_the_ranks_core();
  while (true) {
    ledger.enter(Call::wait);
    const std::optional<Order> order = link.receive(1s);
    if (!order) continue;
    if (const auto* const spec = std::get_if<PortSpec>(&*order)) {
      move_to_node(spec->numa_node);
      workplace.emplace(*spec, ledger);
    } else if (const auto* const assignment = std::get_if<Assignment>(&*order)) {
      if (!workplace->run(*assignment, link)) return;
    } else if (const auto* const task = std::get_if<DeviceOrder>(&*order)) {
      if (*task == DeviceOrder::close) return link.send(workplace->close());
      const DeviceReply reply = workplace->describe();
      move_to_node(reply.inventory.numa_node);
      link.send(reply);
    }
  }
}

}  // namespace pairqual
