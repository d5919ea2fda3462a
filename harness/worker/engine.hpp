// Runs one end of a case's graph of steps. Both ends run the same graph: each does its own steps as
// they become ready, and tells the other.
#pragma once

#include "harness/worker/request_pump.hpp"
#include "harness/worker/stall_watch.hpp"

namespace pairqual {

class Engine {
 public:
  explicit Engine(AttemptContext& context);

  void on_news(PeerNews news);
  // Does all that can be done without waiting. Gives whether anything happened.
  bool advance();
  // Whether every step has finished at both ends.
  [[nodiscard]] bool finished() const;
  // Whether work is under way that no message will announce the end of.
  [[nodiscard]] bool must_poll() const {
    return pump_.outstanding() > 0 || domains_.in_handshake();
  }

  // Whether a transfer waits for no other step.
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
  void consume(const Step& step);
  bool move_data();
  void note(const StepNews& news, End end);

  [[nodiscard]] const ActiveTransfer* awaited_transfer() const;
  [[nodiscard]] std::uint64_t changed_samples() const;
  void judge_stall(std::uint64_t peers_samples);

  AttemptContext& context_;
  Domains domains_;
  RequestPump pump_;
  StallWatch watch_;
  std::vector<Progress> progress_;
  Measurements measured_;
};

}  // namespace pairqual
