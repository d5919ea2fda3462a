// Runs the initiator's end of a bandwidth case, with the real engine and ledger, over a transport
// that does nothing. Prints the nanoseconds for each request, and the allocations made meanwhile.
//
//   bench_requests QUEUES DEPTH
#include <fmt/format.h>

#include <bit>
#include <cstdlib>
#include <deque>

#include "cases/builder.hpp"
#include "harness/transport/forwarding.hpp"
#include "harness/transport/sim/sim_transport.hpp"
#include "harness/worker/worker.hpp"

namespace {
std::uint64_t allocations = 0;
}

// Not inlined, or the compiler takes the pairing of new with free() for a mistake.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  void* const memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc{};
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace pairqual {
namespace {

// Every request has completed by the next poll. Setting up is left to the transport inside.
class InstantTransport final : public ForwardingTransport {
 public:
  using ForwardingTransport::ForwardingTransport;

  // From the first poll, by when the step has been set up and announced, to the last.
  std::uint64_t completed = 0;
  std::uint64_t allocations_at_first = 0;
  std::uint64_t allocations_at_last = 0;

  Result<Handle> create_completion_queue(std::uint32_t entries) override {
    Ring& ring = rings_.emplace_back();
    ring.ids.resize(std::bit_ceil(entries));
    return Handle{ResourceKind::cq, &ring};
  }
  Result<Queue> create_queue(const QueueShape& shape) override {
    return Queue{{ResourceKind::qp, shape.completions.object}, {.number = 1}};
  }
  Result<bool> connect(Handle /*queue*/, const Endpoint& /*peer*/) override { return true; }
  Result<> release(Handle resource) override {
    return resource.kind <= ResourceKind::cq ? Result<>{} : ForwardingTransport::release(resource);
  }

  Result<Posted> post(Handle queue, const Request& request) override {
    Ring& ring = *static_cast<Ring*>(queue.object);
    ring.at(ring.posted++) = request.id;
    return Posted::accepted;
  }
  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    Ring& ring = *static_cast<Ring*>(completions.object);
    const std::size_t count = std::min(into.size(), ring.posted - ring.polled);
    for (Completion& completion : into.first(count)) {
      new (&completion) Completion{.id = ring.at(ring.polled++)};
    }
    if (completed == 0) allocations_at_first = allocations;
    if (count > 0) allocations_at_last = allocations;
    completed += count;
    return count;
  }

 private:
  struct Ring {
    std::vector<std::uint64_t> ids;
    std::size_t posted = 0;
    std::size_t polled = 0;

    std::uint64_t& at(std::size_t number) { return ids[number & (ids.size() - 1)]; }
  };
  std::deque<Ring> rings_;
};

// The other end: it offers the same port, and finishes each step as soon as this one has.
class Mirror final : public SupervisorLink {
 public:
  std::optional<double> gbps;

  void send(const Reply& reply) override {
    if (const auto* const mail = std::get_if<PeerMail>(&reply)) return mail_.push_back(*mail);
    const auto& report = std::get<EndReport>(reply);
    if (report.halted) throw std::runtime_error{"the attempt failed"};
    gbps = report.measured.gbps;
  }
  std::optional<Order> receive(Seconds /*timeout*/) override {
    if (mail_.empty()) return std::nullopt;
    Order order = std::move(mail_.front());
    mail_.pop_front();
    return order;
  }

 private:
  std::deque<PeerMail> mail_;
};

void measure(std::uint32_t queues, std::uint32_t depth) {
  constexpr std::uint64_t request_bytes = 4_KiB;
  CaseBuilder c{"requests", Level::by_name, ""};
  c.open({.queues = queues, .depth = depth});
  c.put({.bytes = request_bytes * queues * depth,
         .posting = {.chunk = request_bytes,
                     .queues = queues,
                     .measure = Measure::bandwidth,
                     .repeat_for = Seconds{0.3}}});
  SimTransport device;
  InstantTransport transport{device};
  Mirror peer;
  KeptMemory kept;
  run_attempt({.serial = 1, .workload = c.build()}, {&transport}, SharedLedger::create().get(),
              peer, kept);
  // Gigabits in a second are bits in a nanosecond.
  fmt::print("{} {}\n", 8 * request_bytes / peer.gbps.value(),
             transport.allocations_at_last - transport.allocations_at_first);
}

}  // namespace
}  // namespace pairqual

int main(int count, char** arguments) {
  if (count != 3) {
    fmt::print(stderr, "usage: bench_requests QUEUES DEPTH\n");
    return 2;
  }
  pairqual::measure(std::stoi(arguments[1]), std::stoi(arguments[2]));
}
