#include "harness/system/outlet.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace pairqual {

void Outlet::start() {
  start_background_thread([this] { write_for_ever(); });
}

void Outlet::put(std::string_view text, std::size_t max_backlog) {
  const std::scoped_lock lock{mutex_};
  if (queued_.size() > max_backlog) {
    left_out_bytes_ += text.size();
    return;
  }
  queued_ += text;
  changed_.notify_all();
}

bool Outlet::wait(Seconds limit) {
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, limit, [this] { return queued_.empty() && !writing_; });
}

bool Outlet::wait_unless_blocked(Seconds limit) {
  // A file always claims to have room, even on a server that has gone.
  constexpr int max_tries = 10;
  pollfd room{descriptor_, POLLOUT, 0};
  for (int tries = 0; tries < max_tries; ++tries) {
    if (wait(limit)) return true;
    if (poll(&room, 1, 0) == 0) break;
  }
  return false;
}

std::string Outlet::error() {
  const std::scoped_lock lock{mutex_};
  return error_;
}

void Outlet::write_for_ever() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return !queued_.empty(); });
    std::string text = std::exchange(queued_, {});
    if (const std::uint64_t bytes = std::exchange(left_out_bytes_, 0); bytes > 0)
      text += fmt::format("\npairqual: left out {} that {} had no room for\n", format_size(bytes),
                          name_);
    writing_ = true;
    lock.unlock();
    std::string problem;
    try {
      write_all(descriptor_, text, name_);
    } catch (const EnvironmentError& failed) {
      problem = failed.what();
    }
    lock.lock();
    if (error_.empty()) error_ = std::move(problem);
    writing_ = false;
    changed_.notify_all();
  }
}

void start_background_thread(std::function<void()> work) {
  // A signal must reach the thread that sleeps until one comes. A new thread inherits the mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::string problem;
  try {
    std::thread{std::move(work)}.detach();
  } catch (const std::system_error& error) {
    problem = error.what();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!problem.empty())
    throw EnvironmentError("cannot start a thread: " + problem + "; check ulimit -u and -v");
}

}  // namespace pairqual
