// Other tools' results as a run. docs/import.md describes the formats.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "matrix/records/run_record.hpp"
#include "reports/input/circumstances.hpp"
#include "reports/input/dates.hpp"

namespace pairqual {

enum class ImportFormat : std::uint8_t { csv, junit, gtest, ci_log, perftest, nccl };
constexpr auto names_of(ImportFormat) {
  return names("csv", "junit", "gtest", "ci-log", "perftest", "nccl-tests");
}

struct ImportOptions {
  std::optional<ImportFormat> format;  // by default, told from each file's content
  std::string encoding;
  DateStyle dates;
  std::string pattern;  // its two groups find the devices in a test's name or a file's
  std::map<std::string, std::string> version_patterns;  // by component
  bool undirected = false;  // no result has a direction, whatever its file says
  Circumstances defaults;   // for what a result does not state
};

struct Import {
  StoredRun run;  // with an empty plan. An attempt's `repetition` numbers the job that it came from
  std::uint64_t repeated = 0;  // results that were found more than once, and are held once
};

// Reads every file or none: throws InputError with the file, the line and the cause.
Import import_files(std::span<const std::string> paths, const ImportOptions& options);

}  // namespace pairqual
