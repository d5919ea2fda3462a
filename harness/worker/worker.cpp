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
    auto line = channel_.receive();
    if (!line && timeout > 0s) {
      pollfd events = channel_.wanted_events();
      wait_for_events({&events, 1}, timeout);
      line = channel_.receive();
    }
    if (line) return decode_order(*line);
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

}  // namespace

void serve_as_worker() {
  const SharedLedger shared{FileDescriptor{worker_ledger_descriptor}};
  Ledger& ledger = shared.get();
  SocketLink link;
  std::unique_ptr<Transport> device;
  KeptMemory kept;
  leave_the_ranks_core();
  while (true) {
    ledger.enter(Call::wait);
    const std::optional<Order> order = link.receive(1s);
    if (!order) continue;
    if (const auto* const spec = std::get_if<PortSpec>(&*order)) {
      move_to_node(spec->numa_node);
      device = make_transport(*spec);
    } else if (const auto* const assignment = std::get_if<Assignment>(&*order)) {
      if (!run_attempt(*assignment, *device, ledger, link, kept)) return;
    } else if (const auto* const task = std::get_if<DeviceOrder>(&*order)) {
      if (*task == DeviceOrder::close) {
        const Result<> closed = close_device(*device, ledger, kept);
        return link.send(
            DeviceReply{.error = closed.ok() ? std::nullopt : std::optional{closed.error()}});
      }
      ledger.enter(Call::open_device);
      const DeviceReply reply = describe_device(*device);
      move_to_node(reply.inventory.numa_node);
      link.send(reply);
    }
  }
}

}  // namespace pairqual
