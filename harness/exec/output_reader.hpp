// Reads all of a program's output as it comes, and keeps its beginning and its end.
#pragma once

#include <filesystem>
#include <functional>

#include "base/regex.hpp"
#include "harness/exec/allowed_skips.hpp"
#include "harness/exec/output_lines.hpp"
#include "harness/exec/telling_lines.hpp"
#include "harness/protocol/command_messages.hpp"
#include "reports/input/runner_output.hpp"

namespace pairqual {

class OutputReader {
 public:
  // `ready_pattern` is a server's sign of readiness. Throws InputError for a bad pattern.
  explicit OutputReader(const OutputPatterns& patterns, const std::string& ready_pattern = {});

  void add(std::string_view bytes);
  // Adds the GoogleTest and JUnit results files in the folder, and below it.
  void add_results_in(const std::filesystem::path& folder);
  // A pattern that is still behind the output after this time is given up.
  void set_time_left(Seconds time) { time_left_ = time; }

  // For a program that has gone quiet in the middle of a line.
  void look_for_fault_in_unfinished_line();

  [[nodiscard]] bool has_fault() const { return !found_.first_fault.empty(); }
  [[nodiscard]] bool has_failed() const {
    return !found_.failed.empty() || !runners_.failed().empty();
  }
  [[nodiscard]] bool ready_seen() const { return ready_seen_; }
  // Where several ranks or files speak of one test, the worst that they say counts.
  [[nodiscard]] ProgramFindings findings_so_far() const;
  // The same, when no more output will come.
  [[nodiscard]] ProgramFindings findings();
  [[nodiscard]] std::string kept_output() const;

 private:
  struct Pattern {
    // Only bad news is sought behind what may be the program's own text: "step1: OK" is no "OK".
    enum class Use : std::uint8_t { detect, detect_trouble, capture };

    Pattern(std::string_view flag, const std::string& text, Use purpose = Use::detect);

    std::string name;            // for messages
    std::optional<Regex> regex;  // absent if none was given, or once it has proved too slow
    Use use;
  };

  // A GoogleTest test that has begun.
  struct OpenTest {
    int ranks = 0;  // that are inside it
    std::uint64_t skips_before = 0;
    bool after_the_fault = false;
    TellingLines::Quote trouble;  // of what was printed meanwhile
  };

  std::optional<std::string_view> search(Pattern& pattern, std::string_view text);
  // Calls `found` for each part of the line that matches, with or without its prefixes, and else
  // for the whole line. It gets that text and, if the pattern captures, the first group or the
  // match.
  void for_each_match(
      Pattern& pattern, const OutputLine& line,
      const std::function<void(std::string_view text, std::string_view captured)>& found);
  void read_line(const OutputLine& line);
  void read_test_marks(std::string_view line);
  void read_figures(const OutputLine& line);
  void note_bandwidth(std::string_view line, std::string_view figure);
  void note_skip(std::string_view line);
  void note_fault(std::string_view line);
  void note(SubCase result, bool in_results_file = false);
  void add_open_tests(ProgramFindings& all) const;
  void excuse_skips(ProgramFindings& all) const;

  Pattern skip_;
  Pattern pass_;
  Pattern fault_;
  Pattern bandwidth_;
  Pattern latency_;
  Pattern size_;
  Pattern error_;
  Pattern ready_;
  std::vector<std::pair<std::string, Pattern>> versions_;
  Seconds time_left_ = Seconds::max();

  OutputLines lines_;
  RunnerOutput runners_;
  std::string runners_last_skip_;
  AllowedSkips allowed_skips_;
  TellingLines telling_;
  bool fault_line_is_whole_ = false;
  ProgramFindings found_;
  std::map<std::string, std::size_t> position_;  // of each sub-case
  std::map<std::string, OpenTest> open_tests_;
  std::map<std::string, std::optional<double>> idle_ranks_;  // whose last bandwidth is no pass
  std::uint64_t skips_ = 0;                                  // lines that say so
  std::string last_skip_;
  bool ready_seen_ = false;
  std::string head_;
  std::string tail_;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace pairqual
