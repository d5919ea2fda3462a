// A stream that a thread of its own writes, so that no caller can be stuck in a write. Making the
// descriptor non-blocking would change it for every process that shares it.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace pairqual {

// Once started, it must live until the process ends.
class Outlet {
 public:
  Outlet(int descriptor, const char* name) : descriptor_{descriptor}, name_{name} {}
  void start();

  // Never waits. Leaves the text out if more than `max_backlog` bytes are still to be written, and
  // says so in the stream when it flows again.
  void put(std::string_view text, std::size_t max_backlog);
  // Gives whether nothing is left to write by then.
  bool wait(Seconds limit);
  // The same, but waits a little longer while the delay is ours, and not the reader's.
  bool wait_unless_blocked(Seconds limit);
  // Why a write failed. Empty if none has.
  std::string error();

 private:
  void write_for_ever();

  int descriptor_;
  const char* name_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string queued_;
  bool writing_ = false;
  std::uint64_t left_out_bytes_ = 0;
  std::string error_;
};

// A thread that takes no signals and is never joined. Throws EnvironmentError.
void start_background_thread(std::function<void()> work);

}  // namespace pairqual
