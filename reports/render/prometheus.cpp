// Text for node_exporter's textfile collector. Every metric is a gauge: each report counts from
// zero.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/render/standings.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

// Beyond this many, only pairs with problems get series of their own.
constexpr std::size_t max_pairs = 4096;
// Beyond this many figures, a device has series only for those that its row of a table shows.
constexpr std::size_t max_device_figures = 16'384;

using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

class Exposition {
 public:
  explicit Exposition(bool synthetic) : synthetic_{synthetic} {}

  void rule(std::string_view name, std::string_view help) {
    name_ = fmt::format("pairqual_{}", name);
    heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
  }

  void sample(Labels labels, const auto& value) {
    labels.emplace_back("synthetic", synthetic_ ? "true" : "false");
    std::vector<std::string> parts;
    for (const auto& [label, content] : labels) {
      parts.push_back(fmt::format("{}={}", label, metric_label(content)));
    }
    text += std::exchange(heading_, "");
    text += fmt::format("{}{{{}}} {}\n", name_, join(parts, ","), value);
  }

  void sample(const PairHealth& pair, Labels labels, const auto& value) {
    labels.insert(labels.begin(), {{"initiator", pair.initiator},
                                   {"target", pair.target},
                                   {"directed", pair.directed ? "true" : "false"}});
    sample(std::move(labels), value);
  }

  void sample(const DeviceHealth& row, Labels labels, const auto& value) {
    labels.insert(labels.begin(), {{"host", row.host}, {"device", row.device}});
    sample(std::move(labels), value);
  }

  std::string text;

 private:
  bool synthetic_;
  std::string name_;
  std::string heading_;  // written with the first sample
};

// Importing old results is not testing, so the attempts' own times count where there are any.
std::optional<Timestamp> last_activity(Runs runs) {
  std::optional<Timestamp> last;
  for (const StoredRun& run : runs) {
    std::optional<Timestamp> latest;
    for_each_attempt(run, [&](const Attempt& attempt) { latest = std::max(latest, attempt.time); });
    if (!latest) latest = std::max(run.record.started, run.record.ended);
    last = std::max(last, latest);
  }
  return last;
}

void add_totals(Exposition& out, const Summary& summary, Runs runs) {
  out.rule("verdict", "1 for the verdict that applies, and 0 for the others.");
  for (const std::string_view verdict : names_of(Verdict{})) {
    out.sample({{"verdict", verdict}, {"tested", summary.tested}},
               verdict == name_of(summary.verdict) ? 1 : 0);
  }
  out.rule("last_run_timestamp_seconds", "When the newest attempt started.");
  if (const auto last = last_activity(runs)) {
    out.sample({}, std::chrono::floor<std::chrono::seconds>(*last).time_since_epoch().count());
  }
  out.rule("runs", "The runs that this report is made of.");
  out.sample({}, count_runs(runs));
  out.rule("unreadable_runs", "Run directories that cannot be read, in whole or in part.");
  out.sample({}, summary.unreadable_runs.size());
  out.rule("pairs", "Pairs and undirected pairs, by status.");
  const PairTally tally = tally_of(summary);
  for (const Status status : by_concern) {
    out.sample({{"status", name_of(status)}}, tally.pairs.at(concern_rank(status)));
  }
  out.rule("plan_coverage_ratio", "The share of the planned pairs that have all their results.");
  if (const Coverage& coverage = summary.coverage; coverage.planned_pairs > 0) {
    out.sample({}, static_cast<double>(coverage.finished_pairs) /
                       static_cast<double>(coverage.planned_pairs));
  }
  out.rule("untested_devices", "Selected devices that were not tested.");
  out.sample({}, summary.untested_devices.size());
}

void add_findings(Exposition& out, const Summary& summary) {
  constexpr std::size_t max_devices = 8;
  std::map<std::tuple<FindingKind, Severity, std::string, std::string>, std::uint64_t> counts;
  for (const Finding& finding : summary.findings) {
    std::vector<std::string> devices = finding.devices;
    if (devices.size() > max_devices) {
      devices.resize(max_devices);
      devices.emplace_back("...");
    }
    ++counts[{finding.kind, finding.severity, join(devices, ","), finding.excuse}];
  }
  out.rule("findings", "Findings by kind, severity and the devices that they name.");
  for (const auto& [key, count] : counts) {
    const auto& [kind, severity, devices, excuse] = key;
    out.sample({{"kind", name_of(kind)},
                {"severity", name_of(severity)},
                {"devices", devices},
                {"excuse", excuse}},
               count);
  }
}

void add_load(Exposition& out, const Summary& summary) {
  out.rule("load_bandwidth_bytes_per_second",
           "The total bandwidth of all pairs in the slowest load round.");
  std::map<std::string_view, double> slowest;
  for (const RoundFigures& round : summary.load) {
    double& gbps = slowest.try_emplace(round.case_name, round.aggregate_gbps).first->second;
    gbps = std::min(gbps, round.aggregate_gbps);
  }
  for (const auto& [name, gbps] : slowest)
    out.sample({{"case", name}}, fmt::format("{:.6g}", gbps * 1e9 / 8));
}

std::string bytes_per_second(double gbps) {
  return fmt::format("{:.6g}", gbps * 1e9 / 8);
}

