// Whole attempts on sim, watched or tampered with between the engine and the device.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <atomic>
#include <set>
#include <thread>

#include "base/random.hpp"
#include "cases/builder.hpp"
#include "cases/catalogue.hpp"
#include "harness/memory/laps.hpp"
#include "harness/transport/forwarding.hpp"
#include "harness/transport/sim/sim_transport.hpp"
#include "harness/worker/yield_pace.hpp"
#include "tests/harness/support/two_ends.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

using Completions = std::vector<Completion>;

class Tap final : public ForwardingTransport {
 public:
  using ForwardingTransport::ForwardingTransport;

  // The first two give whether the call is to reach the device; either way it succeeds.
  std::function<bool(Handle, Request&)> on_post = [](Handle, Request&) { return true; };
  std::function<bool(Handle)> on_release = [](Handle) { return true; };
  std::function<void(Completions&)> on_poll = [](Completions&) {};
  bool shares_one_domain = false;
  bool waits_for_receives = true;

  Result<PortOffer> open() override {
    PortOffer offer = *ForwardingTransport::open();
    offer.limits.waits_for_receives = waits_for_receives;
    return offer;
  }
  Result<Handle> create_domain() override {
    if (domain_users_++ == 0 || !shares_one_domain) domain_ = *ForwardingTransport::create_domain();
    return domain_;
  }
  Result<> release(Handle resource) override {
    const bool still_shared =
        resource.kind == ResourceKind::pd && --domain_users_ > 0 && shares_one_domain;
    return !still_shared && on_release(resource) ? ForwardingTransport::release(resource)
                                                 : Result<>{};
  }
  Result<Posted> post(Handle queue, const Request& request) override {
    Request changed = request;
    return on_post(queue, changed) ? ForwardingTransport::post(queue, changed) : Posted::accepted;
  }
  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    Completions polled(into.size() / 2);  // leaves room to add some
    polled.resize(*ForwardingTransport::poll(completions, polled));
    on_poll(polled);
    std::ranges::copy(polled, into.begin());
    return polled.size();
  }

 private:
  Handle domain_;
  int domain_users_ = 0;
};

class EngineTest : public testing::Test {
 protected:
  Judged run(Case workload, std::uint64_t seed = 0x0123456789abcdef) {
    return run_two_ends({.seed = seed, .workload = std::move(workload), .stall_timeout = 300ms},
                        near, far);
  }

  void expect_pass(const Case& workload, std::uint64_t seed = 1) {
    const Judged judged = run(workload, seed);
    EXPECT_EQ(judged.attempt.outcome, Outcome::pass)
        << workload.name << ", seed " << seed << ": " << judged.attempt.reason;
    EXPECT_GE(judged.attempt.bytes_verified, payload_bytes(workload)) << workload.name;
    EXPECT_TRUE(judged.fit.initiator && judged.fit.target);
  }

  PerEnd<SimTransport> devices;
  Tap near{devices.initiator};
  Tap far{devices.target};
};

TEST_F(EngineTest, EverySmallCaseAndManySoaksPassAndLeaveNothing) {
  for (const Case& workload : catalogue({.request_bytes = 4_KiB, .time = 10ms})) {
    if (memory_needed(workload) < 32_MiB && !mixes_backends(workload)) expect_pass(workload);
  }
  for (std::uint64_t seed = 1; seed <= 30; ++seed) expect_pass(soak(seed), seed);
  for (const End end : both_ends) {
    EXPECT_EQ(*devices[end].count_resources(), (Counts{{"qp", 0}, {"cq", 0}, {"mr", 0}}));
  }
}

TEST_F(EngineTest, NoMessageIsSentBeforeItsReceiveIfOneDeviceCannotWait) {
  far.waits_for_receives = false;
  std::atomic<std::int64_t> unused_receives = 0;
  std::uint64_t messages = 0;
  std::uint64_t too_early = 0;
  far.on_post = [&](Handle, Request& request) {
    if (request.opcode == Opcode::receive) ++unused_receives;
    return true;
  };
  near.on_post = [&](Handle, Request& request) {
    if (request.opcode != Opcode::send) return true;
    ++messages;
    if (--unused_receives < 0) ++too_early;
    return true;
  };
  expect_pass(
      one_off({.action = Action::send, .bytes = 100_KiB, .chunk = 1_KiB, .queues = 3, .depth = 2}));
  EXPECT_EQ(messages, 100);
  for (std::uint64_t seed = 1; seed <= 10; ++seed) expect_pass(soak(seed), seed);
  EXPECT_EQ(too_early, 0);
}

