// What every Transport promises. It runs on sim or, with PAIRQUAL_CONTRACT_DEVICES=rxe0,rxe1, on
// those two verbs devices, and fails if it cannot use them.
#include <gmock/gmock.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/memory/pattern.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
namespace status = completion_status;

constexpr std::uint32_t memory_bytes = 64_KiB;
constexpr std::uint32_t depth = 8;
constexpr PerEnd<std::uint32_t> first_psns{0x123456, 0xfffffe};  // the target's wraps

template <class T>
T must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

PortSpec port_for(End end) {
  const char* const list = std::getenv("PAIRQUAL_CONTRACT_DEVICES");
  if (list == nullptr) return {.backend = "sim"};
  const std::vector<std::string> devices = split(list, ',');
  if (devices.size() != 2) throw std::runtime_error("PAIRQUAL_CONTRACT_DEVICES needs two devices");
  const DeviceName name = DeviceName::parse(devices[static_cast<std::size_t>(end)]);
  return {.backend = "verbs", .device = name.device, .port = name.port};
}

// One end, with one of each resource.
struct Side {
  std::unique_ptr<Transport> transport;
  std::vector<std::byte> memory = std::vector<std::byte>(memory_bytes);
  Handle domain;
  Region region;
  Handle completions;
  Queue queue;
  std::vector<Handle> held;  // in the order of creation

  void create() {
    held.push_back(domain = must(transport->create_domain()));
    held.push_back(
        (region = must(transport->register_memory(domain, memory, Ordering::strict))).handle);
    held.push_back(completions = must(transport->create_completion_queue(2 * depth)));
    queue = must(transport->create_queue({domain, completions, depth, depth, 4, 32}));
    held.push_back(queue.handle);
  }
  void release_all() {
    for (; !held.empty(); held.pop_back()) must(transport->release(held.back()));
  }
  [[nodiscard]] std::uint64_t address(std::uint64_t offset = 0) const {
    return reinterpret_cast<std::uintptr_t>(memory.data()) + offset;
  }
  [[nodiscard]] std::uint64_t word(std::size_t offset) const {
    std::uint64_t value = 0;
    std::memcpy(&value, &memory[offset], sizeof value);
    return value;
  }
  void post(const Request& request) const { must(transport->post(queue.handle, request)); }
  void post_receive(std::uint64_t id, std::uint32_t length, std::uint64_t offset = 0) const {
    post({.id = id,
          .opcode = Opcode::receive,
          .length = length,
          .local_key = region.local_key,
          .local_address = address(offset)});
  }
  [[nodiscard]] std::string state() const { return must(transport->query(queue.handle)).state; }

  // Gives the completions by id, since no order is promised.
  [[nodiscard]] std::vector<Completion> await(std::size_t count, Seconds timeout = 20s) const {
    std::vector<Completion> all;
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (all.size() < count && std::chrono::steady_clock::now() < deadline) {
      std::array<Completion, 3> batch;
      const std::size_t polled = must(transport->poll(completions, batch));
      all.insert(all.end(), batch.begin(), batch.begin() + static_cast<std::ptrdiff_t>(polled));
      if (polled == 0 && !transport->has_work()) std::this_thread::sleep_for(1ms);
    }
    std::ranges::sort(all, {}, &Completion::id);
    return all;
  }
};

using Status = testing::Matcher<std::uint32_t>;

auto ended(std::uint64_t id, const Status& with = status::success) {
  return testing::AllOf(testing::Field("id", &Completion::id, id),
                        testing::Field("status", &Completion::status, with));
}

