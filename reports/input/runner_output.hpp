// What test runners say in their output, whatever their exit code. docs/exec.md lists them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace pairqual {

// A `likely` prefix, such as "node1: " or "INFO ", may also be the program's own text.
enum class Prefixes : std::uint8_t { sure, likely };

// The line after the label or time stamp that a launcher, a logger or a CI server put at its start.
std::optional<std::string_view> after_prefix(std::string_view line, Prefixes which);
// The same for all that it has, likely ones too.
std::string_view without_prefixes(std::string_view line);
// The rank or host that a line is from or about, as the line spells it. Empty if it names none.
std::string writer_of(std::string_view line);
// Launchers nest, but not without end.
inline constexpr int max_line_prefixes = 6;
// Ranks share their output, and GoogleTest writes a line's end separately, so one line may hold the
// reports of several. Takes all that stands before the second.
std::string_view take_first_report(std::string_view& line);

// Each answer is a sentence or a line of the output, and empty if there is none.
class RunnerOutput {
 public:
  // Takes a line with no prefix. Returns whether it is of the kind that not_tested() gives.
  bool take(std::string_view line);

  // The last such line, which is most often a summary. A test that was rerun has failed.
  [[nodiscard]] const std::string& failed() const { return failed_; }
  // Some tests were skipped. Others may have passed.
  [[nodiscard]] const std::string& skipped() const { return skipped_; }
  // A runner or a test says that it did nothing, or that it broke off.
  [[nodiscard]] const std::string& not_tested() const { return not_tested_; }
  // A runner began and did not end, or never showed a pass. Ask after the last line.
  [[nodiscard]] std::string unfinished() const;
  [[nodiscard]] bool shows_a_pass() const;

 private:
  bool take_report(std::string_view line);

  struct Progress {
    std::string first_line;  // that only this runner prints
    std::int64_t open = 0;   // sessions or tests that have begun and not ended
    bool passed = false;
    bool sure = false;  // it printed more than a hint
  };

  std::map<std::string_view, Progress> runners_;
  std::string failed_;
  std::string skipped_;
  std::string not_tested_;
  bool other_text_ = false;  // that is no runner's
};

}  // namespace pairqual
