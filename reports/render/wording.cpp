#include "reports/render/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "matrix/device_name.hpp"

namespace pairqual {
namespace {

std::string upper_case(std::string_view text) {
  std::string upper{text};
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return upper;
}

}  // namespace

std::size_t concern_rank(Status status) {
  return std::ranges::find(by_concern, status) - by_concern.begin();
}

void Tally::add(const PairHealth& pair) {
  ++pairs.at(concern_rank(pair.status));
  passed += pair.passed;
  failed += pair.failed;
}

std::uint64_t Tally::pair_count() const {
  return std::accumulate(pairs.begin(), pairs.end(), std::uint64_t{0});
}

Status Tally::worst() const {
  for (std::size_t rank = 0; rank < pairs.size(); ++rank) {
    if (pairs[rank] > 0) return by_concern[rank];
  }
  return Status::untested;
}

std::string Tally::statuses() const {
  std::vector<std::string> parts;
  for (std::size_t rank = 0; rank < pairs.size(); ++rank) {
    if (pairs[rank] == 0) continue;
    parts.push_back(fmt::format("{} {}", pairs[rank], name_of(by_concern[rank])));
  }
  return join(parts, ", ");
}

Tally tally_of(const Summary& summary) {
  Tally tally;
  for (const PairHealth& pair : summary.pairs) tally.add(pair);
  return tally;
}

std::vector<const PairHealth*> troubled_pairs(const Summary& summary) {
  std::vector<const PairHealth*> troubled;
  for (const PairHealth& pair : summary.pairs) {
    if (pair.status != Status::pass && pair.status != Status::untested) troubled.push_back(&pair);
  }
  std::ranges::stable_sort(troubled, {}, &PairHealth::status);
  return troubled;
}

const PairHealth* find_pair(const Summary& summary, std::string_view initiator,
                            std::string_view target, bool directed) {
  if (!directed && natural_less(target, initiator)) std::swap(initiator, target);
  const auto found = std::ranges::find_if(summary.pairs, [&](const PairHealth& pair) {
    return pair.directed == directed && pair.target == target && pair.initiator == initiator;
  });
  return found == summary.pairs.end() ? nullptr : &*found;
}

const CaseHealth* find_case(const PairHealth& pair, std::string_view case_name) {
  const auto found = std::ranges::find(pair.cases, case_name, &CaseHealth::case_name);
  return found == pair.cases.end() ? nullptr : &*found;
}

std::string pair_name(std::string_view initiator, std::string_view target, bool directed) {
  return fmt::format("{} {} {}", initiator, directed ? "->" : "<->", target);
}

std::string pair_name(const PairHealth& pair) {
  return pair_name(pair.initiator, pair.target, pair.directed);
}

ShortNames::ShortNames(const Summary& summary) {
  std::set<std::string> hosts;
  for (const std::string& device : summary.devices) hosts.insert(DeviceName::parse(device).host);
  if (hosts.size() == 1) host_ = *hosts.begin();
}

std::string ShortNames::device(const std::string& name) const {
  return !host_.empty() && name.starts_with(host_ + "/") ? name.substr(host_.size() + 1) : name;
}

std::string ShortNames::pair(const PairHealth& pair) const {
  return pair_name(device(pair.initiator), device(pair.target), pair.directed);
}

std::string_view case_result(const CaseHealth& health) {
  if (health.passed + health.failed > 0) return name_of(health.status);
  if (health.errors > 0) return "error";
  if (health.skipped > 0) return "skip";
  return health.not_applicable > 0 ? "n/a" : name_of(health.status);
}

std::string heading_of(Severity severity) {
  return upper_case(name_of(severity));
}

std::string heading_of(Verdict verdict) {
  return upper_case(name_of(verdict));
}

std::string verdict_detail(const Summary& summary) {
  const std::string tested =
      fmt::format("{}{}", summary.tested.empty() ? "what was tested is unknown" : summary.tested,
                  summary.synthetic ? " (SYNTHETIC)" : "");
  const Tally tally = tally_of(summary);
  if (tally.pair_count() == 0) return tested + ": no pair was tested";
  return fmt::format("{}: {} ({}); {} passed, {} failed", tested,
                     count_of(tally.pair_count(), "pair"), tally.statuses(),
                     count_of(tally.passed, "attempt"), tally.failed);
}

std::string coverage_remark(const Summary& summary) {
  const Coverage& coverage = summary.coverage;
  if (coverage.tested_pairs >= coverage.possible_pairs) return "";
  return fmt::format("{} of the {} directed pairs of these devices were tested",
                     coverage.tested_pairs, coverage.possible_pairs);
}

std::string describe_runs(std::span<const StoredRun> runs) {
  std::set<Timestamp> starts;
  for (const StoredRun& run : runs) {
    if (run.record.started) starts.insert(*run.record.started);
  }
  if (runs.size() == 1) {
    return fmt::format("run {}{}", runs.front().record.id,
                       starts.empty() ? "" : ", started " + readable_time(*starts.begin()));
  }
  if (starts.empty()) return count_of(runs.size(), "run");
  return fmt::format("{} runs, from {} to {}", runs.size(), readable_time(*starts.begin()),
                     readable_time(*starts.rbegin()));
}

std::vector<std::string> warnings_of(std::span<const StoredRun> runs) {
  std::vector<std::string> warnings;
  std::set<std::string_view> seen;
  for (const StoredRun& run : runs) {
    for (const std::string& warning : run.record.warnings) {
      if (seen.insert(warning).second) warnings.push_back(warning);
    }
  }
  return warnings;
}

std::string readable_time(Timestamp time) {
  const std::string exact = format_time(time);
  return fmt::format("{} {} UTC", exact.substr(0, 10), exact.substr(11, 8));
}

std::string readable_figure(double value) {
  return fmt::format("{:.{}f}", value, value < 1 ? 3 : value < 10 ? 2 : value < 1000 ? 1 : 0);
}

}  // namespace pairqual
