#include "harness/conductor/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.hpp"
#include "reports/text/terminal.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr const char* clear_line = "\r\x1b[K";
constexpr std::uint64_t max_failures_told = 50;

bool can_redraw(int descriptor) {
  const char* const terminal = std::getenv("TERM");
  return isatty(descriptor) == 1 && (terminal == nullptr || std::string_view{terminal} != "dumb");
}

}  // namespace

Progress::Progress(int descriptor, std::uint64_t planned_attempts, std::optional<Seconds> duration,
                   bool synthetic)
    : descriptor_{descriptor},
      terminal_{can_redraw(descriptor)},
      planned_{planned_attempts},
      duration_{duration},
      synthetic_{synthetic} {}

Progress::~Progress() {
  if (terminal_) write(clear_line);
}

void Progress::say(const std::string& line) {
  write(fmt::format("{}{}{}\n", terminal_ ? clear_line : "", synthetic_ ? "[synthetic] " : "",
                    printable(line)));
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
  write(clear_line + line.substr(0, terminal_options(descriptor_).width - 1));
}

void Progress::write(const std::string& text) const {
  // Progress that nobody can read is no reason to stop testing.
  [[maybe_unused]] const ssize_t written = ::write(descriptor_, text.data(), text.size());
}

}  // namespace pairqual
