// Puts a time limit on a system call that has none of its own.
#pragma once

#include <sys/time.h>

#include <chrono>
#include <csignal>

namespace pairqual {

// While it lives, a call that sleeps for `limit` fails with EINTR. For the main thread only, and
// one at a time.
class CallDeadline {
 public:
  explicit CallDeadline(std::chrono::seconds limit) {
    struct sigaction wake {};
    wake.sa_handler = [](int) {};  // without SA_RESTART
    sigaction(SIGALRM, &wake, &before_);
    // It repeats, since the first signal may come before the call has begun.
    const itimerval timer{.it_interval = {limit.count(), 0}, .it_value = {limit.count(), 0}};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }
  CallDeadline(const CallDeadline&) = delete;
  CallDeadline& operator=(const CallDeadline&) = delete;
  ~CallDeadline() {
    const itimerval off{};
    setitimer(ITIMER_REAL, &off, nullptr);
    sigaction(SIGALRM, &before_, nullptr);
  }

 private:
  struct sigaction before_ {};
};

}  // namespace pairqual
