// The results files of test frameworks, read with no regard to devices.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "matrix/records/attempt.hpp"

namespace pairqual {

inline constexpr std::uint64_t largest_results_document_bytes = 64_MiB;

// One execution of one test.
struct TestResult {
  std::string name;  // Suite.Test
  Outcome outcome = Outcome::skip;
  std::string message;  // one line, unless it passed
  Seconds seconds{};
  std::string time;      // as written; may be empty
  std::string host;      // may be empty
  std::size_t line = 0;  // 0 if unknown
  // Its own and its suites', by lower-case name.
  std::map<std::string, std::string> properties;
};

// Both throw InputError. A failure that a file keeps beside a later rerun is a result of its own,
// and so are tests that a suite counts and does not list.
std::vector<TestResult> read_junit(std::string_view text);
std::vector<TestResult> read_googletest(std::string_view text);

// Throws InputError for a document past the limit.
void refuse_large_document(std::string_view text);

// Each test gets a copy of its suites' properties, so a small document could fill the memory.
class ResultsBudget {
 public:
  // Throws InputError once the results would take more than 512 MiB.
  void charge(const TestResult& result);

 private:
  std::uint64_t spent_bytes_ = 0;
};

// The tests that a suite's results account for.
struct TestCounts {
  std::uint64_t tests = 0;
  std::uint64_t failed = 0;  // errors and reruns too
  std::uint64_t skipped = 0;

  void add(Outcome outcome);
  TestCounts& operator+=(const TestCounts& other);
};

// Compares a suite's own counts, which `stated` holds by lower-case name, with the tests that it
// lists. What is missing becomes one result, made from `context`, and is then counted as `listed`.
std::optional<TestResult> unlisted_tests(const std::map<std::string, std::string>& stated,
                                         TestCounts& listed, const TestResult& context);

// A failure's message as one line: GoogleTest's starts with a line that only gives the place.
std::string message_line(std::string_view message);

}  // namespace pairqual
