// Reads all of a program's output as it comes, and keeps its beginning and its end.
#pragma once

#include <filesystem>

#include "harness/exec/line_pattern.hpp"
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
  // Where several ranks or files speak of one test, the worst that they say counts.
  [[nodiscard]] ProgramFindings findings();
  [[nodiscard]] std::string kept_output() const;

 private:
  void read_line(const std::string& line);
  void read_test_marks(const std::string& line);
  void note(SubCase result);

  LinePattern skip_;
  LinePattern pass_;
  LinePattern fault_;
  LinePattern bandwidth_;
  LinePattern ready_;
  std::vector<std::pair<std::string, LinePattern>> versions_;

  ProgramFindings found_;
  std::map<std::string, std::size_t> position_;  // of each sub-case
  std::map<std::string, int> unfinished_;        // how many ranks are inside each test
  bool ready_seen_ = false;
  std::string line_;
  std::string head_;
  std::string tail_;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace pairqual
