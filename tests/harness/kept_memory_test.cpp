// Attempts in a row on one pair of simulated workers, which keep their large memory between them.
#include <gmock/gmock.h>

#include <cerrno>

#include "cases/builder.hpp"
#include "harness/runners/memory_budget.hpp"
#include "harness/transport/forwarding.hpp"
#include "harness/transport/sim/sim_transport.hpp"
#include "harness/worker/worker.hpp"
#include "tests/harness/support/two_ends.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Watched final : public ForwardingTransport {
 public:
  using ForwardingTransport::ForwardingTransport;

  std::vector<std::uint64_t> registered_mebibytes;
  std::uint64_t max_regions = 0;
  std::optional<ResourceKind> refuses_to_release;
  bool leaves_out_a_byte = false;

  Result<Region> register_memory(Handle domain, const Block& block, Ordering ordering) override {
    registered_mebibytes.push_back(block.bytes / 1_MiB);
    max_regions = std::max(max_regions, regions() + 1);
    return ForwardingTransport::register_memory(domain, block, ordering);
  }
  Result<> release(Handle resource) override {
    if (resource.kind == refuses_to_release) return call_failed("release", EIO);
    return ForwardingTransport::release(resource);
  }
  Result<Posted> post(Handle queue, const Request& request) override {
    Request changed = request;
    if (leaves_out_a_byte && request.ends_transfer) --changed.length;
    return ForwardingTransport::post(queue, changed);
  }

  std::uint64_t regions() { return count_resources()->at("mr"); }
};

Case transfer(Action action, std::uint64_t bytes, int domains = 1) {
  CaseBuilder c{"large", Level::by_name, ""};
  for (int domain = 0; domain < domains; ++domain) c.open();
  c.verify(c.transfer(action, {.bytes = bytes}));
  return c.build();
}

class KeptMemoryTest : public testing::Test {
 protected:
  void SetUp() override {
    const MemoryLimits limits = MemoryLimits::of_this_process();
    if (!limits.allow_keeping(9_MiB) || !limits.allow_keeping(13_MiB))
      GTEST_SKIP() << "KEPT MEMORY WAS NOT TESTED: this process's ulimit -l or -v rules it out";
  }

  Judged run(Case workload, bool may_keep = true) {
    return run_two_ends({.seed = 1, .workload = std::move(workload), .may_keep_memory = may_keep},
                        near, far, kept);
  }

  void expect_pass(Case workload, bool may_keep = true) {
    const Attempt attempt = run(std::move(workload), may_keep).attempt;
    EXPECT_EQ(attempt.outcome, Outcome::pass) << attempt.reason;
  }

  Result<> close_target() { return close_device(far, SharedLedger::create().get(), kept.target); }

  const Case large = transfer(Action::put, 9_MiB);
  PerEnd<SimTransport> devices;
  Watched near{devices.initiator};
  Watched far{devices.target};
  PerEnd<KeptMemory> kept;
};

TEST_F(KeptMemoryTest, OneRegistrationServesEveryLargeCaseThatFitsIt) {
  expect_pass(large);
  expect_pass(transfer(Action::get, 12_MiB));
  expect_pass(large);
  expect_pass(transfer(Action::put, 12_MiB));
  EXPECT_THAT(far.registered_mebibytes, ElementsAre(9, 12));
  EXPECT_EQ(far.max_regions, 1) << "the smaller goes before the larger comes";
  EXPECT_EQ(*far.count_resources(), (Counts{{"qp", 0}, {"cq", 0}, {"mr", 1}}));
  EXPECT_EQ(kept.target->block.address % 2_MiB, 0);
  EXPECT_TRUE(close_target().ok());
  EXPECT_EQ(far.regions(), 0);
}

TEST_F(KeptMemoryTest, WhatTheSameSeedLeftThereDoesNotPass) {
  for (const Action action : {Action::put, Action::get}) {
    near.leaves_out_a_byte = false;
    expect_pass(transfer(action, 9_MiB));
    near.leaves_out_a_byte = true;
    const Judged judged = run(transfer(action, 9_MiB));
    ASSERT_EQ(judged.attempt.fault, FaultKind::data_mismatch);
    EXPECT_EQ(judged.evidence->first_fault.mismatch->kind, MismatchKind::untouched);
    EXPECT_EQ(judged.evidence->cleanup.target.released,
              (Counts{{"qp", 1}, {"cq", 1}, {"mr", 1}, {"pd", 1}, {"memory", 1}}));
    EXPECT_FALSE(kept.initiator || kept.target);
  }
  EXPECT_THAT(far.registered_mebibytes, ElementsAre(9, 9));
}