class TransportContract : public testing::Test {
 protected:
  void SetUp() override {
    PerEnd<PortOffer> offers;
    for (const End end : both_ends) {
      Side& side = sides[end];
      side.transport = make_transport(port_for(end));
      offers[end] = must(side.transport->open());
      ASSERT_TRUE(offers[end].active());
      Pattern{.seed = end == End::initiator ? 0x1111111111111111U : 0x8888888888888888U}.fill(
          side.memory);
      before[end] = side.memory;
      side.create();
      ASSERT_EQ(side.state(), "RESET");
    }
    agreed = must(agree(offers, {}));
    for (const End end : both_ends) {
      // A generous timeout: an emulated device that is merely slow must not give up.
      ASSERT_TRUE(
          must(sides[end].transport->connect(sides[end].queue.handle, {end,
                                                                       agreed,
                                                                       {.qp_timeout = 18},
                                                                       sides[other(end)].queue.qpn,
                                                                       first_psns[end],
                                                                       first_psns[other(end)]})));
    }
  }

  void TearDown() override {
    for (const End end : both_ends) {
      if (!sides[end].transport) continue;
      sides[end].release_all();
      must(sides[end].transport->close());
    }
  }

  [[nodiscard]] Request request(std::uint64_t id, Opcode opcode, std::uint32_t length,
                                std::uint64_t local = 0, std::uint64_t remote = 0) const {
    return {.id = id,
            .opcode = opcode,
            .length = length,
            .local_key = near.region.local_key,
            .remote_key = far.region.remote_key,
            .local_address = near.address(local),
            .remote_address = far.address(remote)};
  }

  // Whether the end's memory is as it was, but for these bytes of the other's.
  [[nodiscard]] bool received_only(End end, std::size_t at, std::size_t from,
                                   std::size_t bytes) const {
    std::vector<std::byte> expected = before[end];
    std::memcpy(&expected[at], &before[other(end)][from], bytes);
    return sides[end].memory == expected;
  }

  // Makes earlier writes visible to the target's CPU. It changes the initiator's last byte.
  void flush() const {
    near.post(request(99, Opcode::read, 1, memory_bytes - 1));
    EXPECT_THAT(near.await(1), ElementsAre(ended(99)));
  }

  void expect_refusal(const Request& refused, const Status& with) const {
    near.post(refused);
    EXPECT_THAT(near.await(1), ElementsAre(ended(refused.id, with)));
    for (const End end : both_ends) EXPECT_TRUE(sides[end].memory == before[end]);
  }

  PerEnd<Side> sides;
  Side& near = sides.initiator;
  Side& far = sides.target;
  PerEnd<std::vector<std::byte>> before;
  Agreement agreed;
};

TEST_F(TransportContract, OffersUsableLimitsAndDescribesItself) {
  EXPECT_THAT(agreed.limits.mtu_bytes, testing::AnyOf(256, 512, 1024, 2048, 4096));
  EXPECT_GE(agreed.limits.message_bytes, memory_bytes);
  EXPECT_GE(agreed.limits.read_depth, 1);
  EXPECT_GE(agreed.limits.queue_depth, depth);
  EXPECT_NE(must(near.transport->describe()).link_layer, unknown_fact);
  EXPECT_TRUE(must(near.transport->open()).active()) << "it can be asked again";
  EXPECT_THAT(must(near.transport->take_events()), IsEmpty());
}

TEST_F(TransportContract, WritesExactlyItsBytesAndCompletesOnce) {
  near.post(request(1, Opcode::write, 10001, 3, 4095));
  EXPECT_THAT(near.await(1), ElementsAre(ended(1)));
  flush();
  EXPECT_TRUE(received_only(End::target, 4095, 3, 10001));
  EXPECT_THAT(near.await(1, 20ms), IsEmpty());
  EXPECT_THAT(far.await(1, 20ms), IsEmpty());
}

TEST_F(TransportContract, ReadsExactlyItsBytesIntoSegments) {
  Request read = request(1, Opcode::read, 10001, 7, 4093);
  read.segments = std::min(agreed.limits.read_segments, 4U);
  near.post(read);
  EXPECT_THAT(near.await(1), ElementsAre(ended(1)));
  EXPECT_TRUE(received_only(End::initiator, 7, 4093, 10001));
  EXPECT_TRUE(far.memory == before.target);
}

