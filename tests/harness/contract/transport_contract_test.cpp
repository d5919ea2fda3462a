// What every Transport promises, as far as its Limits go. It runs on sim, or on the two devices of
// PAIRQUAL_CONTRACT_DEVICES=rxe0,rxe1, and fails if it cannot use them. They are of verbs, unless
// PAIRQUAL_CONTRACT_BACKEND and PAIRQUAL_CONTRACT_PROVIDER say otherwise.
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

constexpr std::uint32_t memory_bytes = 64_KiB;
constexpr std::uint32_t depth = 8;
constexpr auto success = CompletionClass::success;
constexpr auto flushed = CompletionClass::flushed;
constexpr auto refused = CompletionClass::refused;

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
  const char* const backend = std::getenv("PAIRQUAL_CONTRACT_BACKEND");
  const char* const provider = std::getenv("PAIRQUAL_CONTRACT_PROVIDER");
  return {.backend = backend != nullptr ? backend : "verbs",
          .device = name.device,
          .port = name.port,
          .provider = provider != nullptr ? provider : ""};
}

// One end, with one of each resource.
struct Side {
  std::unique_ptr<Transport> transport;
  std::vector<std::byte> memory = std::vector<std::byte>(memory_bytes);
  Handle domain;
  Region region;
  ImportedRegion peers_region;
  Handle completions;
  Queue queue;
  std::vector<Handle> held;         // in the order of creation
  std::vector<Completion> arrived;  // and not yet awaited
  Side* peer = nullptr;             // if data moves only while that is polled too

  void create() {
    held.push_back(domain = must(transport->create_domain()));
    held.push_back((region = register_in(domain)).handle);
    held.push_back(completions = must(transport->create_completion_queue(2 * depth)));
    queue = must(transport->create_queue({domain, completions, depth, depth, 4, 32}));
    held.push_back(queue.handle);
  }
  Region register_in(Handle owner) {
    return must(transport->register_memory(owner, host_block(memory), Ordering::strict));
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
  void post(const Request& request) {
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    while (must(transport->post(queue.handle, request)) == Posted::not_yet) {
      if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("never accepted");
      poll_both();
    }
  }
  void post_receive(std::uint64_t id, std::uint32_t length, std::uint64_t offset = 0) {
    post({.id = id,
          .opcode = Opcode::receive,
          .length = length,
          .local_key = region.local_key,
          .local_address = address(offset)});
  }
  [[nodiscard]] std::string state() const { return must(transport->query(queue.handle)).state; }

  bool poll() {
    std::array<Completion, 3> batch;
    const std::size_t polled = must(transport->poll(completions, batch));
    arrived.insert(arrived.end(), batch.begin(),
                   batch.begin() + static_cast<std::ptrdiff_t>(polled));
    return polled > 0 || transport->has_work();
  }
  void poll_both() {
    const bool busy = poll();
    if (!(peer != nullptr && peer->poll()) && !busy) std::this_thread::sleep_for(1ms);
  }

  // Gives the completions by id, since no order is promised.
  [[nodiscard]] std::vector<Completion> await(std::size_t count, Seconds timeout = 20s) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (arrived.size() < count && std::chrono::steady_clock::now() < deadline) poll_both();
    std::ranges::sort(arrived, {}, &Completion::id);
    return std::exchange(arrived, {});
  }
};

using Class = testing::Matcher<CompletionClass>;

auto ended(std::uint64_t id, const Class& as = success) {
  return testing::AllOf(testing::Field("id", &Completion::id, id),
                        testing::Field("kind", &Completion::kind, as));
}

// The test is of something that this transport does not promise.
#define NEEDS(promise) \
  if (!(promise)) GTEST_SKIP() << "it needs " #promise

class TransportContract : public testing::Test {
 protected:
  void SetUp() override {
    PerEnd<PortOffer> offers;
    for (const End end : both_ends) {
      Side& side = sides[end];
      side.transport = make_transport(port_for(end));
      must(side.transport->start());
      offers[end] = must(side.transport->open());
      ASSERT_TRUE(offers[end].active());
      Pattern{.seed = end == End::initiator ? 0x1111111111111111U : 0x8888888888888888U}.fill(
          side.memory);
      before[end] = side.memory;
    }
    agreed = must(agree(offers, {}));
    for (const End end : both_ends) {
      // A generous timeout: an emulated device that is merely slow must not give up.
      must(sides[end].transport->pair_with({end, agreed, {.qp_timeout = 18}, 7}));
      sides[end].create();
      if (limits.needs_progress) sides[end].peer = &sides[other(end)];
      if (has_states()) {
        ASSERT_EQ(sides[end].state(), "RESET");
      }
    }
    for (const End end : both_ends) {
      Side& side = sides[end];
      side.peers_region =
          must(side.transport->import_region(side.domain, sides[other(end)].region.remote));
      ASSERT_TRUE(
          must(side.transport->connect(side.queue.handle, sides[other(end)].queue.endpoint)));
    }
  }

