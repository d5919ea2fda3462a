// The engine on sim, made to behave like the transports and memories that are not RC and host.
#include <gmock/gmock.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "cases/catalogue.hpp"
#include "harness/backends/backends.hpp"
#include "harness/transport/forwarding.hpp"
#include "harness/transport/sim/sim_transport.hpp"
#include "tests/harness/support/two_ends.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// What all ends did, in order.
class CallLog {
 public:
  void add(std::string call) {
    const std::lock_guard lock{mutex_};
    calls_.push_back(std::move(call));
  }
  [[nodiscard]] std::ptrdiff_t count(const std::string& call) const {
    return std::ranges::count(calls_, call);
  }
  // The place of the first such call from that place on; the log's length if there is none.
  [[nodiscard]] std::ptrdiff_t find(const std::string& call, std::ptrdiff_t from = 0) const {
    return std::find(calls_.begin() + from, calls_.end(), call) - calls_.begin();
  }
  [[nodiscard]] bool has(const std::string& call, std::ptrdiff_t from) const {
    return find(call, from) < std::ssize(calls_);
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> calls_;
};

class Unusual final : public ForwardingTransport {
 public:
  Unusual(Transport& inner, std::string name, CallLog& log)
      : ForwardingTransport{inner}, name_{std::move(name)}, log_{log} {}

  std::function<void(Limits&)> change_limits = [](Limits&) {};
  std::function<bool(const Request&)> accepts = [](const Request&) { return true; };
  std::function<bool()> may_move = [] { return true; };
  std::function<Result<>()> on_import_release = [] { return Result<>{}; };
  Result<> started;
  std::atomic<std::uint64_t> polls = 0;

  Result<> start() override { return started; }
  Result<PortOffer> open() override {
    PortOffer offer = *ForwardingTransport::open();
    change_limits(offer.limits);
    imports_ = offer.limits.needs_import_released;
    return offer;
  }
  Result<ImportedRegion> import_region(Handle domain, const RemoteRegion& region) override {
    ImportedRegion imported = *ForwardingTransport::import_region(domain, region);
    if (imports_) imported.handle.object = this;
    return imported;
  }
  Result<> release(Handle resource) override {
    Result<> released = resource.kind == ResourceKind::imported
                            ? on_import_release()
                            : ForwardingTransport::release(resource);
    if (released.ok()) log_.add(name_ + " released " + std::string{name_of(resource.kind)});
    return released;
  }
  Result<Posted> post(Handle queue, const Request& request) override {
    if (!accepts(request)) return Posted::not_yet;
    log_.add(name_ + " posted");
    ++outstanding;
    return ForwardingTransport::post(queue, request);
  }
  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    ++polls;
    const std::size_t count = may_move() ? *ForwardingTransport::poll(completions, into) : 0;
    outstanding -= count;
    return count;
  }
  [[nodiscard]] bool has_work() const override { return false; }

  std::uint64_t outstanding = 0;

 private:
  std::string name_;
  CallLog& log_;
  bool imports_ = false;
};

// Its contents are reached only through a copy, of which the caller sees one slice at a time.
class StagedMemory final : public Memory {
 public:
  std::function<Result<>(std::span<std::byte>)> on_read = [](auto) { return Result<>{}; };
  std::uint64_t bytes_read = 0;
  int blocks = 0;

  [[nodiscard]] MemoryKind kind() const override { return MemoryKind::cuda; }
  Result<Block> allocate(std::uint64_t bytes) override {
    Block block = *host_memory().allocate(bytes);
    block.owner = this;
    ++blocks;
    return block;
  }
  Result<> release(const Block& block) override {
    --blocks;
    return host_memory().release(block);
  }
  Result<std::span<const std::byte>> read(std::uint64_t address, std::uint64_t bytes) override {
    const std::span<const std::byte> there = *host_memory().read(address, bytes);
    slice_.assign(there.begin(), there.end());
    bytes_read += bytes;
    if (const Result<> copied = on_read(slice_); !copied.ok()) return copied.error();
    return std::span<const std::byte>{slice_};
  }
  Result<> write(std::uint64_t address, std::uint64_t bytes, const Filler& fill) override {
    slice_.assign(bytes, std::byte{0x77});
    fill(slice_);
    return host_memory().write(address, bytes,
                               [&](auto into) { std::ranges::copy(slice_, into.begin()); });
  }