TEST_F(TransportContract, WritesInlineAndFromMoreSegmentsThanBytes) {
  Request inlined = request(1, Opcode::write, 32);
  inlined.send_inline = true;
  near.post(inlined);
  Request gathered = request(2, Opcode::write, 3, 32, 32);
  gathered.segments = 4;
  near.post(gathered);
  EXPECT_THAT(near.await(2), ElementsAre(ended(1), ended(2)));
  flush();
  EXPECT_TRUE(received_only(End::target, 0, 0, 35));
}

TEST_F(TransportContract, SendsFillReceivesInOrderThroughSeveralLaps) {
  constexpr std::uint32_t length = 1500;
  for (std::uint64_t id = 0; id < std::uint64_t{3} * depth; id += 2) {
    for (const std::uint64_t each : {id, id + 1}) {
      far.post_receive(100 + each, 2 * length, each * length);
      near.post(request(each + 1, Opcode::send, length, each * length));
    }
    ASSERT_THAT(near.await(2), ElementsAre(ended(id + 1), ended(id + 2)));
    const std::vector<Completion> received = far.await(2);
    ASSERT_THAT(received, ElementsAre(ended(100 + id), ended(101 + id)));
    EXPECT_EQ(received[1].received_bytes, length);
    EXPECT_EQ(received[1].immediate, std::nullopt);
  }
  EXPECT_TRUE(received_only(End::target, 0, 0, std::size_t{3} * depth * length));
}

TEST_F(TransportContract, ASendLongerThanItsReceiveFailsAndOverrunsNothing) {
  far.post_receive(7, 16);
  near.post(request(1, Opcode::send, 17));
  // Devices differ on the status: Soft-RoCE gives "remote operation error".
  EXPECT_THAT(near.await(1), ElementsAre(ended(1, testing::Ne(status::success))));
  EXPECT_EQ(far.memory[16], before.target[16]);
}

TEST_F(TransportContract, AnImmediateArrivesWithItsWrite) {
  far.post_receive(7, 64, 8192);
  Request write = request(1, Opcode::write_immediate, 5000, 0, 100);
  write.immediate = 0x01020304;
  near.post(write);
  EXPECT_THAT(near.await(1), ElementsAre(ended(1)));
  const std::vector<Completion> received = far.await(1);
  ASSERT_THAT(received, ElementsAre(ended(7)));
  EXPECT_EQ(received[0].immediate, 0x01020304);
  EXPECT_EQ(received[0].received_bytes, 5000);
  EXPECT_TRUE(received_only(End::target, 100, 0, 5000));
}

TEST_F(TransportContract, AtomicsGiveTheOldValue) {
  ASSERT_TRUE(agreed.limits.atomics);
  const std::uint64_t start = far.word(64);
  const auto old_value_of = [&](Opcode opcode, std::uint64_t compare_or_add, std::uint64_t swap) {
    Request atomic = request(1, opcode, 8, 0, 64);
    atomic.compare_or_add = compare_or_add;
    atomic.swap = swap;
    near.post(atomic);
    EXPECT_THAT(near.await(1), ElementsAre(ended(1)));
    return near.word(0);
  };
  EXPECT_EQ(old_value_of(Opcode::fetch_add, 5, 0), start);
  EXPECT_EQ(old_value_of(Opcode::compare_swap, start, 41), start + 5) << "this one does not match";
  EXPECT_EQ(old_value_of(Opcode::compare_swap, start + 5, 42), start + 5);
  EXPECT_EQ(far.word(64), 42);
}

TEST_F(TransportContract, RefusesAWrongRemoteKey) {
  Request write = request(1, Opcode::write, 64);
  write.remote_key ^= 0x55U;
  expect_refusal(write, status::remote_access);
}

TEST_F(TransportContract, RefusesAWrongLocalKey) {
  Request write = request(1, Opcode::write, 64);
  write.local_key ^= 0x55U;
  // Soft-RoCE in Linux 6.12 reports only a flush.
  expect_refusal(write, testing::AnyOf(status::local_protection, status::flushed));
}

TEST_F(TransportContract, RefusesAReadOneBytePastTheRegion) {
  expect_refusal(request(1, Opcode::read, 64, 0, memory_bytes - 63), status::remote_access);
}

