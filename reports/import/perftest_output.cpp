// What ib_write_bw and the other perftest tools print. It names only the local device.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <set>
#include <utility>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "matrix/topology/device_name.hpp"
#include "reports/import/benchmark_output.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/runner_output.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

const BuiltInRegex& perftest_title() {
  static const BuiltInRegex title{
      R"(^\s*(?:RDMA_)?(Write|Read|Send|Atomic)[\w ]* (?:BW|Latency) Test\s*$)"};
  return title;
}

bool is_perftest_heading(std::string_view line) {
  static const BuiltInRegex heading{R"(^\s*#bytes\s+#iterations\s+(?:BW peak|t_min|t_avg))"};
  return heading.matches(line);
}

struct PerftestStart {
  std::string name = "perftest";
  bool both_ways = false;
  bool is_server = false;
  std::string device;
  std::string peer;              // its LID and GID
  std::set<std::string> queues;  // of both ends, so the client and the server have the same
  Variant::Values settings;
  std::string heading;
  std::vector<BenchmarkRow> rows;
  bool has_figure = false;  // its last row does, of those that it could time
  bool ended = false;
  std::string failure;
  std::string unchecked;  // why --data_validation compared nothing
};

class PerftestReader {
 public:
  void take(std::string_view line) {
    static const BuiltInRegex failure{
        R"(Completion with error|Failed to complete run_iter|Failed to modify QP|Unable to perform )"
        R"(rdma_client|VALIDATION: FAILED.* [1-9]\d* error)"};
    static const BuiltInRegex unchecked{R"(VALIDATION: (?:WARNING|FAILED))"};
    if (line.find("Waiting for client") != std::string_view::npos) server_is_next_ = true;
    if (const auto verb = perftest_title().find(line)) {
      PerftestStart& start = begin();
      const bool latency = line.find("Latency") != std::string_view::npos;
      start.both_ways = line.find("Bidirectional") != std::string_view::npos;
      start.name = fmt::format("ib_{}_{}{}", lower_case(*verb), latency ? "lat" : "bw",
                               start.both_ways ? ".both-ways" : "");
    } else if (is_perftest_heading(line)) {
      if (!begun_ || (!last().heading.empty() && !last().both_ways)) begin();
      last().heading = line;
    } else if (failure.matches(line)) {
      if (last().failure.empty()) last().failure = trim(line);
    } else if (unchecked.matches(line)) {
      last().unchecked = trim(line);
    } else if (last().heading.empty()) {
      take_setting(line);
    } else if (!last().ended) {
      take_row(line);
    }
  }

  // In a file, what a tool wrote to standard error comes before its title. So the first is open
  // from the beginning.
  std::vector<PerftestStart> starts{1};

 private:
  PerftestStart& last() { return starts.back(); }

  PerftestStart& begin() {
    if (std::exchange(begun_, true)) starts.emplace_back();
    last().is_server = std::exchange(server_is_next_, false);
    return last();
  }

  void take_setting(std::string_view line) {
    static const BuiltInRegex device{R"(\bDevice\s*: (\S+))"};
    static const BuiltInRegex queue{R"(address: .*(QPN \w+ PSN \w+))"};
    static const BuiltInRegex peer{R"(remote address: (LID \w+))"};
    static const BuiltInRegex gid{R"(^\s*GID: (\S+))"};
    static const std::array<std::pair<const char*, BuiltInRegex>, 6> settings{{
        {"qps", BuiltInRegex{R"(^\s*Number of qps\s*: (\d+))"}},
        {"mtu", BuiltInRegex{R"(^\s*Mtu\s*: (\d+))"}},
        {"connection", BuiltInRegex{R"(^\s*Connection type\s*: (\w+))"}},
        {"depth", BuiltInRegex{R"(^\s*TX depth\s*: (\d+))"}},
        {"gid-index", BuiltInRegex{R"(^\s*GID index\s*: (\d+))"}},
        {"inline", BuiltInRegex{R"(^\s*Max inline data\s*: (\d+))"}},
    }};
    // The others may be a server's own.
    constexpr std::size_t common_to_both_ends = 3;
    for (const auto& [name, form] :
         std::span{settings}.first(last().is_server ? common_to_both_ends : settings.size())) {
      if (const auto value = form.find(line)) last().settings[name] = *value;
    }
    if (const auto name = device.find(line)) last().device = *name;
    if (const auto number = queue.find(line)) last().queues.emplace(*number);
    if (const auto lid = peer.find(line)) last().peer = *lid;
    if (const auto address = gid.find(line); address && !last().peer.empty())
      last().peer += fmt::format(" GID {}", *address);
  }