 private:
  std::vector<std::byte> slice_;
};

class OtherTransports : public testing::Test {
 protected:
  Judged run(std::string_view name, Seconds stall_timeout = 20s) {
    PerEnd<KeptMemory> kept;
    return run_two_ends({.seed = 5,
                         .workload = built_in(name),
                         .stall_timeout = stall_timeout,
                         .beside = PortSpec{.backend = "second", .provider = "kind"}},
                        equipment, kept);
  }
  void mix() {
    equipment.initiator.beside = &near_beside;
    equipment.target.beside = &far_beside;
  }
  static testing::AssertionResult passed(const Judged& judged) {
    if (judged.attempt.outcome == Outcome::pass) return testing::AssertionSuccess();
    return testing::AssertionFailure() << judged.attempt.reason;
  }

  CallLog log;
  std::array<SimTransport, 4> devices;
  Unusual near{devices[0], "near", log};
  Unusual far{devices[1], "far", log};
  Unusual near_beside{devices[2], "near beside", log};
  Unusual far_beside{devices[3], "far beside", log};
  PerEnd<Equipment> equipment{{&near}, {&far}};
};

TEST_F(OtherTransports, APostThatIsPutOffIsOfferedAgainAndSentOnce) {
  for (Unusual* const end : {&near, &far})
    end->accepts = [tries = 0](const Request&) mutable { return ++tries % 3 == 0; };
  for (const char* name : {"domains.concurrent", "send.recv", "chain.readback", "order.fence"})
    EXPECT_TRUE(passed(run(name))) << name;
  const std::ptrdiff_t before = log.count("near posted");
  EXPECT_TRUE(passed(run("get.1k")));
  EXPECT_EQ(log.count("near posted") - before, 1);
}

TEST_F(OtherTransports, APostThatIsNeverAcceptedIsAStallWithThatRequest) {
  near.accepts = [](const Request&) { return false; };
  const Judged judged = run("put.1k", 200ms);
  EXPECT_EQ(judged.attempt.fault, FaultKind::stall);
  EXPECT_THAT(judged.attempt.reason.str(), HasSubstr("0 requests posted"));
  EXPECT_THAT(judged.attempt.reason.str(), HasSubstr("never accepted"));
  const QueueEvidence& queue = judged.evidence.value().ends.initiator.queues.at(0);
  EXPECT_EQ(queue.unaccepted_request.value().length_bytes, 1024);
  EXPECT_GT(queue.unaccepted_tries, 1);
}

// Its second queue takes a second to connect, which is twice the time of a bandwidth case.
class SlowToConnect : public OtherTransports {
 protected:
  SlowToConnect() {
    near.accepts = [this](const Request& request) {
      if (posts == 1) connected = std::min(connected, Clock::now() + 1s);
      if (posts == 1 && Clock::now() < connected) return false;
      if (posts == 2) in_flight_at_third_post = near.outstanding;
      if (++posts > 2) later_bytes += request.length;
      return true;
    };
  }

  Clock::time_point connected = Clock::time_point::max();
  std::uint64_t posts = 0;
  std::uint64_t later_bytes = 0;
  std::optional<std::uint64_t> in_flight_at_third_post;
};

TEST_F(SlowToConnect, NoOtherQueueIsSlow) {
  const Judged judged = run("put.many-qps");
  ASSERT_TRUE(passed(judged));
  const std::vector<QueueResult>& queues = judged.attempt.extras->queues.get();
  EXPECT_LT(queues.at(0).seconds.value(), queues.at(1).seconds.value() + 800ms);
}