  [[nodiscard]] bool has_states() const { return has_queue_pairs(agreed.addresses.initiator.kind); }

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
            .remote_key = near.peers_region.key,
            .local_address = near.address(local),
            .remote_address = near.peers_region.address + remote};
  }

  // Whether the end's memory is as it was, but for these bytes of the other's.
  [[nodiscard]] bool received_only(End end, std::size_t at, std::size_t from,
                                   std::size_t bytes) const {
    std::vector<std::byte> expected = before[end];
    std::memcpy(&expected[at], &before[other(end)][from], bytes);
    return sides[end].memory == expected;
  }

  // Makes earlier writes visible to the target's CPU. It changes the initiator's last byte.
  void flush() {
    near.post(request(99, Opcode::read, 1, memory_bytes - 1));
    EXPECT_THAT(near.await(1), ElementsAre(ended(99)));
  }

  void expect_refusal(const Request& wrong, const Class& as) {
    near.post(wrong);
    EXPECT_THAT(near.await(1), ElementsAre(ended(wrong.id, as)));
    for (const End end : both_ends) EXPECT_TRUE(sides[end].memory == before[end]);
  }

  PerEnd<Side> sides;
  Side& near = sides.initiator;
  Side& far = sides.target;
  PerEnd<std::vector<std::byte>> before;
  Agreement agreed;
  const Limits& limits = agreed.limits;
};

TEST_F(TransportContract, OffersUsableLimitsAndDescribesItself) {
  if (has_states()) {
    EXPECT_THAT(limits.mtu_bytes, testing::AnyOf(256, 512, 1024, 2048, 4096));
  }
  if (has_states()) {
    // Otherwise the tests below would skip themselves.
    EXPECT_TRUE(limits.atomics && limits.messages && limits.immediates && limits.flushes &&
                limits.reports_refusals);
  }
  // Likewise, for what a test's author knows that its transport has.
  if (const char* const promised = std::getenv("PAIRQUAL_CONTRACT_PROMISES")) {
    const std::map<std::string, bool> has{{"atomics", limits.atomics},
                                          {"messages", limits.messages},
                                          {"immediates", limits.immediates}};
    for (const std::string& name : split(promised, ',')) EXPECT_TRUE(has.at(name)) << name;
  }
  EXPECT_GE(limits.message_bytes, memory_bytes);
  EXPECT_GE(limits.read_depth, 1);
  EXPECT_GE(limits.queue_depth, depth);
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
  read.segments = std::min(limits.read_segments, 4U);
  near.post(read);
  EXPECT_THAT(near.await(1), ElementsAre(ended(1)));
  EXPECT_TRUE(received_only(End::initiator, 7, 4093, 10001));
  EXPECT_TRUE(far.memory == before.target);
}

TEST_F(TransportContract, WritesInlineAndFromMoreSegmentsThanBytes) {
  NEEDS(limits.segments >= 4 && near.queue.inline_bytes >= 32);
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
  NEEDS(limits.messages);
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
  NEEDS(has_states());  // elsewhere only the receiver may be told
  far.post_receive(7, 16);
  near.post(request(1, Opcode::send, 17));
  // Devices differ on the status: Soft-RoCE gives "remote operation error".
  EXPECT_THAT(near.await(1), ElementsAre(ended(1, testing::Ne(success))));
  EXPECT_EQ(far.memory[16], before.target[16]);
}

TEST_F(TransportContract, AnImmediateArrivesWithItsWrite) {
  NEEDS(limits.immediates);
  // Where an immediate uses up a real receive, the length of that one does not matter.
  far.post({.id = 7,
            .opcode = Opcode::receive,
            .for_immediate = true,
            .length = has_states() ? 64U : 5000U,
            .local_key = far.region.local_key,
            .local_address = far.address(8192)});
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
  NEEDS(limits.atomics);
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
  NEEDS(limits.reports_refusals);
  Request write = request(1, Opcode::write, 64);
  write.remote_key ^= 0x55U;
  expect_refusal(write, refused);
}

// Whatever its completion says, and if there is none.
TEST_F(TransportContract, AWrongRemoteKeyChangesNoMemory) {
  NEEDS(!limits.needs_import_released);  // a mapping has no key
  Request write = request(1, Opcode::write, 64);
  near.post(write);  // a provider may connect only now
  ASSERT_THAT(near.await(1), ElementsAre(ended(1)));
  flush();
  write = request(2, Opcode::write, 64, 64, 64);
  write.remote_key ^= 0x55U;
  near.post(write);
  const std::vector<Completion> answers = near.await(1, limits.reports_refusals ? 20s : 200ms);
  if (limits.reports_refusals) {
    EXPECT_THAT(answers, ElementsAre(ended(2, refused)));
  }
  EXPECT_TRUE(received_only(End::target, 0, 0, 64));
}

