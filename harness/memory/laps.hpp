// A stream goes through one buffer again and again, with other data in each lap. A position counts
// the bytes of all laps.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "harness/memory/guarded_buffer.hpp"

namespace pairqual {

// Each lap adds 1 to every byte of a word, and a carry adds at most 1 more. So each single byte
// differs from what its place held in any of the 254 laps before, and no word ever comes again.
inline Pattern pattern_of_lap(Pattern first, std::uint64_t lap) {
  first.seed += lap * 0x0101010101010101;
  return first;
}

// Fills or checks a stream's buffer piece by piece, as far as it is allowed to. One core is too
// slow for the fastest links, so a second thread takes pieces whenever several are waiting.
class LapWork {
 public:
  enum class Job : std::uint8_t { fill, check };

  struct Problem {
    std::uint64_t lap = 0;
    Result<Mismatch> found;
  };

  // The buffer holds its `start`. For a source that is the first lap, which then counts as done.
  LapWork(const GuardedBuffer& buffer, Job job, bool may_use_a_thread = true);
  LapWork(const LapWork&) = delete;
  LapWork& operator=(const LapWork&) = delete;
  ~LapWork() { stop(); }

  // At most one lap past done(). An earlier position than before changes nothing.
  void allow(std::uint64_t position);
  // Does one piece on the caller's thread. Gives whether there was any.
  bool work();
  // When it returns, nothing touches the buffer any more.
  void stop();

  // All before this position is filled, or was found right.
  [[nodiscard]] std::uint64_t done() const { return done_.load(std::memory_order_acquire); }
  [[nodiscard]] bool is_behind() const { return done() < allowed_; }
  // No piece is begun after the first.
  [[nodiscard]] std::optional<Problem> problem() const;

 private:
  static constexpr std::uint64_t idle = UINT64_MAX;

  [[nodiscard]] bool has_piece() const { return claimed_ < allowed_ && !stopped_ && !problem_; }
  void take_piece(std::unique_lock<std::mutex>& lock, std::uint64_t& begun);
  [[nodiscard]] std::optional<Problem> do_piece(std::uint64_t position, std::uint64_t bytes) const;
  void call_second_thread();

  GuardedBuffer buffer_;
  Job job_;
  std::uint64_t piece_bytes_;
  bool may_start_thread_;
  std::atomic<std::uint64_t> done_;

  mutable std::mutex mutex_;  // for all below. Only the caller's thread writes `allowed_`
  std::condition_variable called_;
  std::uint64_t allowed_;
  std::uint64_t claimed_;
  std::array<std::uint64_t, 2> begun_{idle, idle};  // where each thread's piece starts
  std::optional<Problem> problem_;
  bool stopped_ = false;
  std::thread second_;
};

}  // namespace pairqual
