// One end's work on a streamed PUT: the sender fills each lap, and the target checks it.
//
// A message through the supervisors takes longer than a lap at 400 Gb/s. So each end keeps a mark
// in its region: the sender how far the data is visible at the target, and the target how far it
// has checked. The sender WRITEs its own to the target, and READs the target's. A mark carries a
// check value, so a torn or damaged one is ignored. Where the stream ends is told by a message, so
// no lost mark can leave a byte unchecked.
#pragma once

#include "harness/memory/laps.hpp"
#include "harness/worker/domains.hpp"

namespace pairqual {

// Failures are raised in the context.
class Stream {
 public:
  // Where the marks lie in a region's scratch bytes.
  static constexpr std::uint32_t mark_bytes = 16;
  static constexpr std::uint64_t own_mark_offset = 16;
  static constexpr std::uint64_t peers_mark_offset = 32;

  Stream(AttemptContext& context, const Domains& domains, StepIndex transfer);

  // Fills or checks one piece. Gives whether there was any.
  bool work();
  // When it returns, nothing touches the region any more.
  void stop();

  void allow(std::uint64_t position) { laps_.allow(position); }
  // How far it has filled, or has checked.
  [[nodiscard]] std::uint64_t done() const { return laps_.done(); }
  [[nodiscard]] std::uint64_t bytes_verified() const { return sends_ ? 0 : done(); }
  [[nodiscard]] bool running() const { return running_; }
  // A number that changes while this end's processor is what the stream waits for.
  std::uint64_t signs_of_progress();

  void set_own_mark(std::uint64_t position);
  // The highest that has arrived.
  std::uint64_t peers_mark();

 private:
  [[nodiscard]] std::uint64_t check_value(std::uint64_t position) const;

  AttemptContext& context_;
  StepIndex transfer_;
  bool sends_;
  GuardedBuffer buffer_;
  std::uint64_t scratch_;
  LapWork laps_;
  bool running_ = true;
  std::uint64_t own_mark_ = 0;
  std::uint64_t peers_mark_ = 0;
  std::uint64_t times_behind_ = 0;
};

}  // namespace pairqual
