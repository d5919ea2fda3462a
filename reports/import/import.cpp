#include "reports/import/import.hpp"

#include <fmt/format.h>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "reports/import/benchmark_output.hpp"
#include "reports/import/input_files.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

constexpr std::string_view encoding_advice =
    "Name it with --encoding, such as --encoding GB18030 for Chinese (GBK). Others are BIG5, CP932 "
    "(Japanese), CP949 (Korean), CP1251 (Cyrillic), CP1252 (Western) and UTF-8";

constexpr std::string_view no_test_gap =
    "it holds no test, so its job may have ended before its tests";

ImportFormat format_of(std::string_view text) {
  text = trim(text);
  if (text.starts_with('<')) return ImportFormat::junit;
  if (text.starts_with('{')) return ImportFormat::gtest;
  if (is_ci_log(text)) return ImportFormat::ci_log;
  if (is_nccl_output(text)) return ImportFormat::nccl;
  return is_perftest_output(text) ? ImportFormat::perftest : ImportFormat::csv;
}

// A job that ended early leaves a log with no mark of a test, and a download that failed leaves the
// server's JSON or XML. A table with an error at a line did look like one.
bool is_log_without_tests(const std::string& path, std::string_view text, const InputError& error) {
  static const BuiltInRegex log_name{R"((?i)\.log(?:\.\d+)?$)"};
  static const BuiltInRegex text_name{R"((?i)\.(?:out|err|txt)$)"};
  const ImportFormat format = format_of(text);
  if (format == ImportFormat::ci_log || format == ImportFormat::perftest ||
      format == ImportFormat::nccl)
    return false;
  const bool is_table =
      format == ImportFormat::csv && dynamic_cast<const LineError*>(&error) != nullptr;
  return log_name.matches(path) || has_time_stamps(text) || (text_name.matches(path) && !is_table);
}

// Returns whether the file holds any result.
bool import_text(const std::string& path, const TextFile& file, const ImportOptions& options,
                 RunBuilder& builder) {
  const ImportFormat format = options.format ? *options.format : format_of(file.text);
  builder.begin_file(path, format, file.text);
  // The other formats hold programs' output, which may be any bytes, and their results are ASCII.
  if (file.doubtful_line > 0 && format == ImportFormat::csv) {
    throw LineError(file.doubtful_line,
                    fmt::format("cannot tell the encoding of this text. {}", encoding_advice));
  }
  switch (format) {
    case ImportFormat::csv: read_result_table(file.text, options, builder); break;
    case ImportFormat::junit: place_tests(read_junit(file.text), path, options, builder); break;
    case ImportFormat::gtest:
      place_tests(read_googletest(file.text), path, options, builder);
      break;
    case ImportFormat::ci_log: read_ci_log(file.text, builder); break;
    case ImportFormat::perftest: read_perftest_output(file.text, path, options, builder); break;
    case ImportFormat::nccl: read_nccl_output(file.text, path, options, builder); break;
  }
  if (builder.assumed_zone()) {
    builder.warn("times with no zone were read as UTC. For another zone, give --utc-offset");
  }
  if (file.doubtful_line > 0) {
    builder.warn(fmt::format("line {} may be garbled, because its encoding is not known. {}",
                             file.doubtful_line, encoding_advice));
  } else if (!file.guessed_encoding.empty() && format != ImportFormat::ci_log) {
    builder.warn(
        fmt::format("it was read as {}. If that is wrong, give --encoding", file.guessed_encoding));
  }
  if (builder.end_file() > 0) return true;
  if (format == ImportFormat::csv) throw InputError("it holds no results");
  // Among a workflow's logs, those of its build jobs hold no test. If one of those failed or was
  // cut off, read_ci_log has said so.
  if (format == ImportFormat::ci_log && is_ci_log(file.text)) {
    builder.warn("it holds no test");
  } else {
    builder.note_gap(no_test_gap);
  }
  return false;
}

bool import_file(const InputFile& input, const ImportOptions& options, RunBuilder& builder) {
  const TextFile file = doubtful_text_of(input.read(), options.encoding);
  try {
    return import_text(input.path, file, options, builder);
  } catch (const InputError& error) {
    if (options.format || !is_log_without_tests(input.path, file.text, error) ||
        builder.end_file() > 0)
      throw;
    builder.note_gap(fmt::format("{} ({})", no_test_gap, error.what()));
    return false;
  }
}

}  // namespace

Import import_files(std::span<const std::string> paths, const ImportOptions& options) {
  RunBuilder builder{options};
  bool any_results = false;
  std::vector<std::string> passed_over;
  for (const std::string& path : paths) {
    for_each_input_file(path, passed_over, [&](const InputFile& file) {
      try {
        any_results = import_file(file, options, builder) || any_results;
      } catch (const InputError& error) {
        throw in_file(file.path, error);
      }
    });
  }
  Import import = builder.finish();
  if (!passed_over.empty())
    import.run.record.warnings.push_back(
        "not read, because they are hidden, or no logs and no results: " + short_list(passed_over));
  if (!any_results) throw InputError(join(import.run.record.warnings, "\n"));
  if (import.run.attempts.empty()) {
    throw InputError(fmt::format(
        "{}\nno result says which two devices were tested. Give --from and --to, --devices or "
        "--pattern. Or add the properties 'initiator' and 'target', or 'devices', to the tests",
        join(import.run.record.warnings, "\n")));
  }
  return import;
}

}  // namespace pairqual