TEST_F(KeptMemoryTest, SmallCasesRegisterTheirOwnAndLeaveItKept) {
  expect_pass(large);
  for (const char* name : {"put.1k", "domains.lifecycle", "domains.isolation"}) {
    far.registered_mebibytes.clear();
    expect_pass(built_in(name));
    EXPECT_EQ(far.registered_mebibytes.size(), built_in(name).domains.size());
    EXPECT_TRUE(kept.target);
  }
}

TEST_F(KeptMemoryTest, ItGoesBeforeACaseThatCountsLeaksOrNeedsItsRoom) {
  const std::vector<std::pair<Case, bool>> attempts{{built_in("lifecycle.reuse"), true},
                                                    {transfer(Action::put, 33_MiB, 2), true},
                                                    {large, false}};
  for (const auto& attempt : attempts) {
    expect_pass(large);
    far.max_regions = 0;
    expect_pass(attempt.first, attempt.second);
    EXPECT_EQ(far.max_regions, attempt.first.domains.size());
    EXPECT_EQ(far.regions(), 0);
  }
}

TEST_F(KeptMemoryTest, ThePeersFailedReleaseLeavesNothingKept) {
  far.refuses_to_release = ResourceKind::qp;
  const Judged judged = run(large);
  ASSERT_EQ(judged.attempt.fault, FaultKind::teardown);
  EXPECT_FALSE(kept.initiator || kept.target);
  EXPECT_EQ(near.regions(), 0);
  EXPECT_EQ(judged.evidence->cleanup.target.leaked.at("memory"), 1);
}

TEST_F(KeptMemoryTest, AFailureToGiveItUpIsAFaultOfItsOwnEnd) {
  expect_pass(large);
  far.refuses_to_release = ResourceKind::mr;
  const Judged judged = run(transfer(Action::put, 12_MiB));
  ASSERT_EQ(judged.attempt.fault, FaultKind::teardown);
  EXPECT_EQ(judged.attempt.failed_end, End::target);
  EXPECT_EQ(judged.evidence->cleanup.target.leaked, (Counts{{"mr", 1}, {"pd", 1}, {"memory", 1}}));
}

TEST_F(KeptMemoryTest, AFailureToReleaseItFailsTheClosing) {
  expect_pass(large);
  far.refuses_to_release = ResourceKind::mr;
  const Result<> closed = close_target();
  ASSERT_FALSE(closed.ok());
  EXPECT_THAT(closed.error().message, HasSubstr("Input/output error"));
}

TEST(MemoryLimits, KeepingNeverBringsALaterCaseNearALimit) {
  EXPECT_TRUE(MemoryLimits{}.allow_keeping(257_MiB));
  EXPECT_TRUE(MemoryLimits{.pinned = 1_GiB}.allow_keeping(257_MiB));
  EXPECT_TRUE(MemoryLimits{.pinned = 8_MiB}.allow_keeping(257_MiB)) << "it is not enforced";
  EXPECT_FALSE(MemoryLimits{.pinned = 257_MiB}.allow_keeping(257_MiB));
  EXPECT_FALSE(MemoryLimits{.pinned = 300_MiB}.allow_keeping(257_MiB));
  EXPECT_FALSE(MemoryLimits{.address_space = 1_GiB}.allow_keeping(257_MiB));
}

TEST(MemoryBudget, WorkersKeepMemoryOnlyWhereAllCanAndALoopbackPairStillFits) {
  PlanOptions options;
  options.cases = {built_in("put.1k"), built_in("put.chunked")};

  Fleet fleet{.hosts = std::vector<Host>(2)};
  for (const std::size_t host : {0, 0, 0, 0, 1, 1, 1, 1, 1})
    fleet.devices.push_back({.host = host});
  for (Host& host : fleet.hosts) host.survey.available_memory_bytes = 2000_MiB;

  const auto keeps = [&](DeviceIndex device) {
    return MemoryBudget{fleet, options}.keeps_memory({.pair = {device, device}}, End::initiator);
  };
  EXPECT_TRUE(keeps(0));
  EXPECT_FALSE(keeps(4));
  // Of 1,600 MiB, four kept regions leave room for one more worker, and no kept region for six.
  const auto at_once = [&](Pair pair) {
    MemoryBudget budget{fleet, options};
    const Task task{
        .pair = pair, .case_index = 1, .workers = {0, pair.initiator == pair.target ? 1U : 0U}};
    int tasks = 0;
    while (tasks < 100 && budget.take(task)) ++tasks;
    budget.give_back(task);
    EXPECT_TRUE(budget.take(task));
    return tasks;
  };
  EXPECT_EQ(at_once({0, 0}), 1);
  EXPECT_EQ(at_once({4, 5}), 3);

  options.cases.push_back(built_in("load.incast"));
  EXPECT_FALSE(keeps(0)) << "its senders' targets would not fit";
  options.cases.pop_back();
  options.isolation = Isolation::pair;
  EXPECT_FALSE(keeps(0));
}

}  // namespace
}  // namespace pairqual
