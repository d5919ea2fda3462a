// A slot with real processes as its workers.
#include "harness/supervisor/worker_slot.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <deque>
#include <stdexcept>

namespace {
// While this is set, no signal reaches a worker, as if it were stuck in the kernel.
bool signals_are_ignored = false;
}  // namespace

// The linker's --wrap chooses these names.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __real_kill(pid_t id, int number);
extern "C" int __wrap_kill(pid_t id, int number) {
  return signals_are_ignored ? 0 : __real_kill(id, number);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace pairqual {
namespace {

using testing::HasSubstr;

// Keeps what the slot tells the conductor.
class Mailbox final : public Cluster {
 public:
  [[nodiscard]] Rank size() const override { return 1; }
  void send(Rank /*to*/, RankMessage message) override {
    replies.push_back(std::get<FromWorker>(std::move(message)).reply);
  }
  std::optional<Delivery> receive(Seconds /*timeout*/) override { return std::nullopt; }
  [[nodiscard]] Seconds elapsed() const override { return {}; }
  [[nodiscard]] std::optional<std::string> interruption() const override { return std::nullopt; }
  std::vector<Rank> ping_ranks() override { return {}; }
  void stop_workers() override {}

  std::deque<Reply> replies;
};

class Slot : public testing::Test {
 protected:
  void TearDown() override { signals_are_ignored = false; }

  void open(const std::string& device, Seconds hang_timeout) {
    slot_.emplace(mailbox_, 0, PortSpec{.backend = "sim", .device = device},
                  SupervisionSettings{.hang_timeout = hang_timeout});
  }
  void SetUp() override { open("sim0", Seconds{30}); }

  void assign(const std::string& script, bool fresh_worker = false) {
    slot_->order(Assignment{.serial = ++serial_,
                            .end = End::target,
                            .workload = {.name = script},
                            .fresh_worker = fresh_worker});
  }

  void tick_until(auto done) {
    const Clock::time_point begun = Clock::now();
    std::vector<pollfd> ready;
    for (slot_->tick(ready); !done(); slot_->tick(ready)) {
      if (Clock::now() - begun > Seconds{60}) throw std::runtime_error("the slot did not go on");
      Seconds timeout{0.002};
      ready.clear();
      slot_->prepare_wait(ready, timeout);
      wait_for_events(ready, timeout);
      std::erase_if(ready, [](const pollfd& one) { return one.revents == 0; });
    }
  }

  template <class Expected>
  Expected next() {
    tick_until([&] { return !mailbox_.replies.empty(); });
    auto reply = std::get<Expected>(mailbox_.replies.front());
    mailbox_.replies.pop_front();
    return reply;
  }

  EndReport report_of(const std::string& script, bool fresh_worker = false) {
    assign(script, fresh_worker);
    return next<EndReport>();
  }

  EndReport tear_down() {
    slot_->order(AttemptSignal{serial_, Signal::tear_down});
    return next<EndReport>();
  }

  // The process that passes an attempt now.
  pid_t worker(bool fresh_worker = false) {
    const EndReport report = report_of("pass", fresh_worker);
    EXPECT_FALSE(report.halted);
    EXPECT_EQ(report.serial, serial_);
    return static_cast<pid_t>(report.measured.bytes_verified);
  }

  static bool exists(pid_t id) { return __real_kill(id, 0) == 0; }
  static Fault fault_of(const EndReport& report) { return report.stop_cause.value().fault.value(); }

  Mailbox mailbox_;
  std::optional<WorkerSlot> slot_;
  std::uint64_t serial_ = 0;
};

TEST_F(Slot, KeepsItsWorkerUntilAFreshOneIsAskedFor) {
  const pid_t first = worker();
  EXPECT_EQ(worker(), first);
  EXPECT_NE(worker(true), first);
  EXPECT_FALSE(exists(first));
}

TEST_F(Slot, EndsTheWorkerOfAFaultBeforeItSaysFinished) {
  const pid_t first = worker();
  EXPECT_EQ(report_of("fault").stage, Stage::holding);
  EXPECT_TRUE(exists(first));
  const EndReport last = tear_down();
  EXPECT_EQ(last.stage, Stage::finished);
  EXPECT_FALSE(last.unkillable);
  EXPECT_FALSE(exists(first));
  EXPECT_NE(worker(), first);
}

TEST_F(Slot, SpeaksForAWorkerThatEnds) {
  const EndReport report = report_of("exit");
  EXPECT_EQ(fault_of(report).kind, FaultKind::crash);
  EXPECT_EQ(fault_of(report).end, End::target);
  EXPECT_THAT(fault_of(report).summary, HasSubstr("exit 9"));
  EXPECT_EQ(tear_down().stage, Stage::finished);
  EXPECT_TRUE(exists(worker()));
}

TEST_F(Slot, BlamesNoDeviceForAWorkerThatIsKilledFromOutside) {
  const pid_t first = worker();
  assign("hang");
  ASSERT_EQ(__real_kill(first, SIGKILL), 0);
  const StopCause cause = next<EndReport>().stop_cause.value();
  EXPECT_TRUE(cause.killed);
  EXPECT_FALSE(cause.fault);
  EXPECT_EQ(cause.error.value().blame, Error::Blame::environment);
}

TEST_F(Slot, LeavesAHungWorkerForTheCollectorUntilTheTeardown) {
  open("sim0", Seconds{1});
  const pid_t first = worker();
  const EndReport report = report_of("hang");
  EXPECT_EQ(report.stage, Stage::holding);
  EXPECT_EQ(fault_of(report).kind, FaultKind::hang);
  EXPECT_TRUE(exists(first));
  EXPECT_FALSE(tear_down().unkillable);
  EXPECT_FALSE(exists(first));
}

TEST_F(Slot, AnswersForADeviceThatHangsWhenItIsDescribed) {
  open("hangs", Seconds{0.2});
  slot_->order(DeviceOrder::describe);
  EXPECT_EQ(next<DeviceReply>().lost, FaultKind::hang);
}

TEST_F(Slot, KeepsWhatComesBeforeItsAssignmentAndDropsWhatComesAfterIt) {
  worker();
  slot_->order(PhaseMessage{serial_, LoadPhase::stop});
  slot_->order(PhaseMessage{serial_ + 1, LoadPhase::send});
  assign("echo");
  EXPECT_EQ(next<PhaseMessage>().phase, LoadPhase::send);
  EXPECT_EQ(next<EndReport>().stage, Stage::finished);
}

TEST_F(Slot, AnswersEveryOrderWhileItsWorkerCannotBeKilledAndStartsNoSecondOne) {
  const pid_t stuck = worker();
  EXPECT_EQ(report_of("fault").stage, Stage::holding);
  signals_are_ignored = true;
  const EndReport last = tear_down();
  EXPECT_EQ(last.stage, Stage::finished);
  EXPECT_TRUE(last.unkillable);
  EXPECT_TRUE(exists(stuck));

  const EndReport refused = report_of("pass");
  EXPECT_EQ(refused.stage, Stage::finished);
  EXPECT_TRUE(refused.halted && refused.unkillable);
  EXPECT_THAT(fault_of(refused).summary, HasSubstr("cannot be killed"));
  slot_->order(DeviceOrder::close);
  EXPECT_EQ(next<DeviceReply>().lost, FaultKind::hang);
  EXPECT_FALSE(slot_->shut_down());

  // Nor does the port's slot in the job's next run.
  WorkerSlot earlier = std::move(slot_.value());
  open("sim0", Seconds{30});
  slot_->take_worker_of(earlier);
  EXPECT_TRUE(report_of("pass").unkillable);

  signals_are_ignored = false;
  tick_until([&] { return slot_->shut_down(); });
  EXPECT_NE(worker(), stuck);
}

}  // namespace
}  // namespace pairqual