TEST_F(SlowToConnect, ABandwidthIsTimedFromThenAndForItsWholeTime) {
  const Judged judged = run("bw.get");
  const Seconds since_connected = Clock::now() - connected;
  ASSERT_TRUE(passed(judged));
  const Seconds timed{static_cast<double>(later_bytes) * 8e-9 / judged.attempt.gbps.value()};
  EXPECT_LT(timed, since_connected + 200ms);
  EXPECT_GT(timed, 0.9 * timed_duration(built_in("bw.get")));
  EXPECT_EQ(in_flight_at_third_post, 0);
}

TEST_F(SlowToConnect, ALapOfOneRequestOnEachQueueIsStillRepeated) {
  const Case workload = reshaped(built_in("bw.get"), {.depth = 1});
  ASSERT_TRUE(passed(run_two_ends({.workload = workload, .stall_timeout = 20s}, near, far)));
  EXPECT_GT(posts, 2);
}

TEST_F(SlowToConnect, ALoadRoundWaitsWithItsMeasurement) {
  const Case workload = built_in("bw.put");
  const Judged judged = run_two_ends(
      {.workload = workload, .stall_timeout = 20s, .follows_load_phases = true}, near, far);
  ASSERT_TRUE(passed(judged));
  const double of_the_first_request = 64_KiB * 8e-9 / timed_duration(workload).count();
  EXPECT_GT(judged.attempt.gbps.value(), of_the_first_request);
}

TEST_F(OtherTransports, ATargetPollsOnlyWhereThatMovesTheData) {
  near.may_move = [&, seen = std::uint64_t{}]() mutable {
    const std::uint64_t now = far.polls;
    return std::exchange(seen, now) != now;
  };
  EXPECT_EQ(run("put.64k", 200ms).attempt.fault, FaultKind::stall);
  far.change_limits = [](Limits& limits) { limits.needs_progress = true; };
  for (const char* name : {"put.64k", "get.64k", "domains.lifecycle"})
    EXPECT_TRUE(passed(run(name))) << name;
}

TEST_F(OtherTransports, NoReadFollowsAWriteThatIsVisibleWhenItCompletes) {
  for (Unusual* const end : {&near, &far})
    end->change_limits = [](Limits& limits) { limits.needs_flushing_read = false; };
  EXPECT_TRUE(passed(run("put.1k")));
  EXPECT_EQ(log.count("near posted"), 1);
}

TEST_F(OtherTransports, WhatIsNotPromisedIsNotTestedAndNeverPasses) {
  for (const auto& [name, promise] : std::initializer_list<std::pair<const char*, bool Limits::*>>{
           {"send.recv", &Limits::messages},
           {"domains.isolation", &Limits::reports_refusals},
           {"order.fence", &Limits::fences_writes},
           {"chain.readback", &Limits::reads_follow_writes}}) {
    far.change_limits = [lacked = promise](Limits& limits) { limits.*lacked = false; };
    EXPECT_EQ(run(name).attempt.outcome, Outcome::not_applicable) << name;
  }
  EXPECT_EQ(log.count("near posted"), 0);
}

TEST_F(OtherTransports, ARegionStaysUntilItsPeerHasReleasedItsImport) {
  for (Unusual* const end : {&near, &far})
    end->change_limits = [](Limits& limits) { limits.needs_import_released = true; };
  near.on_import_release = [] {
    std::this_thread::sleep_for(50ms);
    return Result<>{};
  };
  EXPECT_TRUE(passed(run("put.1k")));
  EXPECT_LT(log.find("near released import"), log.find("far released mr"));
  EXPECT_EQ(log.count("far released mr"), 1);

  near.on_import_release = [] { return Result<>{call_failed("close", EBUSY)}; };
  const Judged judged = run("put.1k");
  EXPECT_EQ(judged.attempt.fault, FaultKind::teardown);
  EXPECT_EQ(judged.attempt.failed_end, End::initiator);
  EXPECT_EQ(log.count("far released mr"), 1) << "it may still be imported";
}

