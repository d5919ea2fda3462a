#include "harness/system/stop_signals.hpp"

#include <atomic>
#include <csignal>

namespace pairqual {
namespace {

std::atomic<int> received{0};

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int signal) { received = signal; });
    if (number == SIGHUP && before == SIG_IGN) std::signal(number, SIG_IGN);  // under nohup
  }
  std::signal(SIGCHLD, SIG_DFL);  // if it were left ignored, no child's exit status could be read
}

std::optional<std::string> stop_signal() {
  if (received == 0) return std::nullopt;
  if (received == SIGINT) return "SIGINT";
  return received == SIGTERM ? "SIGTERM" : "SIGHUP";
}

}  // namespace pairqual
