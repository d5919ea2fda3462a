// Gathers one end's evidence and measurements, and sends its reports.
#pragma once

#include "harness/worker/engine.hpp"

namespace pairqual {

class Capture {
 public:
  Capture(AttemptContext& context, Engine& engine) : context_{context}, engine_{engine} {}

  // Reads the counters that later changes are taken against, and drops earlier events.
  void take_baseline(Seconds counter_lag);
  // Events carry no time of their own, so they are fetched often enough to give them one.
  void collect_events_now_and_then();
  // For an attempt that passed: retransmissions and link flaps.
  void measure_port();

  // Saves the state of a halted attempt and changes nothing. The ledger goes out first, and each
  // call into a device that may be wedged only after all that is safer has been sent.
  void capture();

  void report(Stage stage);

 private:
  EndEvidence& evidence() { return report_.evidence.edit(); }
  void collect_events();
  void note_link_down(Timestamp time, const std::string& member = {});
  // Reads them, and notes a link that they show to have gone down.
  Counts read_counters();
  void query_queues();
  void view_device();

  AttemptContext& context_;
  Engine& engine_;
  EndReport report_{.serial = context_.assignment.serial, .end = context_.end()};
  Counts baseline_;
  Seconds counter_lag_{};
  Clock::time_point events_collected_ = Clock::now();
};

}  // namespace pairqual
