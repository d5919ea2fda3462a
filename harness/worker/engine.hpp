// Runs one end of a case's graph of steps. Both ends run the same graph: each does its own steps as
// they become ready, and tells the other.
#pragma once

#include "harness/worker/request_pump.hpp"
#include "harness/worker/stall_watch.hpp"
#include "harness/worker/yield_pace.hpp"

namespace pairqual {

class Engine {
 public:
  explicit Engine(AttemptContext& context);

  void on_news(PeerNews news);
  // Does all that can be done without waiting. Gives whether anything happened.
  bool advance();
  // Ends all work on a stream's buffer. It must come before the memory is released.
  void stop_stream();
  // Whether every step has finished at both ends.
  [[nodiscard]] bool finished() const;
  // Whether work is under way that no message will announce the end of.
  [[nodiscard]] bool must_poll() const {
    return pump_.outstanding() > 0 || pump_.is_refused() || domains_.in_handshake() ||
           (stream_ && stream_->running());
  }
  // Whether a transfer of either end is under way that moves only while this end polls.
  [[nodiscard]] bool must_spin() const;

  // Whether a transfer waits for no other step, and for no connection.
  [[nodiscard]] bool transfer_is_due() const;

  // How much is right of each transfer that lands here, may have begun, and is not yet verified.
  [[nodiscard]] std::vector<Landing> landings() const;

  Domains& domains() { return domains_; }
  RequestPump& pump() { return pump_; }
  Measurements& measured() { return measured_; }

 private:
  struct Progress {
    bool begun = false;  // at this end
    bool posted = false;
    PerEnd<bool> finished;
  };

  [[nodiscard]] bool is_finished(StepIndex index) const;
  [[nodiscard]] bool is_ready(StepIndex index) const;
  [[nodiscard]] bool may_be_landing_here(StepIndex index) const;
  bool begin_ready_steps(StepNews& news);
  // Gives whether the step has finished at this end.
  bool work_on(StepIndex index);
  bool verify(StepIndex index);
  bool verify_end_of_stream(StepIndex index);
  bool judge(const Result<std::optional<Mismatch>>& checked, StepIndex index);
  bool work_on_stream() { return stream_ && stream_->work(); }
  bool consume(StepIndex index);
  bool move_data();
  // How long move_data() goes on after the last thing that moved.
  [[nodiscard]] Clock::duration idle_spin() const;
  void warm_up();
  bool lend_progress();
  void note(const StepNews& news, End end);

  [[nodiscard]] const ActiveTransfer* awaited_transfer() const;
  // A number that changes when data arrives here, or when this end has kept it from moving.
  std::uint64_t signs_of_progress();
  void judge_stall(std::uint64_t peers_samples);

  AttemptContext& context_;
  Domains domains_;
  std::optional<Stream> stream_;
  std::optional<std::uint64_t> streamed_bytes_;  // once the peer's stream has ended
  RequestPump pump_;
  StallWatch watch_;
  std::vector<Progress> progress_;
  Measurements measured_;
  bool warm_ = false;
  YieldPace yields_;
  std::optional<Clock::time_point> last_spin_;
  std::uint64_t pauses_ = 0;  // between spins
};

}  // namespace pairqual
