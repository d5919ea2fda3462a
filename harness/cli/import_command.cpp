// pairqual import: other tools' results, as a run directory.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/cli/command.hpp"
#include "matrix/history/review.hpp"
#include "reports/import/sources.hpp"
#include "reports/render/render.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

struct ImportRequest {
  std::vector<std::string> files;
  std::string out;
  std::map<std::string, std::string> labels;
  ImportOptions options;
};

void add_reading_flags(Flags& flags, ImportOptions& options) {
  flags.group("Reading");
  flags.value("--format", "F",
              join(names_of(ImportFormat{}), ", ") + " (default: found from the content)",
              enum_into<ImportFormat>(options.format, "format"));
  flags.text("--encoding", "NAME", "The files' encoding, such as GB18030 (default: detected)",
             options.encoding);
  flags.value("--date-order", "dmy|mdy", "Whether the day or the month is first in 03/11/2026",
              enum_into<DateOrder>(options.dates.order, "order"));
  flags.value(
      "--utc-offset", "+HH:MM", "The zone of times that have none (default: +00:00)",
      [&](const std::string& text) {
        options.dates.utc_offset = read_utc_offset(text);
        if (!options.dates.utc_offset) {
          throw InputError(fmt::format("'{}' is not an offset from UTC, such as +08:00", text));
        }
      });
  flags.value("--pattern", "REGEX",
              "Find the devices in a test's name or file path: group 1 is the initiator, group 2 "
              "the target",
              [&](const std::string& pattern) {
                check_device_pattern(pattern);
                options.pattern = pattern;
              });
  flags.named_values("--version-pattern",
                     "Find that component's version in each file: the value is a regular "
                     "expression, and its groups are the version",
                     options.version_patterns);
  flags.toggle("--undirected", "Both devices sent data, so ignore every direction",
               options.undirected);
}

ImportRequest parse_import_request(Arguments arguments) {
  ImportRequest request;
  Circumstances& defaults = request.options.defaults;
  Flags flags{"import", "Turn other tools' results into a run directory."};
  flags
      .list("FILE", "",
            "A table, JUnit XML, GoogleTest JSON, a CI log, or the output of perftest or "
            "nccl-tests. Or a folder or a ZIP file of those",
            request.files)
      .required = true;
  flags.text("--out", "DIR", "The run directory to make", request.out).required = true;
  flags.named_values("--label", "A label for the run", request.labels);
  add_reading_flags(flags, request.options);

  flags.group("Values for results that do not have their own");
  PerEnd<std::string> ends;
  std::map<std::string, std::string> versions;
  flags.value("--from", "A", "The initiator",
              [&](const std::string& text) { ends.initiator = read_device("initiator", text); });
  flags.value("--to", "B", "The target",
              [&](const std::string& text) { ends.target = read_device("target", text); });
  flags.value("-d,--devices,--pair", "A,B", "The two devices, if the direction is not known",
              [&](const std::string& text) {
                defaults.devices = written_out(read_device_list(text));
                if (defaults.devices.size() != 2)
                  throw InputError(fmt::format("'{}' is not two devices", text));
              });
  flags.text("--host", "NAME", "The host, or a list of the two ends' hosts", defaults.host);
  flags.text("--run", "ID", "The ID of the job", defaults.run);
  flags.value("--time", "TIME", "When the tests ran", [&](const std::string& text) {
    defaults.time = read_time(text, request.options.dates).time;
  });
  flags.text("--boot", "ID", "The boot ID of the host", defaults.boot);
  flags.named_values("--version", "A component's version", versions);
  flags.parse(arguments);
  for (const auto& [name, pattern] : request.options.version_patterns) {
    if (name.find_first_of("()[]\\^$*|") != std::string::npos || pattern.empty())
      throw InputError(
          "--version-pattern: give a name and then the pattern, such as 'hcomm=hcomm (\\S+)'");
  }

  for (const auto& [name, version] : versions) defaults.versions[lower_case(name)] = version;
  if (ends.initiator.empty() != ends.target.empty()) throw InputError("give both --from and --to");
  if (!ends.initiator.empty()) {
    if (!defaults.devices.empty()) throw InputError("give --from and --to, or --devices, not both");
    defaults.devices = {ends.initiator, ends.target};
    defaults.directed = true;
  }
  return request;
}

// run.json comes last, so that a reader of the folder never takes a part for the whole.
void store(const StoredRun& run) {
  const RunWriter writer = RunWriter::create(run.path);
  try {
    for (const Attempt& attempt : run.attempts) writer.append(attempt);
    writer.write_record(run.record);
  } catch (const EnvironmentError&) {
    std::error_code ignored;
    std::filesystem::remove(writer.path() / "attempts.jsonl", ignored);
    throw;
  }
}

std::string account_of(const Import& import) {
  std::vector<std::string> counts;
  for (const std::string_view name : names_of(Outcome{})) {
    const auto count =
        std::ranges::count(import.run.attempts, find_enum<Outcome>(name), &Attempt::outcome);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, name));
  }
  return fmt::format(
      "Imported {} ({}){}.\nNext: pairqual report {}\n",
      count_of(import.run.attempts.size(), "attempt"), join(counts, ", "),
      import.repeated == 0 ? "" : ", and left out " + count_of(import.repeated, "duplicate"),
      printable(shell_word(import.run.path)));
}

ExitCode import_results(Arguments arguments) {
  const ImportRequest request = parse_import_request(arguments);
  RunWriter::require_unused(request.out);
  Import import = import_files(request.files, request.options);
  StoredRun& run = import.run;
  run.path = request.out;
  run.record.labels = request.labels;
  run.record.command.insert(run.record.command.end(), arguments.begin(), arguments.end());
  run.record.journal = count_journal(run.attempts);
  store(run);
  for (const std::string& warning : run.record.warnings) print_notice(warning);
  const std::string account = account_of(import);

  HistorySelection selection;
  selection.runs.push_back(std::move(run));
  const Summary summary = review_history(selection, {});
  write_run_reports(selection.runs.front(), summary);
  print_result(account);
  return ExitCode::pass;
}

const Command import_command{"import", import_results,
                             "Turn other tools' results into a run directory"};

}  // namespace
}  // namespace pairqual
