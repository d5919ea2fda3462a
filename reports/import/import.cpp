#include "reports/import/import.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "reports/import/run_builder.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

ImportFormat format_of(std::string_view text) {
  text = trim(text);
  if (text.starts_with('<')) return ImportFormat::junit;
  if (text.starts_with('{')) return ImportFormat::gtest;
  return is_ci_log(text) ? ImportFormat::ci_log : ImportFormat::csv;
}

void import_text(const std::string& path, const TextFile& file, const ImportOptions& options,
                 RunBuilder& builder) {
  const ImportFormat format = options.format ? *options.format : format_of(file.text);
  bool zone_assumed = false;
  const ResultSink sink{.add = [&](SourceResult result) { builder.add(std::move(result)); },
                        .warn = [&](std::string_view problem) { builder.warn(problem); },
                        .read_time =
                            [&](std::string_view text, const DateStyle& style) {
                              const WrittenTime written = read_time(text, style);
                              if (written.has_clock && !written.has_zone && !style.utc_offset)
                                zone_assumed = true;
                              return written.time;
                            }};
  builder.begin_file(path, format);
  switch (format) {
    case ImportFormat::csv: read_result_table(file.text, options, sink); break;
    case ImportFormat::junit: place_tests(read_junit(file.text), path, options, sink); break;
    case ImportFormat::gtest: place_tests(read_googletest(file.text), path, options, sink); break;
    case ImportFormat::ci_log: read_ci_log(file.text, sink); break;
  }
  if (zone_assumed) builder.warn("times with no zone were read as UTC; --utc-offset names another");
  if (file.encoding_guessed && format != ImportFormat::ci_log) {
    builder.warn("it is not UTF-8 and was read as Windows-1252; --encoding names another");
  }
  if (builder.end_file() > 0) return;
  // Among a workflow's logs, those of its build jobs hold no test.
  if (format != ImportFormat::ci_log) throw InputError("it holds no results");
  builder.warn("it holds no test");
}

}  // namespace

Import import_files(std::span<const std::string> paths, const ImportOptions& options) {
  RunBuilder builder{options};
  for (const std::string& path : paths) {
    const TextFile file = read_text_file(path, options.encoding);
    try {
      import_text(path, file, options, builder);
    } catch (const InputError& error) {
      throw in_file(path, error);
    }
  }
  Import import = builder.finish();
  if (import.run.attempts.empty()) {
    throw InputError(fmt::format(
        "{}\nno result names a pair. Tests name theirs in the properties 'initiator' and 'target', "
        "or 'devices'; or give --pattern, --from and --to, or --devices",
        join(import.run.record.warnings, "\n")));
  }
  return import;
}

}  // namespace pairqual
