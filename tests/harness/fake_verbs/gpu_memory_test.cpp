// A card's memory on the real verbs transport. The host faults on its addresses, as on a real
// one's.
#include <gmock/gmock.h>

#include <cerrno>

#include "harness/backends/backends.hpp"
#include "tests/harness/fake_verbs/fake_verbs.hpp"
#include "tests/harness/support/two_ends.hpp"

namespace pairqual {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class FakeCard final : public Memory {
 public:
  [[nodiscard]] MemoryKind kind() const override { return MemoryKind::cuda; }

  Result<Block> allocate(std::uint64_t bytes) override {
    Result<Block> block = host_memory().allocate(bytes);
    if (!block.ok()) return block;
    block->owner = this;
    block->address |= fake_card_bit;
    return block;
  }
  Result<> release(const Block& block) override {
    Block own = block;
    own.address ^= fake_card_bit;
    return host_memory().release(own);
  }
  Result<DmaBuf> export_dma_buf(const Block& block) override {
    return exports ? DmaBuf{fake_dma_buf, fake_dma_buf_offset} : Memory::export_dma_buf(block);
  }
  Result<std::span<const std::byte>> read(std::uint64_t address, std::uint64_t bytes) override {
    return host_memory().read(address ^ fake_card_bit, bytes);
  }
  Result<> write(std::uint64_t address, std::uint64_t bytes, const Filler& fill) override {
    return host_memory().write(address ^ fake_card_bit, bytes, fill);
  }

  bool exports = true;
};

struct CardRig : FakeVerbs {
  Assignment assignment{.seed = 7, .workload = built_in("put.64k")};
  PerEnd<FakeCard> cards;
  PerEnd<std::unique_ptr<Transport>> transports{make_transport({"verbs", "fake0"}),
                                                make_transport({"verbs", "fake1"})};

  Attempt run() {
    PerEnd<KeptMemory> kept;
    const Judged judged = run_two_ends(
        assignment,
        {{transports.initiator.get(), &cards.initiator}, {transports.target.get(), &cards.target}},
        kept);
    EXPECT_THAT(breaches, IsEmpty());
    for (const End end : both_ends) EXPECT_THAT(count(end, true), IsEmpty());
    return judged.attempt;
  }
};

TEST(CardMemory, EachEndTakesTheRouteThatItHas) {
  for (const char* name : {"put.64k", "get.64k"}) {
    CardRig rig;
    rig.assignment.workload = built_in(name);
    rig.devices.initiator.has_peer_memory = true;
    rig.devices.target.has_dma_buf = true;
    const Attempt attempt = rig.run();
    EXPECT_EQ(attempt.outcome, Outcome::pass) << attempt.reason;
    EXPECT_EQ(attempt.bytes_verified, 64_KiB);
    ASSERT_TRUE(attempt.extras->gpus);
    EXPECT_EQ(attempt.extras->gpus->initiator.route, "peer-memory");
    EXPECT_EQ(attempt.extras->gpus->target.route, "dma-buf");
  }
}

TEST(CardMemory, ARefusalIsTheEnvironmentsAndNothingIsSent) {
  struct Refusal {
    bool exports;
    int error;
    const char* reason;
    const char* remedy;
  };
  for (const Refusal& refusal :
       {Refusal{true, EOPNOTSUPP, "ibv_reg_dmabuf_mr: Operation not supported", "nvidia_peermem"},
        Refusal{true, ENOMEM, "ibv_reg_dmabuf_mr: Cannot allocate memory", "BAR1"},
        Refusal{false, 0, "ibv_reg_mr: Bad address", "nvidia_peermem"}}) {
    CardRig rig;
    rig.devices.initiator.has_peer_memory = true;
    rig.cards.target.exports = refusal.exports;
    rig.devices.target.failures[{"ibv_reg_dmabuf_mr", 0}] = refusal.error;
    const Attempt attempt = rig.run();
    EXPECT_EQ(attempt.outcome, Outcome::error);
    EXPECT_EQ(attempt.failed_end, End::target);
    EXPECT_THAT(attempt.reason.str(), HasSubstr(refusal.reason));
    EXPECT_THAT(attempt.remedy.str(), HasSubstr(refusal.remedy));
    EXPECT_EQ(rig.devices.target.calls["ibv_reg_mr"], 1);
    EXPECT_EQ(rig.devices.initiator.calls["ibv_post_send"], 0);
  }
}

TEST(CardMemory, OnlyItsQueuePairsHaveNoScatterToCqe) {
  CardRig rig;
  for (const End end : both_ends) rig.devices[end].has_dma_buf = true;
  ASSERT_EQ(rig.run().outcome, Outcome::pass);
  EXPECT_THAT(std::exchange(rig.devices.target.scatters_to_cqe, {}), testing::ElementsAre(false));
  run_two_ends(rig.assignment, *rig.transports.initiator, *rig.transports.target);
  EXPECT_THAT(rig.devices.target.scatters_to_cqe, testing::ElementsAre(true));
}

TEST(CardMemory, InlineDataIsNotApplicable) {
  CardRig rig;
  rig.assignment.workload = built_in("put.inline");
  EXPECT_EQ(rig.run().outcome, Outcome::not_applicable);
  EXPECT_TRUE(rig.resources.empty());
}

}  // namespace
}  // namespace pairqual
