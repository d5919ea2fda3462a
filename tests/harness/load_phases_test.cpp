#include "harness/runners/load_phases.hpp"

#include <gmock/gmock.h>

#include <utility>

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Seconds window{1};

// Three senders, whose serials are 1, 2 and 3.
class LoadPhasesTest : public testing::Test, public Cluster {
 protected:
  LoadPhasesTest() {
    for (const std::uint64_t serial : {1, 2, 3}) phases_.join(serial, {}, window);
  }

  void answer(LoadPhase phase, std::initializer_list<std::uint64_t> serials) {
    for (const std::uint64_t serial : serials) phases_.on_answer({serial, phase});
  }

  // What is called once that much time has passed: "send 1".
  std::vector<std::string> after(Seconds time) {
    now_ += time;
    phases_.attend();
    return std::exchange(called_, {});
  }

  LoadPhases phases_{*this};

 private:
  [[nodiscard]] Rank size() const override { return 1; }
  void send(Rank /*to*/, RankMessage message) override {
    const auto& phase = std::get<PhaseMessage>(std::get<ToWorker>(message).order);
    called_.push_back(std::string{name_of(phase.phase)} + " " + std::to_string(phase.serial));
  }
  std::optional<Delivery> receive(Seconds /*timeout*/) override { return std::nullopt; }
  [[nodiscard]] Seconds elapsed() const override { return now_; }
  [[nodiscard]] std::optional<std::string> interruption() const override { return std::nullopt; }
  std::vector<Rank> ping_ranks() override { return {}; }
  void stop_workers() override {}

  Seconds now_{};
  std::vector<std::string> called_;
};

TEST_F(LoadPhasesTest, EachCueWaitsForEveryAnswerToTheOneBefore) {
  answer(LoadPhase::set_up, {1, 2});
  EXPECT_THAT(after(window), IsEmpty());
  answer(LoadPhase::set_up, {3});
  EXPECT_THAT(after({}), ElementsAre("send 1", "send 2", "send 3"));
  answer(LoadPhase::send, {1, 2, 3});
  EXPECT_THAT(after(window / 10), IsEmpty());
  EXPECT_THAT(after(window / 4), ElementsAre("measure 1", "measure 2", "measure 3"));
  answer(LoadPhase::measure, {1, 3});
  EXPECT_THAT(after(2 * window), IsEmpty());
  answer(LoadPhase::measure, {2});
  EXPECT_THAT(after({}), ElementsAre("stop 1", "stop 2", "stop 3"));
  EXPECT_THAT(after(100 * window), IsEmpty());
}

TEST_F(LoadPhasesTest, NoneWaitsForAPairThatFailed) {
  answer(LoadPhase::set_up, {1, 3});
  phases_.leave(2);
  EXPECT_THAT(after({}), ElementsAre("send 1", "send 3"));
}

TEST_F(LoadPhasesTest, ALatePairIsOnlyToldToStop) {
  answer(LoadPhase::set_up, {1, 3});
  EXPECT_THAT(after(Seconds{32}), ElementsAre("send 1", "send 3"));
  answer(LoadPhase::set_up, {2});
  answer(LoadPhase::send, {1, 3});
  EXPECT_THAT(after(window), ElementsAre("measure 1", "measure 3"));
  answer(LoadPhase::measure, {1});
  EXPECT_THAT(after(Seconds{32}), ElementsAre("stop 1", "stop 2", "stop 3"));
}

}  // namespace
}  // namespace pairqual