Case twenty_round_trips() {
  CaseBuilder c{"latency", Level::by_name, ""};
  c.open({.depth = 1});
  c.verify(c.transfer(Action::get,
                      {.bytes = 160, .posting = {.chunk = 8, .measure = Measure::latency}}));
  return c.build();
}

TEST_F(EngineTest, LatencyIsMeasuredAfterAWarmUp) {
  std::optional<Clock::time_point> first_post;
  near.on_post = [&](Handle, Request&) {
    if (!first_post) first_post = Clock::now();
    return true;
  };
  const Clock::time_point begun = Clock::now();
  expect_pass(twenty_round_trips());
  EXPECT_GE(first_post.value() - begun, 50ms);
}

// A busy machine can make any one request late enough for a sleep, but hardly all twenty.
TEST_F(EngineTest, ARoundTripOfHalfAMillisecondIsAwaitedWithoutSleeping) {
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  Completions held;
  Clock::time_point posted;
  long sleeps_at_post = 0;
  int without_sleep = 0;
  near.on_post = [&](Handle, Request&) {
    posted = Clock::now();
    sleeps_at_post = sleeps();
    return true;
  };
  near.on_poll = [&](Completions& polled) {
    if (!polled.empty()) held = std::exchange(polled, {});
    if (held.empty() || Clock::now() - posted < 500us) return;
    polled = std::exchange(held, {});
    if (sleeps() == sleeps_at_post) ++without_sleep;
  };
  expect_pass(twenty_round_trips());
  EXPECT_GT(without_sleep, 0);
}

TEST(YieldPace, YieldsBecomeRareUntilOneIsTaken) {
  YieldPace pace;
  for (int yield = 0; yield < 100; ++yield) pace.on_yield(300ns);
  EXPECT_EQ(pace.interval(), 320us);
  EXPECT_EQ(pace.polls(), 16);
  pace.on_yield(20us);
  EXPECT_EQ(pace.interval(), 10us);
  EXPECT_EQ(pace.polls(), 1);
}

// The check that no case passes what it did not test.
TEST_F(EngineTest, NoSmallCasePassesIfAnyOneTransferMovesAByteTooFew) {
  for (const Case& workload : catalogue({.request_bytes = 1_KiB, .time = 0s})) {
    if (memory_needed(workload) >= 32_MiB || operation_of(workload) == "atomic" ||
        mixes_backends(workload))
      continue;
    const auto transfers = std::ranges::count_if(workload.steps, [](const Step& step) {
      return sends_requests(step) && step.end == End::initiator && !step.posting.must_be_refused;
    });
    // The first and the last of a long case represent the rest.
    for (const std::ptrdiff_t victim : std::set<std::ptrdiff_t>{0, transfers - 1}) {
      std::ptrdiff_t number = workload.name == "domains.isolation" ? -1 : 0;
      near.on_post = [&](Handle, Request& request) {
        if (request.ends_transfer && number++ == victim) --request.length;
        return true;
      };
      EXPECT_EQ(run(workload).attempt.fault, FaultKind::data_mismatch)
          << workload.name << ", transfer " << victim;
    }
  }
}

Case stream_of(BandwidthShape shape) {
  return reshaped(built_in("stream.verified"), shape);
}

// A lap is 64 requests.
Case small_stream(Seconds time) {
  return stream_of({.request_bytes = 1_KiB, .queues = 2, .depth = 4, .time = time});
}

bool is_payload(const Request& request) {
  return request.opcode == Opcode::write && request.length >= 1_KiB;
}