TEST_F(TransportContract, AnIdleEndTakesAFullQueueOfRequests) {
  std::vector<testing::Matcher<Completion>> all;
  for (std::uint64_t id = 1; id <= depth; ++id) {
    near.post(request(id, Opcode::write, 4096, (id - 1) * 4096, (id - 1) * 4096));
    all.emplace_back(ended(id));
  }
  EXPECT_THAT(near.await(depth), testing::ElementsAreArray(all));
  if (limits.needs_flushing_read) flush();
  EXPECT_TRUE(received_only(End::target, 0, 0, std::size_t{depth} * 4096));
}

TEST_F(TransportContract, RefusesAWrongLocalKey) {
  NEEDS(has_states());
  Request write = request(1, Opcode::write, 64);
  write.local_key ^= 0x55U;
  // Soft-RoCE in Linux 6.12 reports only a flush.
  expect_refusal(write, testing::AnyOf(CompletionClass::error, flushed));
}

TEST_F(TransportContract, RefusesAReadOneBytePastTheRegion) {
  NEEDS(limits.reports_refusals);
  expect_refusal(request(1, Opcode::read, 64, 0, memory_bytes - 63), refused);
}

TEST_F(TransportContract, RefusesAnotherDomainsKeyToTheSameMemory) {
  NEEDS(limits.reports_refusals);
  far.held.push_back(must(far.transport->create_domain()));
  const Region foreign = far.register_in(far.held.back());
  far.held.push_back(foreign.handle);
  Request write = request(1, Opcode::write, 64);
  write.remote_key = foreign.remote.key;
  expect_refusal(write, refused);
}

TEST_F(TransportContract, AnErrorFlushesWhatIsBehindIt) {
  NEEDS(limits.flushes);
  // The send waits for its receive, so that all four are posted before the error comes.
  near.post(request(1, Opcode::send, 8));
  Request bad = request(2, Opcode::write, 64, 64, 64);
  bad.remote_key ^= 0x55U;
  near.post(bad);
  for (const std::uint64_t id : {3, 4}) near.post(request(id, Opcode::write, 64, 128, 128));
  EXPECT_THAT(near.await(1, 20ms), IsEmpty());
  far.post_receive(7, 8);
  EXPECT_THAT(near.await(4),
              ElementsAre(ended(1), ended(2, refused), ended(3, flushed), ended(4, flushed)));
  EXPECT_EQ(near.state(), "ERR");
  EXPECT_TRUE(received_only(End::target, 0, 0, 8));
}

TEST_F(TransportContract, StoppingFlushesSendsAndReceives) {
  NEEDS(limits.flushes);
  near.post(request(1, Opcode::send, 8));  // no receive is ever posted for it
  near.post(request(2, Opcode::write, 64));
  near.post_receive(3, 64);
  must(near.transport->stop(near.queue.handle));
  EXPECT_THAT(near.await(3), ElementsAre(ended(1, flushed), ended(2, flushed), ended(3, flushed)));
  EXPECT_EQ(near.state(), "ERR");
  EXPECT_FALSE(near.transport->has_work());
  EXPECT_TRUE(far.memory == before.target);
}

TEST_F(TransportContract, QueriesAndViewsLeaveTheQueueWorking) {
  NEEDS(has_states());
  const QueueState state = must(near.transport->query(near.queue.handle));
  EXPECT_EQ(state.state, "RTS");
  EXPECT_EQ(state.sq_psn.value_or(near.queue.endpoint.first_sequence),
            near.queue.endpoint.first_sequence);
  EXPECT_EQ(state.rq_psn.value_or(far.queue.endpoint.first_sequence),
            far.queue.endpoint.first_sequence);
  for (const DeviceRecord& record : near.transport->device_view(near.queue.handle)) {
    EXPECT_FALSE(record.values.empty() && record.raw_hex.empty() && record.unavailable.empty());
  }
  flush();
}

TEST_F(TransportContract, WhatIsInUseIsBusyAndSurvives) {
  NEEDS(has_states());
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
  NEEDS(has_states());
  far.release_all();  // both ends may be ports of one device
  const auto counts = [&] { return must(near.transport->count_resources()); };
  EXPECT_EQ(counts(), (Counts{{"qp", 1}, {"cq", 1}, {"mr", 1}}));
  near.held.push_back(must(near.transport->create_completion_queue(1)));
  for (int more = 0; more < 2; ++more) {
    near.held.push_back(near.register_in(near.domain).handle);
  }
  EXPECT_EQ(counts(), (Counts{{"qp", 1}, {"cq", 2}, {"mr", 3}}));
  near.release_all();
  EXPECT_EQ(counts(), (Counts{{"qp", 0}, {"cq", 0}, {"mr", 0}}));
}

}  // namespace
}  // namespace pairqual
