#include "harness/worker/stream.hpp"

#include <fmt/format.h>

#include <cstring>

namespace pairqual {
namespace {

using Mark = std::array<std::uint64_t, 2>;  // a position, and its check value
static_assert(sizeof(Mark) == Stream::mark_bytes &&
              Stream::peers_mark_offset + sizeof(Mark) <= RegionLayout::scratch_bytes);

// On a card, the copy of a mark may wait for the stream's own copies. If it hangs, the supervisor
// must know that, or it would blame this end for a path that has stalled.
class MarkAccess {
 public:
  MarkAccess(Ledger& ledger, Call call)
      : ledger_{ledger}, before_{ledger.call.exchange(call, std::memory_order_relaxed)} {}
  MarkAccess(const MarkAccess&) = delete;
  MarkAccess& operator=(const MarkAccess&) = delete;
  ~MarkAccess() { ledger_.call.store(before_, std::memory_order_relaxed); }

 private:
  Ledger& ledger_;
  Call before_;
};

}  // namespace

Stream::Stream(AttemptContext& context, const Domains& domains, StepIndex transfer)
    : context_{context},
      transfer_{transfer},
      sends_{context.workload().steps[transfer].end == context.end()},
      buffer_{domains.buffer(sends_ ? context.workload().steps[transfer].from
                                    : context.workload().steps[transfer].to)},
      scratch_{domains.scratch(context.workload().steps[transfer].domain).address},
      laps_{buffer_, sends_ ? LapWork::Job::fill : LapWork::Job::check} {}

bool Stream::work() {
  if (!running_) return false;
  if (!sends_) laps_.allow(peers_mark());
  bool worked = false;
  if (laps_.is_behind() && !context_.halted()) {
    context_.ledger.enter(sends_ ? Call::fill : Call::verify);
    worked = laps_.work();
    if (const auto problem = laps_.problem();
        problem && context_.succeeded(problem->found, transfer_)) {
      const Mismatch& mismatch = *problem->found;
      context_.raise({.kind = FaultKind::data_mismatch,
                      .summary = fmt::format("in lap {}: {}", problem->lap + 1, describe(mismatch)),
                      .step = transfer_,
                      .mismatch = mismatch});
    }
    context_.ledger.enter(Call::poll);
  }
  if (!sends_ && !context_.halted()) set_own_mark(done());
  return worked;
}

void Stream::stop() {
  running_ = false;
  laps_.stop();
}

std::uint64_t Stream::signs_of_progress() {
  if (!sends_) laps_.allow(peers_mark());
  if (running_ && laps_.is_behind()) ++times_behind_;
  return done() + times_behind_;
}

void Stream::set_own_mark(std::uint64_t position) {
  if (std::exchange(own_mark_, position) == position || !running_) return;
  const Mark mark{position, check_value(position)};
  // The peer may overwrite what was checked as soon as it sees this.
  std::atomic_thread_fence(std::memory_order_release);
  const MarkAccess access{context_.ledger, Call::fill};
  context_.succeeded(buffer_.memory->write(scratch_ + own_mark_offset, sizeof mark,
                                           [&](std::span<std::byte> into) {
                                             std::memcpy(into.data(), mark.data(), sizeof mark);
                                           }),
                     transfer_);
}

std::uint64_t Stream::peers_mark() {
  if (!running_) return peers_mark_;
  const MarkAccess access{context_.ledger, Call::verify};
  const auto held = buffer_.memory->read(scratch_ + peers_mark_offset, sizeof(Mark));
  if (!context_.succeeded(held, transfer_)) return peers_mark_;
  Mark mark{};
  std::memcpy(mark.data(), held->data(), sizeof mark);
  std::atomic_thread_fence(std::memory_order_acquire);
  if (mark[1] == check_value(mark[0])) peers_mark_ = std::max(peers_mark_, mark[0]);
  return peers_mark_;
}

std::uint64_t Stream::check_value(std::uint64_t position) const {
  const std::uint64_t mixed = (position + context_.assignment.seed + 1) * Pattern::stride;
  return (mixed ^ mixed >> 32U) * Pattern::stride;
}

}  // namespace pairqual
