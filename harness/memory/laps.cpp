#include "harness/memory/laps.hpp"

#include <algorithm>
#include <system_error>

#include "base/units.hpp"

namespace pairqual {
namespace {

// Small enough that the queues stay full meanwhile, and that a fill goes through the cache.
constexpr std::uint64_t largest_piece = 256_KiB;

}  // namespace

LapWork::LapWork(const GuardedBuffer& buffer, Job job, bool may_use_a_thread)
    : buffer_{buffer},
      job_{job},
      piece_bytes_{std::clamp<std::uint64_t>(buffer.bytes / 8, 1, largest_piece)},
      // A card's runtime belongs to one thread.
      may_start_thread_{may_use_a_thread && buffer.memory->kind() == MemoryKind::host},
      done_{job == Job::fill ? buffer.bytes : 0},
      allowed_{done()},
      claimed_{done()} {}

void LapWork::allow(std::uint64_t position) {
  // Filling is far ahead of sending, so it can wait for a whole piece.
  if (job_ == Job::fill) position -= position % buffer_.bytes % piece_bytes_;
  if (position <= allowed_) return;
  std::unique_lock lock{mutex_};
  allowed_ = position;
  const bool wants_help = allowed_ - claimed_ > 2 * largest_piece && has_piece();
  lock.unlock();
  if (wants_help) call_second_thread();
}

void LapWork::call_second_thread() {
  if (!std::exchange(may_start_thread_, false)) return called_.notify_one();
  try {
    second_ = std::thread{[this] {
      std::unique_lock lock{mutex_};
      while (!stopped_) has_piece() ? take_piece(lock, begun_.back()) : called_.wait(lock);
    }};
  } catch (const std::system_error&) {
    // A limit on threads or memory only makes the stream slower.
  }
}

bool LapWork::work() {
  if (!is_behind()) return false;
  std::unique_lock lock{mutex_};
  if (!has_piece()) return false;
  take_piece(lock, begun_.front());
  return true;
}

void LapWork::take_piece(std::unique_lock<std::mutex>& lock, std::uint64_t& begun) {
  const std::uint64_t position = begun = claimed_;
  const std::uint64_t offset = position % buffer_.bytes;
  const std::uint64_t bytes =
      std::min({piece_bytes_ - offset % piece_bytes_, buffer_.bytes - offset, allowed_ - position});
  claimed_ += bytes;
  lock.unlock();
  std::optional<Problem> found = do_piece(position, bytes);
  lock.lock();
  if (!found) {
    begun = idle;
  } else if (!problem_ || position == std::ranges::min(begun_)) {
    problem_ = std::move(found);
  }
  done_.store(std::min(claimed_, std::ranges::min(begun_)), std::memory_order_release);
}

std::optional<LapWork::Problem> LapWork::do_piece(std::uint64_t position,
                                                  std::uint64_t bytes) const {
  const std::uint64_t lap = position / buffer_.bytes;
  const std::uint64_t offset = position % buffer_.bytes;
  const Pattern first = buffer_.start.masked(0);
  if (job_ == Job::fill) {
    const Result<> filled = buffer_.fill_part(offset, bytes, pattern_of_lap(first, lap));
    if (filled.ok()) return std::nullopt;
    return Problem{lap, filled.error()};
  }
  const Pattern before = lap == 0 ? buffer_.start : pattern_of_lap(first, lap - 1);
  const auto checked = buffer_.check_part(offset, bytes, before, pattern_of_lap(first, lap));
  if (!checked.ok()) return Problem{lap, checked.error()};
  const std::optional<Mismatch>& mismatch = *checked;
  if (!mismatch) return std::nullopt;
  return Problem{lap, *mismatch};
}

void LapWork::stop() {
  {
    const std::lock_guard lock{mutex_};
    stopped_ = true;
  }
  called_.notify_one();
  if (second_.joinable()) second_.join();
}

std::optional<LapWork::Problem> LapWork::problem() const {
  if (!is_behind()) return std::nullopt;
  const std::lock_guard lock{mutex_};
  return problem_;
}

}  // namespace pairqual