TEST_F(TransportContract, RefusesAnotherDomainsKeyToTheSameMemory) {
  far.held.push_back(must(far.transport->create_domain()));
  const Region foreign =
      must(far.transport->register_memory(far.held.back(), far.memory, Ordering::strict));
  far.held.push_back(foreign.handle);
  Request write = request(1, Opcode::write, 64);
  write.remote_key = foreign.remote_key;
  expect_refusal(write, status::remote_access);
}

TEST_F(TransportContract, AnErrorFlushesWhatIsBehindIt) {
  // The send waits for its receive, so that all four are posted before the error comes.
  near.post(request(1, Opcode::send, 8));
  Request bad = request(2, Opcode::write, 64, 64, 64);
  bad.remote_key ^= 0x55U;
  near.post(bad);
  for (const std::uint64_t id : {3, 4}) near.post(request(id, Opcode::write, 64, 128, 128));
  EXPECT_THAT(near.await(1, 20ms), IsEmpty());
  far.post_receive(7, 8);
  EXPECT_THAT(near.await(4), ElementsAre(ended(1), ended(2, status::remote_access),
                                         ended(3, status::flushed), ended(4, status::flushed)));
  EXPECT_EQ(near.state(), "ERR");
  EXPECT_TRUE(received_only(End::target, 0, 0, 8));
}

TEST_F(TransportContract, StoppingFlushesSendsAndReceives) {
  near.post(request(1, Opcode::send, 8));  // no receive is ever posted for it
  near.post(request(2, Opcode::write, 64));
  near.post_receive(3, 64);
  must(near.transport->stop(near.queue.handle));
  EXPECT_THAT(near.await(3), ElementsAre(ended(1, status::flushed), ended(2, status::flushed),
                                         ended(3, status::flushed)));
  EXPECT_EQ(near.state(), "ERR");
  EXPECT_FALSE(near.transport->has_work());
  EXPECT_TRUE(far.memory == before.target);
}

TEST_F(TransportContract, QueriesAndViewsLeaveTheQueueWorking) {
  const QueueState state = must(near.transport->query(near.queue.handle));
  EXPECT_EQ(state.state, "RTS");
  EXPECT_EQ(state.sq_psn.value_or(first_psns.initiator), first_psns.initiator);
  EXPECT_EQ(state.rq_psn.value_or(first_psns.target), first_psns.target);
  for (const DeviceRecord& record : near.transport->device_view(near.queue.handle)) {
    EXPECT_FALSE(record.values.empty() && record.raw_hex.empty() && record.unavailable.empty());
  }
  flush();
}

TEST_F(TransportContract, WhatIsInUseIsBusyAndSurvives) {
  for (const Handle used : {near.completions, near.domain}) {
    const Result<> released = near.transport->release(used);
    ASSERT_FALSE(released.ok());
    EXPECT_EQ(released.error().number, EBUSY);
  }
  flush();
  must(near.transport->release(near.queue.handle));
  near.held.pop_back();
  EXPECT_FALSE(near.transport->release(near.domain).ok()) << "its region still uses it";
}

TEST_F(TransportContract, CountsWhatItHolds) {
  far.release_all();  // both ends may be ports of one device
  const auto counts = [&] { return must(near.transport->count_resources()); };
  EXPECT_EQ(counts(), (Counts{{"qp", 1}, {"cq", 1}, {"mr", 1}}));
  near.held.push_back(must(near.transport->create_completion_queue(1)));
  for (int more = 0; more < 2; ++more) {
    near.held.push_back(
        must(near.transport->register_memory(near.domain, near.memory, Ordering::strict)).handle);
  }
  EXPECT_EQ(counts(), (Counts{{"qp", 1}, {"cq", 2}, {"mr", 3}}));
  near.release_all();
  EXPECT_EQ(counts(), (Counts{{"qp", 0}, {"cq", 0}, {"mr", 0}}));
}

}  // namespace
}  // namespace pairqual
