// A sender's part in a load round: it starts, measures and stops on the conductor's word. Outside a
// round it holds nothing back and measures nothing.
#pragma once

#include "harness/protocol/worker_messages.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {

class LoadSender {
 public:
  LoadSender(const Assignment& assignment, const Ledger& ledger, SupervisorLink& link);

  void on_phase(PhaseMessage phase);
  // Answers the phases that it has reached. Call it whenever the engine has advanced.
  void update(bool ready_to_post);

  [[nodiscard]] bool holds_back() const {
    return assignment_.follows_load_phases && called_ < LoadPhase::send;
  }
  [[nodiscard]] bool keeps_sending() const {
    return assignment_.follows_load_phases && called_ < LoadPhase::stop;
  }
  // Replaces the figure of the whole transfer with that of the time in which all sent, if any.
  void correct(Measurements& measured) const;

 private:
  struct Count {
    Clock::time_point time;
    std::uint64_t completions = 0;
  };

  void answer(LoadPhase phase);

  const Assignment& assignment_;
  const Ledger& ledger_;
  SupervisorLink& link_;
  LoadPhase called_ = LoadPhase::set_up;
  Clock::time_point called_at_ = Clock::now();
  std::optional<LoadPhase> answered_;
  std::optional<Count> opening_;
  std::optional<double> completions_per_second_;
};

}  // namespace pairqual
