// What nccl-tests and rccl-tests print.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "reports/import/benchmark_output.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/runner_output.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

bool begins_nccl_test(std::string_view line) {
  static const BuiltInRegex settings{R"(# +nThread \d+ nGpus \d+ minBytes )"};
  return settings.matches(line);
}

struct NcclStart {
  std::string name = "nccl-tests";
  std::map<std::string, std::string> versions;
  std::vector<std::string> hosts;  // these two are by rank
  std::vector<std::string> gpus;
  std::string ranks;  // their lines, which have process ids
  std::vector<BenchmarkRow> rows;
  bool begun = false;
  bool checked = false;
  bool ended = false;
  std::string failure;
  std::string setup_error;
};

// A rank's "device 0" is only a position among the GPUs that it could see, so the name comes from
// the PCI address.
void take_nccl_rank(std::string_view line, NcclStart& start) {
  static const BuiltInRegex host{R"(^#\s+Rank\s+\d+ .*Pid\s+\d+ on\s+(\S+) device\s+\d+ \[)"};
  static const BuiltInRegex address{R"( device\s+\d+ \[(?:0x)?([[:xdigit:]:.]+)\])"};
  const auto name = host.find(line);
  const auto bus = address.find(line);
  if (!name || !bus) return;
  start.hosts.emplace_back(*name);
  start.gpus.push_back("gpu-" + lower_case(join(split(*bus, ':'), "-")));
  start.ranks += line;
}

// After the size, the count and the type come an operation, which may be blank, and a root. Then
// time, algbw, busbw and #wrong: out of place, and again in place.
void take_nccl_row(std::string_view line, NcclStart& start) {
  static const BuiltInRegex figures{
      R"(^\s*\d+\s+\d+\s+[a-z]\w*\s+(?:[a-z]+\s+)?-?\d{1,4}\s+((?:[\d.e+]+\s+){3}\S.*))"};
  const auto found = figures.find(line);
  if (!found) return;
  const std::vector<std::string> columns = columns_in(*found);
  const auto number = [&](std::size_t column) {
    return column < columns.size() ? std::strtod(columns[column].c_str(), nullptr) : 0;
  };
  if ((number(3) >= 1 || number(7) >= 1) && start.failure.empty())
    start.failure = "wrong data: " + join(columns_in(line), " ");
  start.checked = columns.size() > 3 && columns[3] == "0";
  const std::vector<std::string> words = columns_in(line);
  BenchmarkRow& row = start.rows.emplace_back(BenchmarkRow{to_number(words[0]).value_or(0)});
  row.variant = {{"type", words[2]}, {"op", words.size() - columns.size() > 4 ? words[3] : ""}};
  if (const double gbps = 8 * number(2); gbps > 0 && std::isfinite(gbps)) row.figures.gbps = gbps;
  // The time is all that it prints of a small size, and the bus bandwidth does not give the rate.
  if (const double us = number(0); row.bytes > 0 && us > 0 && std::isnormal(us)) {
    row.figures.latency = Seconds{us / 1e6};
    row.figures.mpps = 1 / us;
  }
}

// Most starts have one type of data and one operation.
void drop_what_all_rows_share(std::vector<BenchmarkRow>& rows) {
  for (const char* name : {"type", "op"}) {
    const auto differs = [&](const BenchmarkRow& row) {
      return row.variant.at(name) != rows[0].variant.at(name);
    };
    if (std::ranges::any_of(rows, differs)) continue;
    for (BenchmarkRow& row : rows) row.variant.erase(name);
  }
}

std::vector<NcclStart> nccl_starts_in(std::string_view text) {
  static const BuiltInRegex name{R"(^# Collective test starting: (\S+))"};
  static const BuiltInRegex library{R"(^# [nr]ccl-tests version .*\b([nr]ccl-library=\d+))"};
  static const BuiltInRegex failure{
      R"(# Out of bounds values *: \d+ FAILED|Test (?:NCCL|CUDA|HIP) failure |: Test timeout )"};
  static const BuiltInRegex setup_error{
      R"(invalid device ordinal|-capable device|driver version is insufficient|'out of memory')"};
  static const BuiltInRegex end{R"(# Out of bounds values *: \d+ OK)"};
  std::vector<NcclStart> starts{1};
  while (!text.empty()) {
    const std::string_view line = without_prefixes(take_line(text));
    const auto program = name.find(line);
    const auto version = library.find(line);
    if ((program || version || begins_nccl_test(line)) && starts.back().begun)
      starts.emplace_back();
    NcclStart& start = starts.back();
    if (program) start.name = *program;
    if (version) start.versions[std::string{version->substr(0, 4)}] = split(*version, '=').back();
    start.begun = start.begun || begins_nccl_test(line);
    start.ended = start.ended || end.matches(line);
    if (failure.matches(line)) {
      std::string& kept = setup_error.matches(line) ? start.setup_error : start.failure;
      if (kept.empty()) kept = trim(line);
    }
    take_nccl_rank(line, start);
    take_nccl_row(line, start);
  }
  for (NcclStart& start : starts) drop_what_all_rows_share(start.rows);
  return starts;
}

SourceResult result_of(const NcclStart& start) {
  SourceResult result{.case_name = start.name, .where = {.versions = start.versions}};
  // A container gives each start the same process ids, so the figures tell them apart too.
  result.fingerprint = start.rows.empty() ? "" : start.ranks;
  for (const BenchmarkRow& row : start.rows)
    result.fingerprint += fmt::format(" {}", row.figures.gbps.value_or(0));
  if (!start.setup_error.empty()) {
    result.verdict.outcome = Outcome::error;
    result.reason = start.setup_error;
  } else if (!start.failure.empty()) {
    result.verdict.outcome = Outcome::fail;
    result.reason = start.failure;
  } else if (!start.ended || start.rows.empty()) {
    result.reason = "its output ends before its result";
  } else if (!start.checked) {
    result.reason = "it did not check the data";
  } else if (!start.rows.back().figures.gbps) {
    result.reason = "its bus bandwidth is 0, so no data may have moved";
  } else {
    result.verdict.outcome = Outcome::pass;
  }
  return result;
}

}  // namespace

bool is_nccl_output(std::string_view text) {
  return begins_nccl_test(text);
}

void read_nccl_output(std::string_view text, const std::string& path, const ImportOptions& options,
                      RunBuilder& builder) {
  const std::vector<std::string> given = devices_of_file(path, options).devices;
  const std::vector<NcclStart> starts = nccl_starts_in(text);
  const NcclStart* first_pair = nullptr;
  for (const NcclStart& start : starts) {
    SourceResult result = result_of(start);
    std::vector<std::string>& devices = result.where.devices;
    const bool names_given = !given.empty() && (start.gpus.empty() || start.gpus.size() == 2);
    if (names_given) devices = given;
    for (std::size_t rank = 0; !names_given && rank < start.gpus.size(); ++rank)
      devices.push_back(start.gpus[rank]);
    // A container's own host name means nothing, so --host outranks it.
    const bool has_hosts = options.defaults.host.empty();
    for (std::size_t rank = 0; has_hosts && rank < start.hosts.size(); ++rank) {
      if (devices[rank].find('/') == std::string::npos)
        devices[rank] = start.hosts[rank] + "/" + devices[rank];
    }
    if (names_given && !start.gpus.empty()) {
      if (first_pair == nullptr) first_pair = &start;
      if (first_pair->gpus != start.gpus || first_pair->hosts != start.hosts)
        throw InputError("it holds the tests of several pairs, so give no devices for it");
    }
    add_benchmark(std::move(result), start.rows, builder);
  }
}

}  // namespace pairqual
