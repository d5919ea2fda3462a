// One reader for each kind of file that can be imported. Each throws InputError or LineError.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "reports/import/import.hpp"
#include "reports/input/spellings.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {

struct SourceResult {
  std::string case_name;
  SpeltOutcome verdict;
  std::string reason;
  Seconds seconds{};
  std::optional<double> gbps;
  Circumstances where;
  // Text that tells this execution from any other, where the source has such. Two results with the
  // same are one, even in one file.
  std::string fingerprint;
};

// What a reader hands its results to.
struct ResultSink {
  std::function<void(SourceResult)> add;  // throws InputError for a result that it refuses
  std::function<void(std::string_view)> warn;
  std::function<Timestamp(std::string_view, const DateStyle&)> read_time;
};

void read_result_table(std::string_view text, const ImportOptions& options, const ResultSink& sink);

bool is_ci_log(std::string_view text);
void read_ci_log(std::string_view text, const ResultSink& sink);

// Finds each test's devices in its properties, in its name, or in the name of its file.
void place_tests(std::span<const TestResult> tests, const std::string& path,
                 const ImportOptions& options, const ResultSink& sink);

// Throws InputError unless it is a regular expression with two groups.
void check_device_pattern(const std::string& pattern);

// FNV-1a: the same on every machine and in every release, as identities have to be.
constexpr std::uint64_t stable_hash(std::string_view text,
                                    std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace pairqual
