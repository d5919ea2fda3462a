#include "reports/input/test_results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/input/spellings.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {

void refuse_large_document(std::string_view text) {
  if (text.size() <= largest_results_document_bytes) return;
  throw InputError(fmt::format("a results document may hold at most {}",
                               format_size(largest_results_document_bytes)));
}

void ResultsBudget::charge(const TestResult& result) {
  constexpr std::uint64_t max_bytes = 512_MiB;
  constexpr std::uint64_t bytes_per_property = 100;
  spent_bytes_ += sizeof result + result.name.size() + result.time.size() + result.host.size();
  for (const auto& [name, value] : result.properties) {
    spent_bytes_ += bytes_per_property + name.size() + value.size();
  }
  if (spent_bytes_ <= max_bytes) return;
  throw InputError(fmt::format("its tests and their properties would take more than {}; split it",
                               format_size(max_bytes)));
}

void TestCounts::add(Outcome outcome) {
  ++tests;
  if (outcome == Outcome::fail || outcome == Outcome::error) ++failed;
  if (outcome == Outcome::skip || outcome == Outcome::not_applicable) ++skipped;
}

TestCounts& TestCounts::operator+=(const TestCounts& other) {
  return *this = {tests + other.tests, failed + other.failed, skipped + other.skipped};
}

std::optional<TestResult> unlisted_tests(const std::map<std::string, std::string>& stated,
                                         TestCounts& listed, const TestResult& context) {
  constexpr double most = 1e12;
  std::string garbled;
  const auto sum_of = [&](std::initializer_list<const char*> keys) {
    std::uint64_t sum = 0;
    for (const char* key : keys) {
      const auto found = stated.find(key);
      if (found == stated.end() || means_nothing(found->second)) continue;
      const auto number = read_decimal(found->second);
      if (!number) garbled = fmt::format("has '{}' as its {}", excerpt(found->second), key);
      sum += static_cast<std::uint64_t>(std::min(number.value_or(0), most));
    }
    return sum;
  };
  const TestCounts counted{sum_of({"tests"}), sum_of({"failures", "errors", "flakes"}),
                           std::max(sum_of({"skipped", "disabled"}), sum_of({"skips", "skip"}))};
  const auto result = [&](Outcome outcome, std::string_view problem) {
    const auto name = stated.find("name");
    TestResult missing = context;
    missing.name = "unlisted-tests";
    missing.outcome = outcome;
    missing.message = fmt::format("the suite '{}' {}",
                                  name == stated.end() ? "" : excerpt(name->second), problem);
    return missing;
  };
  const auto lacks = [&](std::uint64_t TestCounts::*count, std::string_view noun) {
    return fmt::format("counts {}, and lists {}", count_of(counted.*count, noun), listed.*count);
  };
  std::optional<TestResult> missing;
  if (counted.failed > listed.failed) {
    missing = result(Outcome::fail, lacks(&TestCounts::failed, "failed test"));
  } else if (!garbled.empty()) {
    missing = result(Outcome::error, garbled);
  } else if (counted.skipped > listed.skipped) {
    missing = result(Outcome::error, lacks(&TestCounts::skipped, "skipped test"));
  } else if (counted.tests > listed.tests) {
    missing = result(Outcome::error, lacks(&TestCounts::tests, "test"));
  }
  listed = {std::max(listed.tests, counted.tests), std::max(listed.failed, counted.failed),
            std::max(listed.skipped, counted.skipped)};
  return missing;
}

std::string message_line(std::string_view message) {
  constexpr std::size_t max_bytes = 300;
  std::string line;
  while (!message.empty() && line.size() <= max_bytes) {
    const std::string_view part = trim(take_line(message));
    if (!line.empty() && !part.empty()) line += ' ';
    line += part.substr(0, 2 * max_bytes);
  }
  return excerpt(line, max_bytes);
}

}  // namespace pairqual
