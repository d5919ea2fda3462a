#include "harness/system/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/outlet.hpp"
#include "harness/system/stop_signals.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;
using ConsoleClock = std::chrono::steady_clock;

// Children that never stop printing leave room for our own lines.
constexpr std::size_t max_stray_backlog = 1_MiB;
constexpr std::size_t max_own_backlog = 2_MiB;

struct RankConsole {
  Outlet output{STDOUT_FILENO, "standard output"};
  Outlet errors{STDERR_FILENO, "standard error"};
  std::pair<FileDescriptor, FileDescriptor> strays = output_pipe();
  std::mutex reading_strays;
  std::optional<ConsoleClock::time_point> limit;

  void relay_strays() {
    const std::scoped_lock lock{reading_strays};
    read_pipe(strays.first, [&](std::string_view bytes) { errors.put(bytes, max_stray_backlog); });
  }

  [[nodiscard]] bool must_hurry() const {
    return stop_signal() || (limit && ConsoleClock::now() > *limit);
  }
};

// Never destroyed: its threads may be inside a write when the process ends.
RankConsole* rank_console = nullptr;

}  // namespace

void print_result(std::string_view text) {
  if (rank_console == nullptr) return write_all(STDOUT_FILENO, text, "standard output");
  Outlet& output = rank_console->output;
  output.put(text, SIZE_MAX);
  bool written = false;
  while (!written && !rank_console->must_hurry()) written = output.wait(50ms);
  if (!written && !output.wait_unless_blocked(200ms))
    throw EnvironmentError("cannot write standard output: nothing is reading it");
  if (const std::string error = output.error(); !error.empty()) throw EnvironmentError(error);
}

void print_notice(std::string_view text) {
  print_progress(fmt::format("pairqual: {}\n", printable(text)));
}

void print_progress(std::string_view text) {
  if (rank_console == nullptr) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    return;
  }
  // While the reader keeps up, a line is out before whatever follows it is tried.
  const bool keeps_up = rank_console->errors.wait(0s);
  rank_console->errors.put(text, max_own_backlog);
  if (keeps_up) rank_console->errors.wait(50ms);
}

std::string current_error_text() {
  try {
    throw;
  } catch (const InputError& error) {
    return error.what();
  } catch (const EnvironmentError& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "out of memory; free some, or raise the job's memory limit";
  } catch (const std::exception& error) {
    return fmt::format("internal error: {}", error.what());
  }
}

ExitCode finish_with(const ExitCode& known, const std::function<void()>& rest) {
  try {
    rest();
    return known;
  } catch (const std::exception&) {
    print_notice(current_error_text());
    return known == ExitCode::fail ? known : ExitCode::incomplete;
  }
}

void fill_closed_streams() {
  // Each opening takes the lowest free number. It is for reading, so that writes still fail.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) return;
  }
}

void unblock_console() {
  if (rank_console != nullptr) return;
  auto* const console = new RankConsole;
  console->output.start();
  console->errors.start();
  rank_console = console;
  start_background_thread([] {
    // We keep the other end too, so the pipe never closes.
    pollfd readable{rank_console->strays.first.get(), POLLIN, 0};
    while (true) {
      if (poll(&readable, 1, -1) > 0) rank_console->relay_strays();
    }
  });
}

void limit_console_waits(Seconds from_now) {
  if (rank_console == nullptr) return;
  const auto limit = ConsoleClock::now() + std::chrono::ceil<ConsoleClock::duration>(
                                               std::min<Seconds>(from_now, std::chrono::years{10}));
  rank_console->limit = std::min(rank_console->limit.value_or(limit), limit);
}

void flush_console() {
  if (rank_console == nullptr) return;
  rank_console->relay_strays();
  limit_console_waits(1s);
  while (!rank_console->must_hurry()) {
    if (rank_console->errors.wait(50ms)) return;
  }
  rank_console->errors.wait_unless_blocked(50ms);
}

int stray_output_descriptor() {
  return rank_console == nullptr ? STDERR_FILENO : rank_console->strays.second.get();
}

}  // namespace pairqual