  void take_row(std::string_view line) {
    static const BuiltInRegex numbers{R"(^\s*\d+\s+\d+(?:\s+(?:-?[\d.]+|-?nan|inf)){2,}\s*$)"};
    PerftestStart& start = last();
    start.ended = trim(line).starts_with("-----");
    if (!numbers.matches(line)) return;
    const auto heads = [&](std::string_view text) {
      return start.heading.find(text) != std::string::npos;
    };
    const std::vector<std::string> columns = columns_in(line);
    const std::size_t column = heads("BW peak") ? 3 : heads("t_typical") ? 4 : 2;
    if (column >= columns.size()) return;
    BenchmarkRow& row = start.rows.emplace_back(BenchmarkRow{to_number(columns[0]).value_or(0)});
    const auto figure = [&](std::size_t at, double unit) -> std::optional<double> {
      const double value = at < columns.size() ? std::strtod(columns[at].c_str(), nullptr) : 0;
      return std::isfinite(value) && value > 0 ? std::optional{value * unit} : std::nullopt;
    };
    const auto time = [&](std::size_t at) -> std::optional<Seconds> {
      const std::optional<double> us = figure(at, 1);
      return us ? std::optional{Seconds{*us / 1e6}} : std::nullopt;
    };
    // Its "MB/sec" is MiB/s.
    if (heads("BW peak"))
      row.figures.gbps = figure(column, heads("[Gb/sec]") ? 1 : 8e-9 * 1024 * 1024);
    if (heads("MsgRate[Mpps]")) row.figures.mpps = figure(4, 1);
    if (heads("[usec]")) row.figures.latency = time(column);
    if (heads("t_max")) row.figures.latency_max = time(3);
    if (heads("99% percentile")) row.figures.latency_p99 = time(7);
    // It measures its clock anew for each size. If that fails, the row has run, and shows "inf".
    if (std::isfinite(std::strtod(columns[column].c_str(), nullptr)))
      start.has_figure = row.has_figure();
  }

  bool begun_ = false;
  bool server_is_next_ = false;
};

SourceResult result_of(const PerftestStart& start) {
  SourceResult result{
      .case_name = start.name, .fingerprint = join(start.queues, " "), .settings = start.settings};
  if (!start.failure.empty()) {
    result.verdict.outcome = Outcome::fail;
    result.reason = start.failure;
  } else if (start.rows.empty() || !start.ended) {
    result.reason = "its output ends before the end of its table";
  } else if (!start.unchecked.empty()) {
    result.reason = start.unchecked;
  } else if (!start.has_figure) {
    result.reason = "its last row has no figure above 0 in a known unit";
  } else {
    result.verdict.outcome = Outcome::pass;
  }
  return result;
}

void check_one_pair(std::span<const PerftestStart> starts) {
  std::set<std::string> devices;
  std::set<std::string> peers;
  for (const PerftestStart& start : starts) {
    if (start.is_server) continue;
    if (!start.device.empty()) devices.insert(start.device);
    if (!start.peer.empty()) peers.insert(start.peer);
  }
  if (devices.size() > 1 || peers.size() > 1) {
    throw InputError(
        fmt::format("it holds the tests of several pairs ({}); save each in its own file",
                    join(devices.size() > 1 ? devices : peers, ", ")));
  }
}

bool names_the_device(const std::string& given, const std::string& printed) {
  const std::string device = DeviceName::parse(given).device;
  const auto number = to_number(device);
  return device == printed || (number && number == DeviceName::parse(printed).number());
}

}  // namespace

bool is_perftest_output(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.find(" Test") == std::string_view::npos && line.find('#') == std::string_view::npos)
      continue;
    if (perftest_title().matches(without_prefixes(line)) ||
        is_perftest_heading(without_prefixes(line)))
      return true;
  }
  return false;
}

void read_perftest_output(std::string_view text, const std::string& path,
                          const ImportOptions& options, RunBuilder& builder) {
  PerftestReader reader;
  while (!text.empty()) reader.take(without_prefixes(take_line(text)));
  check_one_pair(reader.starts);
  const Circumstances pair = devices_of_file(path, options);
  for (const PerftestStart& start : reader.starts) {
    if (pair.directed && !start.device.empty()) {
      const std::string& given = pair.devices.at(start.is_server ? 1 : 0);
      if (!names_the_device(given, start.device)) {
        builder.warn(fmt::format("the {} ran on {}, but is counted as {}",
                                 start.is_server ? "server" : "client", start.device, given));
      }
    }
    SourceResult result = result_of(start);
    result.where = pair;
    result.where.directed = pair.directed && !start.both_ways;
    add_benchmark(std::move(result), start.rows, builder);
  }
}

}  // namespace pairqual
