#include "harness/conductor/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.hpp"
#include "harness/system/console.hpp"
#include "reports/text/terminal.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr const char* clear_line = "\r\x1b[K";
constexpr std::uint64_t max_failures_told = 50;

bool can_redraw() {
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || std::string_view{terminal} != "dumb");
}

}  // namespace

Progress::Progress(std::uint64_t planned_attempts, std::optional<Seconds> duration, bool synthetic)
    : terminal_{can_redraw()},
      planned_{planned_attempts},
      duration_{duration},
      synthetic_{synthetic} {}

Progress::~Progress() {
  if (terminal_) print_progress(clear_line);
}

void Progress::say(const std::string& line) {
  print_progress(fmt::format("{}{}{}\n", terminal_ ? clear_line : "",
                             synthetic_ ? "[synthetic] " : "", printable(line)));
}

void Progress::on_attempt(const Attempt& attempt) {
  ++(attempt.purpose == Purpose::planned ? done_ : follow_ups_);
  if (attempt.outcome != Outcome::fail) return;
  if (++failed_ <= max_failures_told) {
    const std::string purpose =
        attempt.purpose == Purpose::planned ? "" : fmt::format(" ({})", name_of(attempt.purpose));
    say(fmt::format("failed: {} {}{}: {}",
                    pair_name(attempt.initiator, attempt.target, attempt.directed),
                    attempt.case_name, purpose, attempt.reason));
  }
  if (failed_ == max_failures_told)
    say("more failures are only counted here; the report lists all of them");
}

void Progress::update(Seconds elapsed, const std::function<std::vector<std::string>()>& under_way) {
  if (!began_) began_ = shown_at_ = elapsed;
  if (elapsed - shown_at_ < Seconds{terminal_ ? 0.2 : 5.0}) return;
  shown_at_ = elapsed;
  const Seconds taken = elapsed - *began_;
  std::string line =
      duration_ ? count_of(done_, "attempt") : fmt::format("{} of {} attempts", done_, planned_);
  if (follow_ups_ > 0) line += fmt::format(" + {} to confirm", follow_ups_);
  line += fmt::format(", {} failed", failed_);
  Seconds left = duration_.value_or(taken) - taken;
  if (done_ > 0 && done_ < planned_) {
    left =
        std::max(left, taken * static_cast<double>(planned_ - done_) / static_cast<double>(done_));
  }
  if (left >= Seconds{1}) line += fmt::format(", about {} left", format_duration(left));
  const std::vector<std::string> pairs = under_way();
  if (!pairs.empty()) line += "; now " + short_list(pairs);
  if (!terminal_) return say(line);
  line = printable((synthetic_ ? "[synthetic] " : "") + line);
  print_progress(clear_line + line.substr(0, terminal_options(STDERR_FILENO).width - 1));
}

}  // namespace pairqual
