// Reads all of a program's output as it comes, and keeps its beginning and its end.
#pragma once

#include <filesystem>

#include "base/regex.hpp"
#include "harness/protocol/command_messages.hpp"

namespace pairqual {

class OutputReader {
 public:
  // `ready_pattern` is a server's sign of readiness. Throws InputError for a bad pattern.
  explicit OutputReader(const OutputPatterns& patterns, const std::string& ready_pattern = {});

  void add(std::string_view bytes);
  // Adds the GoogleTest and JUnit results files in the folder, and below it.
  void add_results_in(const std::filesystem::path& folder);

  [[nodiscard]] bool ready_seen() const { return ready_seen_; }
  // The time spent on patterns. The program may have had to wait that long to print.
  [[nodiscard]] Seconds pattern_time() const { return pattern_time_; }
  // Where several ranks or files speak of one test, the worst that they say counts.
  [[nodiscard]] ProgramFindings findings();
  [[nodiscard]] std::string kept_output() const;

 private:
  struct Pattern {
    enum class Use : std::uint8_t { detect, capture };

    Pattern(std::string_view flag, const std::string& text, Use purpose = Use::detect);

    std::string name;            // for messages
    std::optional<Regex> regex;  // absent if none was given, or once it has proved too slow
    Use use;
  };

  // For a pattern that captures: the first group or, if that took no part, the whole match.
  std::optional<std::string> find(Pattern& pattern, std::string_view line);
  void read_line(const std::string& line);
  void read_test_marks(const std::string& line);
  void note(SubCase result);

  Pattern pytest_totals_;
  Pattern skip_;
  Pattern pass_;
  Pattern fault_;
  Pattern bandwidth_;
  Pattern ready_;
  std::vector<std::pair<std::string, Pattern>> versions_;

  ProgramFindings found_;
  std::map<std::string, std::size_t> position_;  // of each sub-case
  std::map<std::string, int> unfinished_;        // how many ranks are inside each test
  bool ready_seen_ = false;
  Seconds pattern_time_{};
  std::string line_;
  std::string head_;
  std::string tail_;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace pairqual