TEST(Laps, EachByteDiffersFromThatOfThe254LapsBefore) {
  Random random{1};
  for (int round = 0; round < 200; ++round) {
    const Pattern first{.seed = random.next()};
    const std::uint64_t lap = random.below(100'000);
    const std::uint64_t at = random.below(24_MiB);
    for (std::uint64_t later = lap + 1; later <= lap + 254; ++later)
      ASSERT_NE(pattern_of_lap(first, lap).byte_at(at), pattern_of_lap(first, later).byte_at(at));
  }
}

TEST_F(EngineTest, AStreamVerifiesExactlyWhatItSentAndGivesNoSpeed) {
  for (const BandwidthShape shape : {BandwidthShape{1_KiB, 2, 4, 30ms},
                                     {1_KiB + 3, 3, 1, 0s},
                                     {25_MiB, 1, 1, 0s},
                                     {64_KiB, 2, 128, 50ms}}) {
    std::uint64_t sent = 0;
    near.on_post = [&](Handle, Request& request) {
      sent += is_payload(request) ? request.length : 0;
      return true;
    };
    const Case workload = stream_of(shape);
    const Attempt attempt = run(workload).attempt;
    EXPECT_EQ(attempt.outcome, Outcome::pass) << attempt.reason;
    EXPECT_EQ(attempt.bytes_verified, sent);
    EXPECT_GT(sent, payload_bytes(workload));
    EXPECT_EQ(attempt.gbps, std::nullopt);
  }
}

enum class Damage : std::uint8_t { wrong, missing, stale };

// Spoils one byte of one lap, on its way. All other bytes of all laps arrive as they should.
struct OneBadByte {
  Damage damage = Damage::wrong;
  std::uint64_t lap = 0;
  std::uint64_t offset = 0;
  std::uint64_t lap_bytes = 0;
  std::uint64_t sent = 0;
  std::byte of_first_lap{};

  bool operator()(Handle /*queue*/, Request& request) {
    if (!is_payload(request)) return true;
    const std::uint64_t position = std::exchange(sent, sent + request.length);
    const std::uint64_t inside = offset - position % lap_bytes;
    if (inside >= request.length) return true;
    auto& byte = *reinterpret_cast<std::byte*>(request.local_address + inside);
    if (position < lap_bytes) of_first_lap = byte;
    if (position / lap_bytes != lap) return true;
    const auto held = *reinterpret_cast<std::byte*>(request.remote_address + inside);
    byte = damage == Damage::wrong     ? byte ^ std::byte{0x40}
           : damage == Damage::missing ? held
                                       : of_first_lap;
    return true;
  }
};

void expect_found(const Judged& judged, const OneBadByte& bad) {
  SCOPED_TRACE(testing::Message{} << "lap " << bad.lap << ", offset " << bad.offset);
  ASSERT_EQ(judged.attempt.fault, FaultKind::data_mismatch) << judged.attempt.reason;
  const Fault& fault = judged.evidence->first_fault;
  EXPECT_THAT(fault.summary, HasSubstr("in lap " + std::to_string(bad.lap + 1) + ": 1 wrong byte"));
  EXPECT_EQ(fault.mismatch->first_offset_bytes, bad.offset);
  EXPECT_EQ(fault.mismatch->kind == MismatchKind::untouched, bad.damage == Damage::missing);
  EXPECT_LE(judged.attempt.bytes_verified, bad.lap * bad.lap_bytes + bad.offset);
  EXPECT_GE(judged.attempt.bytes_verified + 2_MiB, bad.lap * bad.lap_bytes);
}

TEST_F(EngineTest, AStreamFindsOneBadByteInAnyOneLap) {
  const Case workload = small_stream(30s);
  Random random{21};
  for (int round = 0; round < 8; ++round) {
    for (const Damage damage : {Damage::wrong, Damage::missing, Damage::stale}) {
      OneBadByte bad{damage, 2 + random.below(30), random.below(64_KiB), 64_KiB};
      if (round < 2) bad.offset = round * (64_KiB - 1);
      near.on_post = bad;
      expect_found(run(workload, random.next()), bad);
    }
  }
}

TEST_F(EngineTest, AStreamThatTwoThreadsCheckFindsOneBadByte) {
  Random random{22};
  for (const Damage damage : {Damage::wrong, Damage::missing, Damage::stale}) {
    const OneBadByte bad{damage, 2, random.below(24_MiB), 24_MiB};
    near.on_post = bad;
    expect_found(run(stream_of({.time = 30s}), random.next()), bad);
  }
}

TEST_F(EngineTest, AStreamChecksItsLastRequestThoughNoMarkCoversIt) {
  const OneBadByte bad{Damage::missing, 1, 1_KiB - 1, 64_KiB};
  near.on_post = bad;
  expect_found(run(small_stream(0s)), bad);
}

TEST_F(EngineTest, AStreamPassesWhereAWriteIsVisibleOnlyAfterAReadOnItsQueue) {
  std::map<void*, std::vector<std::pair<std::uint64_t, std::vector<std::byte>>>> unseen;
  near.on_post = [&](Handle queue, Request& request) {
    if (request.opcode == Opcode::read) {
      for (const auto& [address, bytes] : std::exchange(unseen[queue.object], {}))
        std::ranges::copy(bytes, reinterpret_cast<std::byte*>(address));
      return true;
    }
    const auto* const data = reinterpret_cast<const std::byte*>(request.local_address);
    unseen[queue.object].emplace_back(request.remote_address,
                                      std::vector(data, data + std::exchange(request.length, 0)));
    return true;
  };
  expect_pass(stream_of({.request_bytes = 1_KiB, .queues = 3, .depth = 4, .time = 50ms}));
}

TEST_F(EngineTest, AStreamWhoseMarksArriveDamagedStallsAndBlamesNoData) {
  near.on_post = [](Handle, Request& request) {
    if (request.opcode == Opcode::write && !is_payload(request)) request.length /= 2;
    return true;
  };
  const Attempt attempt = run(small_stream(0s)).attempt;
  EXPECT_EQ(attempt.fault, FaultKind::stall);
  EXPECT_THAT(attempt.reason.str(), HasSubstr("marks do not arrive"));
  EXPECT_EQ(attempt.bytes_verified, 0);
}

// Reading its data takes so long that a lap's check outlasts the stall timeout.
class SlowMemory final : public Memory {
 public:
  [[nodiscard]] MemoryKind kind() const override { return MemoryKind::host; }
  Result<Block> allocate(std::uint64_t bytes) override {
    Result<Block> block = host_memory().allocate(bytes);
    if (block.ok()) block->owner = this;
    return block;
  }
  Result<> release(const Block& block) override { return host_memory().release(block); }
  Result<std::span<const std::byte>> read(std::uint64_t address, std::uint64_t bytes) override {
    if (bytes >= 1_KiB && std::exchange(is_first_, false)) std::this_thread::sleep_for(900ms);
    return host_memory().read(address, bytes);
  }
  Result<> write(std::uint64_t address, std::uint64_t bytes, const Filler& fill) override {
    return host_memory().write(address, bytes, fill);
  }

 private:
  bool is_first_ = true;
};

TEST_F(EngineTest, AStreamThatWaitsForItsTargetsProcessorHasNotStalled) {
  SlowMemory slow;
  PerEnd<KeptMemory> kept;
  const Attempt attempt = run_two_ends({.workload = small_stream(0s), .stall_timeout = 300ms},
                                       {{&near}, {&far, &slow}}, kept)
                              .attempt;
  EXPECT_EQ(attempt.outcome, Outcome::pass) << attempt.reason;
}

TEST_F(EngineTest, AllConcurrentDomainsPostBeforeAnyIsPolled) {
  std::map<void*, int> early_posts;
  bool polled = false;
  near.on_post = [&](Handle queue, Request&) {
    if (!polled) ++early_posts[queue.object];
    return true;
  };
  near.on_poll = [&](Completions&) { polled = true; };
  expect_pass(built_in("domains.concurrent"));
  EXPECT_EQ(early_posts.size(), 4);
  for (const auto& queue : early_posts) EXPECT_EQ(queue.second, 4);
}

TEST_F(EngineTest, AStalledDomainDoesNotHoldUpTheOthers) {
  void* stalled = nullptr;
  near.on_post = [&](Handle queue, Request&) {
    if (stalled == nullptr) stalled = queue.object;
    return queue.object != stalled;
  };
  const Judged judged = run(built_in("domains.concurrent"));
  ASSERT_EQ(judged.attempt.fault, FaultKind::stall);
  const Evidence& evidence = *judged.evidence;
  EXPECT_GE(evidence.first_fault.seconds_without_progress, 300ms);
  EXPECT_EQ(evidence.data_landed, DataLanded::none);
  EXPECT_EQ(judged.attempt.failed_end, std::nullopt);
  for (const StepEvidence& step : evidence.steps) {
    if (step.action != "verify") continue;
    EXPECT_EQ(step.state, step.domain == 0 ? StepState::waiting : StepState::verified);
  }
  const QueueEvidence& queue = evidence.ends.initiator.queues.at(0);
  EXPECT_EQ(queue.domain, 0);
  EXPECT_EQ(queue.state, "RTS") << "it is captured before it is stopped";
  EXPECT_EQ(queue.posted, 4);
  EXPECT_EQ(queue.completed, 0);
  EXPECT_EQ(queue.outstanding.size(), 4);
  EXPECT_EQ(evidence.ends.target.queues.size(), 4);
}

TEST_F(EngineTest, LostCompletionsAreAStallWhoseDataLanded) {
  near.on_poll = [](Completions& polled) { polled.clear(); };
  const Judged judged = run(built_in("put.64k"));
  ASSERT_EQ(judged.attempt.fault, FaultKind::stall);
  EXPECT_EQ(judged.evidence->data_landed, DataLanded::all);
  EXPECT_EQ(judged.attempt.bytes_verified, 0);
}

TEST_F(EngineTest, ADomainIsReleasedWhileAnotherHasRequestsOutstanding) {
  std::size_t outstanding = 0;
  std::vector<std::size_t> at_each_release;
  near.on_post = [&](Handle, Request&) { return ++outstanding > 0; };
  near.on_poll = [&](Completions& polled) { outstanding -= polled.size(); };
  near.on_release = [&](Handle resource) {
    if (resource.kind == ResourceKind::qp) at_each_release.push_back(outstanding);
    return true;
  };
  expect_pass(built_in("domains.lifecycle"));
  EXPECT_THAT(at_each_release, ElementsAre(16, 16, 16, 0, 0));
}

TEST_F(EngineTest, CompletionsInReverseOrderPass) {
  std::size_t longest = 0;
  far.on_poll = [](Completions& polled) { std::ranges::reverse(polled); };
  near.on_poll = [&](Completions& polled) {
    longest = std::max(longest, polled.size());
    std::ranges::reverse(polled);
  };
  for (const char* name : {"put.small", "get.deep", "put.immediate"}) expect_pass(built_in(name));
  EXPECT_GT(longest, 1);
}

TEST_F(EngineTest, ACompletionThatIsNobodysFailsAtItsOwnEnd) {
  std::optional<Completion> last;
  const std::map<std::string, std::function<void(Completions&)>> tamperings{
      {"unknown", [](Completions& polled) { polled.push_back({.id = 0xdead0000}); }},
      {"zero", [](Completions& polled) { polled.emplace_back(); }},
      {"repeated",
       [](Completions& polled) {
         if (!polled.empty()) polled.push_back(polled.front());
       }},
      {"repeated when nothing is outstanding", [&](Completions& polled) {
         if (last) polled.push_back(*last);
         if (!polled.empty()) last = polled.front();
       }}};
  for (const auto& [name, tampering] : tamperings) {
    near.on_poll = tampering;
    const Attempt attempt = run(built_in("get.1k")).attempt;
    EXPECT_EQ(attempt.fault, FaultKind::completion_error) << name;
    EXPECT_EQ(attempt.failed_end, End::initiator) << name;
    EXPECT_THAT(attempt.reason, HasSubstr("not outstanding")) << name;
  }
}

Case four_chunks(Action action) {
  CaseBuilder c{"four.chunks", Level::by_name, ""};
  c.open();
  c.verify(c.transfer(action, {.bytes = 16_KiB, .posting = {.chunk = 4_KiB}}));
  return c.build();
}

TEST_F(EngineTest, TwoSwappedChunksAreMisplacedAtTheirOwnOffsets) {
  for (const Action action : {Action::put, Action::get}) {
    int number = 0;
    near.on_post = [&](Handle, Request& request) {
      if (++number == 2) request.remote_address += 8_KiB;
      if (number == 4) request.remote_address -= 8_KiB;
      return true;
    };
    const Judged judged = run(four_chunks(action));
    ASSERT_EQ(judged.attempt.fault, FaultKind::data_mismatch);
    const Fault& fault = judged.evidence->first_fault;
    EXPECT_EQ(fault.end, action == Action::put ? End::target : End::initiator);
    EXPECT_EQ(fault.mismatch->kind, MismatchKind::misplaced);
    EXPECT_EQ(fault.mismatch->first_offset_bytes, 4_KiB);
    EXPECT_EQ(fault.mismatch->belongs_at_offset_bytes, 12_KiB);
  }
}

TEST_F(EngineTest, TheFirstErrorIsKeptApartFromTheFlushesBehindIt) {
  int number = 0;
  near.on_post = [&](Handle, Request& request) {
    if (++number == 2) request.remote_key ^= 0x55U;
    return true;
  };
  const Judged judged = run(four_chunks(Action::put));
  ASSERT_EQ(judged.attempt.fault, FaultKind::completion_error);
  const Evidence& evidence = *judged.evidence;
  EXPECT_EQ(evidence.first_fault.completion->status, completion_status::remote_access);
  EXPECT_EQ(evidence.first_fault.completion->length_bytes, 4_KiB);
  EXPECT_EQ(evidence.data_landed, DataLanded::partial);
  EXPECT_EQ(evidence.landed_bytes, 4_KiB);
  EXPECT_TRUE(evidence.consequences.empty());
  const QueueEvidence& queue = evidence.ends.initiator.queues.at(0);
  EXPECT_THAT((std::array{queue.completed, queue.failed, queue.flushed}), ElementsAre(1, 1, 2));
  EXPECT_EQ(queue.state, "ERR");
}

TEST_F(EngineTest, AWrongImmediateIsAMismatch) {
  near.on_post = [](Handle, Request& request) {
    ++request.immediate;
    return true;
  };
  const Attempt attempt = run(built_in("put.immediate")).attempt;
  EXPECT_EQ(attempt.fault, FaultKind::data_mismatch);
  EXPECT_THAT(attempt.reason, HasSubstr("with immediate"));
}

TEST_F(EngineTest, AnAtomicThatLeavesAWrongLastValueIsAMismatch) {
  near.on_post = [](Handle, Request& request) {
    if (request.ends_transfer)
      ++(request.opcode == Opcode::fetch_add ? request.compare_or_add : request.swap);
    return true;
  };
  for (const char* name : {"atomic.fetch-add", "atomic.compare-swap"}) {
    EXPECT_EQ(run(built_in(name)).attempt.fault, FaultKind::data_mismatch) << name;
  }
}

TEST_F(EngineTest, AnAcceptedForeignKeyIsAnIsolationFault) {
  far.shares_one_domain = true;
  const Judged judged = run(built_in("domains.isolation"));
  ASSERT_EQ(judged.attempt.fault, FaultKind::isolation);
  EXPECT_EQ(judged.evidence->data_landed, DataLanded::all);
}

TEST_F(EngineTest, AForeignWriteThatLandsAlthoughItIsRefusedIsAMismatch) {
  far.shares_one_domain = true;
  near.on_poll = [first = true](Completions& polled) mutable {
    if (!polled.empty() && std::exchange(first, false)) {
      polled[0] = completion_with(polled[0].id, completion_status::remote_access);
    }
  };
  EXPECT_EQ(run(built_in("domains.isolation")).attempt.fault, FaultKind::data_mismatch);
}

TEST_F(EngineTest, ALeakThatNoCallReportsIsCounted) {
  int released = 0;
  far.on_release = [&](Handle resource) {
    return resource.kind != ResourceKind::cq || ++released > 3;
  };
  const Judged judged = run(built_in("lifecycle.churn"));
  EXPECT_EQ(judged.attempt.fault, FaultKind::teardown);
  EXPECT_EQ(judged.attempt.failed_end, End::target);
  EXPECT_EQ(judged.attempt.extras->leaked.get(), (Counts{{"qp", 0}, {"cq", 3}, {"mr", 0}}));
  EXPECT_FALSE(judged.fit.target);
}

}  // namespace
}  // namespace pairqual