TEST_F(OtherTransports, ACardsMemoryIsFilledAndCheckedThroughItsCopies) {
  PerEnd<StagedMemory> cards;
  for (const End end : both_ends) equipment[end].memory = &cards[end];
  for (const char* name : {"domains.concurrent", "put.unaligned", "atomic.fetch-add"})
    EXPECT_TRUE(passed(run(name))) << name;
  cards.target.bytes_read = 0;
  EXPECT_TRUE(passed(run("put.64k")));
  EXPECT_GE(cards.target.bytes_read, 64_KiB + 2 * guard_bytes);
  EXPECT_EQ(cards.initiator.blocks + cards.target.blocks, 0);

  cards.target.on_read = [](std::span<std::byte> slice) {
    if (slice.size() > guard_bytes) slice.back() ^= std::byte{1};
    return Result<>{};
  };
  EXPECT_EQ(run("put.64k").attempt.fault, FaultKind::data_mismatch);
  cards.target.on_read = [](auto) { return Result<>{call_failed("copy", EIO)}; };
  const Judged judged = run("put.64k");
  EXPECT_EQ(judged.attempt.outcome, Outcome::fail);
  EXPECT_EQ(judged.attempt.bytes_verified, 0);
}

TEST_F(OtherTransports, MixedDomainsSendAtOnceAndEachOutlivesTheOther) {
  mix();
  bool overlapped = false;
  near_beside.accepts = [&](const Request&) {
    overlapped = overlapped || near.outstanding > 0;
    return true;
  };
  const Judged judged = run("domains.mixed");
  EXPECT_TRUE(passed(judged));
  EXPECT_GE(judged.attempt.bytes_verified, payload_bytes(built_in("domains.mixed")));
  EXPECT_TRUE(overlapped);
  EXPECT_TRUE(log.has("near beside posted", log.find("far released pd")));
  EXPECT_TRUE(log.has("near posted", log.find("far beside released pd")));
}

TEST_F(OtherTransports, ASecondBackendThatFailsAloneSaysNothingOfThePair) {
  EXPECT_EQ(run("domains.mixed").attempt.reason, "needs a second backend");
  mix();
  const auto expect_environment = [&](const Judged& judged) {
    EXPECT_EQ(judged.attempt.outcome, Outcome::error);
    EXPECT_EQ(judged.attempt.failed_end, std::nullopt);
    EXPECT_THAT(judged.attempt.reason.str(), HasSubstr("does not work even alone"));
  };
  far_beside.started = call_failed("start", EIO);
  expect_environment(run("domains.mixed"));
  far_beside.started = {};
  near_beside.may_move = [] { return false; };
  expect_environment(run("domains.mixed", 200ms));
  EXPECT_EQ(log.count("near posted"), 0);
}

TEST_F(OtherTransports, ABackendThatDiesWithTheOthersReleaseFails) {
  mix();
  bool has_sent = false;
  near.accepts = [&](const Request&) { return has_sent = true; };
  near_beside.accepts = [&](const Request&) {
    return !has_sent || devices[0].count_resources()->at("qp") > 0;
  };
  const Judged second_died = run("domains.mixed", 300ms);
  EXPECT_EQ(second_died.attempt.fault, FaultKind::stall);
  EXPECT_THAT(second_died.attempt.reason.str(), HasSubstr("in the domain of second kind"));

  near_beside.accepts = [](const Request&) { return true; };
  near.accepts = [&](const Request&) { return devices[2].count_resources()->at("qp") > 0; };
  EXPECT_THAT(run("domains.mixed", 300ms).attempt.reason.str(), testing::StartsWith("stalled"));
}

TEST(PortBeside, IsSharedMemoryWithinAHostAndThePortsInterfaceBetweenHosts) {
  const PortSpec verbs{.backend = "verbs", .device = "mlx5_0"};
  EXPECT_EQ(port_beside(verbs, "eth4", true)->provider, "shm");
  EXPECT_EQ(port_beside(verbs, "eth4", false)->provider, "tcp");
  EXPECT_EQ(port_beside(verbs, "eth4", false)->device, "eth4");
  EXPECT_FALSE(port_beside(verbs, unknown_fact, false).ok());
  EXPECT_FALSE(port_beside({.backend = "libfabric"}, "eth4", true).ok());
}

}  // namespace
}  // namespace pairqual