void add_device_figures(Exposition& out, std::span<const DeviceHealth> rows) {
  std::size_t count = 0;
  for (const DeviceHealth& row : rows) count += row.bandwidth.size();
  const auto is_shown = [](const DeviceBandwidth& one,
                           const std::optional<DeviceBandwidth>& shown) {
    return shown && shown->case_name == one.case_name && shown->direction == one.direction;
  };
  std::vector<std::pair<const DeviceHealth*, const DeviceBandwidth*>> figures;
  for (const DeviceHealth& row : rows) {
    for (const DeviceBandwidth& one : row.bandwidth) {
      if (count <= max_device_figures || is_shown(one, row.in) || is_shown(one, row.out))
        figures.emplace_back(&row, &one);
    }
  }
  const auto labels_of = [](const DeviceBandwidth* one) {
    return Labels{{"case", one->case_name}, {"direction", name_of(one->direction)}};
  };
  out.rule("device_bandwidth_bytes_per_second",
           "The median with its peers, by the data's direction.");
  for (const auto& [row, one] : figures)
    out.sample(*row, labels_of(one), bytes_per_second(one->gbps));
  out.rule("device_bandwidth_of_like_ratio", "That, divided by the median of the devices like it.");
  for (const auto& [row, one] : figures) {
    if (one->of_like) out.sample(*row, labels_of(one), fmt::format("{:.4g}", *one->of_like));
  }
}

// Every device has its series, however many there are.
void add_devices(Exposition& out, const Summary& summary) {
  const std::vector<DeviceHealth>& rows = summary.device_health;
  out.rule("device_standing", "1, with the device's standing as a label.");
  for (const DeviceHealth& row : rows) out.sample(row, {{"standing", name_of(row.standing)}}, 1);
  out.rule("device_failing", "1 if a finding puts a failure in this device or in its host.");
  for (const DeviceHealth& row : rows)
    out.sample(row, {}, row.standing == DeviceStanding::failing ? 1 : 0);
  out.rule("device_info", "1, with the device's model and firmware as labels.");
  for (const DeviceHealth& row : rows)
    out.sample(row, {{"model", row.model}, {"firmware", row.firmware}}, 1);
  out.rule("device_rate_bytes_per_second", "The rate at which its link trained.");
  for (const DeviceHealth& row : rows) {
    if (row.rate_gbps) out.sample(row, {}, bytes_per_second(*row.rate_gbps));
  }
  add_device_figures(out, rows);
}

void add_speeds(Exposition& out, const std::vector<const PairHealth*>& pairs,
                std::optional<double> CaseHealth::*measure, double to_base_unit) {
  for (const PairHealth* pair : pairs) {
    for (const CaseHealth& health : pair->cases) {
      if (!(health.*measure)) continue;
      out.sample(*pair, {{"case", health.case_name}},
                 fmt::format("{:.6g}", *(health.*measure) * to_base_unit));
    }
  }
}

void add_pairs(Exposition& out, const Summary& summary) {
  std::vector<const PairHealth*> pairs;
  if (summary.pairs.size() > max_pairs) {
    pairs = telling_pairs(summary);
    pairs.resize(std::min(pairs.size(), max_pairs));
  } else {
    for (const PairHealth& pair : summary.pairs) pairs.push_back(&pair);
  }
  out.rule("pairs_omitted", "Pairs that have no series of their own, because there are so many.");
  out.sample({}, summary.pairs.size() - pairs.size());
  out.rule("pair_status", "1, with the pair's status as a label.");
  for (const PairHealth* pair : pairs) {
    out.sample(*pair, {{"status", name_of(pair->status)}}, 1);
  }
  const PairStandings standings{summary};
  out.rule("pair_failing", "1 if the pair has failures that still count against the verdict.");
  for (const PairHealth* pair : pairs) {
    out.sample(*pair, {}, standings.is_failing(*pair) ? 1 : 0);
  }
  out.rule("pair_standing", "1, with the current state in the history of a pair that has failed.");
  for (const PairHealth* pair : pairs) {
    if (const PairHistory* history = standings.of(*pair)) {
      out.sample(*pair, {{"standing", name_of(history->standing)}}, 1);
    }
  }
  out.rule("pair_attempts", "The pair's attempts by outcome.");
  for (const PairHealth* pair : pairs) {
    out.sample(*pair, {{"outcome", "pass"}}, pair->passed);
    out.sample(*pair, {{"outcome", "fail"}}, pair->failed);
    out.sample(*pair, {{"outcome", "skip"}}, pair->skipped);
    out.sample(*pair, {{"outcome", "error"}}, pair->errors);
  }
  out.rule("pair_bandwidth_bytes_per_second", "Median bandwidth, where it was measured.");
  add_speeds(out, pairs, &CaseHealth::gbps, 1e9 / 8);
  out.rule("pair_latency_seconds", "Median latency, where it was measured.");
  add_speeds(out, pairs, &CaseHealth::latency_us, 1e-6);
}

}  // namespace

std::string render_prometheus(const Summary& summary, Runs runs) {
  Exposition out{summary.synthetic};
  add_totals(out, summary, runs);
  add_findings(out, summary);
  add_load(out, summary);
  add_devices(out, summary);
  add_pairs(out, summary);
  return std::move(out.text);
}

}  // namespace pairqual
