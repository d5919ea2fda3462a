// A summary as a list of tests, one for each pair and case.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

struct JunitTest {
  // CI servers count `skipped` as green, so what was planned and did not run is an `error`.
  enum class Result : std::uint8_t { pass, failure, error, skipped };

  std::string subject;  // a pair or a device
  std::string name;
  Result result = Result::pass;
  std::string type;
  std::string message;
  std::string details;
  Seconds seconds{};
};

// The verdict comes first, so that the list is red whenever the verdict is not a pass.
std::vector<JunitTest> junit_tests(const Summary& summary, std::span<const StoredRun> runs);

}  // namespace pairqual
