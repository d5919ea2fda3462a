// libFuzzer's way into the parsers that are pairqual's own. scripts/fuzz builds and runs it.
// A parser may refuse its input with InputError. Any other exception is what users would see as an
// "internal error", and ends the program as a crash does.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "harness/exec/output_reader.hpp"
#include "matrix/history/review.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/plan/pair_plan.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/import/import.hpp"
#include "reports/input/figure_column.hpp"
#include "reports/input/known_issues_file.hpp"
#include "reports/input/text_file.hpp"
#include "reports/input/topology_file.hpp"
#include "reports/render/render.hpp"
#include "reports/store/run_folder.hpp"

namespace pairqual {
namespace {

void may_refuse(const auto& parse) {
  try {
    parse();
  } catch (const InputError&) {
  }
}

// The current folder is this process's own.
std::string file_of(const std::string& name, std::string_view content) {
  std::ofstream{name, std::ios::binary} << content;
  return name;
}

const std::vector<DeviceName>& devices() {
  static const std::vector<DeviceName> all = [] {
    std::vector<DeviceName> names;
    for (const char* host : {"gpu01", "gpu02.example.org", "Node3"}) {
      for (const char* device : {"mlx5_0", "mlx5_1", "mlx5_15"}) names.push_back({host, device});
      names.push_back({host, "mlx5_1", 2});
    }
    return names;
  }();
  return all;
}

// What a parser accepts must not harm the stages after it. `choice` picks one format.
void report(std::vector<StoredRun> runs, std::size_t choice, const HistoryOptions& options = {}) {
  HistorySelection selection = select_history(std::move(runs), {});
  const auto format = static_cast<Format>(choice % names_of(Format{}).size());
  render(format, review_history(selection, options), selection.runs);
}

void import_and_report(std::string_view text, const ImportOptions& options) {
  may_refuse([&] {
    report({import_files(std::vector{file_of("input", text)}, options).run}, text.size());
  });
}

// The first two lines are a list of hosts and a host, and also a heading and a figure below it.
void fuzz_cells(std::string_view text) {
  const std::string heading{take_line(text)};
  const std::string cell{take_line(text)};
  may_refuse([&] { host_matches(heading, cell); });
  may_refuse([&] { names_in(heading, 100); });
  const std::string figures = fmt::format("case\t{}\nput\t{}\n", heading, cell);
  for (const Quantity quantity :
       {Quantity::bandwidth, Quantity::duration, Quantity::latency, Quantity::size}) {
    may_refuse([&] {
      CsvTable table{figures, {{"case"}}};
      FigureColumn column{table, quantity};
      table.for_each_row([&](const CsvRow& row) { column.read(row); });
    });
  }
}

void fuzz_tables(std::string_view text) {
  fuzz_cells(text);
  import_and_report(text, {.format = ImportFormat::csv});
  may_refuse([] {
    const std::vector<DeviceInventory> known{
        {.name = devices().front().full(), .guid = "0c42:a103:0001:0000"}};
    place_devices(identify_ports(read_topology("input"), known), devices());
  });
  may_refuse([] {
    for (const KnownIssue& issue : read_known_issues("input")) {
      (void)issue.is_about_any_of(texts_of(devices(), &DeviceName::host));
      for (const DeviceName& device : devices())
        (void)issue.covers(device.full(), devices().front().full(), true);
    }
  });
  may_refuse([] {
    std::vector<doctor::HostFacts> hosts;
    for (const DeviceName& device : devices())
      hosts.push_back({.inventory = {.name = device.host, .devices = {{.name = device.full()}}}});
    doctor::lines_for_other_hosts(hosts, doctor::read_approvals("input"));
  });
}

void fuzz_logs(std::string_view text) {
  import_and_report(text, {.defaults = {.devices = {"5", "6"}, .directed = true}});
}

// The first line is a user's pattern, and the rest is output, which comes in two pieces.
void fuzz_output(std::string_view text) {
  const std::string pattern{take_line(text)};
  const auto read = [&](const OutputPatterns& patterns) {
    OutputReader reader{patterns};
    reader.add(text.substr(0, text.size() / 3));
    reader.add(text.substr(text.size() / 3));
    (void)reader.findings();
    (void)reader.kept_output();
  };
  read({.bandwidth = "([0-9.]+) Gb/s"});
  may_refuse([&] { read({.fault = pattern, .versions = {{"tool", pattern}}}); });
  may_refuse([&] { (void)Regex{pattern, Regex::Reading::ecmascript}.find(text); });
}

// The lines are --devices, --pairs, --groups, and then a file of pairs.
void fuzz_devices(std::string_view text) {
  const std::string list{take_line(text)};
  may_refuse([&] { select_devices(list, devices()); });
  may_refuse([&] { leaves_out_host(list, "gpu01"); });
  may_refuse([&] {
    PairRequest request{.modes = PairModes::parse(take_line(text)), .from = list};
    request.groups = take_line(text);
    request.file_content = text;
    plan_pairs(request, devices(), std::vector<std::string>(devices().size()));
  });
}

// run.json, a zero byte, and attempts.jsonl.
void fuzz_journal(std::string_view text) {
  const std::size_t cut = std::min(text.find('\0'), text.size());
  std::filesystem::create_directory("run");
  file_of("run/run.json", text.substr(0, cut));
  file_of("run/attempts.jsonl", text.substr(std::min(cut + 1, text.size())));
  may_refuse([&] { report(read_runs(std::vector<std::string>{"run"}).runs, text.size()); });
}

}  // namespace
}  // namespace pairqual

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace pairqual;
  static const auto fuzz = std::map<std::string, void (*)(std::string_view)>{
      {"tables", fuzz_tables},
      {"logs", fuzz_logs},
      {"output", fuzz_output},
      {"devices", fuzz_devices},
      {"journal",
       fuzz_journal}}.at(std::getenv("PAIRQUAL_PARSER"));
  fuzz({bytes, size});
  return 0;
}
