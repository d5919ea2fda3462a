#include "reports/text/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include <set>

#include "base/text.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "matrix/topology/device_name.hpp"
#include "reports/text/scope_text.hpp"

namespace pairqual {
namespace {

std::string upper_case(std::string_view text) {
  std::string upper{text};
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return upper;
}

// "56 pairs (1 fail, 55 pass) and 28 undirected pairs (28 pass)".
std::string pairs_by_status(const Summary& summary) {
  std::array<PairTally, 2> kinds;
  for (const PairHealth& pair : summary.pairs) kinds.at(pair.directed ? 0 : 1).add(pair);
  std::vector<std::string> parts;
  for (const PairTally& kind : kinds) {
    if (kind.pair_count() > 0) parts.push_back(kind.count.text() + " (" + kind.statuses() + ")");
  }
  return join(parts, " and ");
}

std::string attempt_counts(const Summary& summary) {
  const ProgramTests program_tests{summary};
  const PairTally all = tally_of(summary);
  const auto text = [](std::uint64_t passed, std::uint64_t failed, const char* one,
                       const char* many) {
    return fmt::format("{} {} passed, {} failed", grouped(passed), passed == 1 ? one : many,
                       grouped(failed));
  };
  if (program_tests.empty()) return text(all.passed, all.failed, "attempt", "attempts");
  Tally tests;
  for (const PairHealth& pair : summary.pairs) tests += program_tests.on(pair);
  return text(all.passed - tests.passed, all.failed - tests.failed, "launch", "launches") + "; " +
         text(tests.passed, tests.failed, "test", "tests");
}

// "now 1 pair failing, 55 pairs cleared".
std::string present_standings(const Summary& summary) {
  std::array<PairCount, present_count> counts;
  for (const PairHealth& pair : summary.pairs)
    counts.at(static_cast<std::size_t>(present_of(pair))).add(pair.directed);
  std::vector<std::string> parts;
  for (std::size_t rank = 0; rank < counts.size(); ++rank) {
    const auto present = static_cast<Present>(rank);
    if (counts[rank].total() == 0) continue;
    std::string_view word = present == Present::pass ? "passing" : name_of(present);
    if (present == Present::known_issue) word = "with a known issue";
    parts.push_back(fmt::format("{} {}", counts[rank].text(), word));
  }
  return "now " + join(parts, ", ");
}

}  // namespace

std::size_t concern_rank(Status status) {
  return std::ranges::find(by_concern, status) - by_concern.begin();
}

ProgramTests::ProgramTests(const Summary& summary) {
  const std::set<std::string_view> cases{summary.cases.begin(), summary.cases.end()};
  for (const std::string_view name : cases) {
    for (std::size_t at = name.find('/'); at != std::string::npos; at = name.find('/', at + 1)) {
      if (cases.contains(name.substr(0, at))) names_.emplace(name);
    }
  }
}

Tally ProgramTests::on(const PairHealth& pair) const {
  Tally tests;
  if (empty()) return tests;
  for (const CaseHealth& one : pair.cases) {
    if (names_.contains(one.case_name)) tests += Tally{one.passed, one.failed};
  }
  return tests;
}

void PairTally::add(const PairHealth& pair) {
  ++pairs.at(concern_rank(pair.status));
  ++now.at(static_cast<std::size_t>(present_of(pair)));
  count.add(pair.directed);
  passed += pair.passed;
  failed += pair.failed;
}

Present PairTally::worst_now() const {
  for (std::size_t rank = 0; rank < now.size(); ++rank) {
    if (now[rank] > 0) return static_cast<Present>(rank);
  }
  return Present::untested;
}

std::string PairTally::statuses() const {
  std::vector<std::string> parts;
  for (std::size_t rank = 0; rank < now.size(); ++rank) {
    if (now[rank] == 0) continue;
    parts.push_back(fmt::format("{} {}", grouped(now[rank]), name_of(static_cast<Present>(rank))));
  }
  return join(parts, ", ");
}

PairTally tally_of(const Summary& summary) {
  PairTally tally;
  for (const PairHealth& pair : summary.pairs) tally.add(pair);
  return tally;
}

PairCount count_pairs(std::span<const PairHealth* const> pairs) {
  PairCount count;
  for (const PairHealth* pair : pairs) count.add(pair->directed);
  return count;
}

Speeds worst_speeds(const PairHealth& pair) {
  Speeds worst;
  for (const CaseHealth& health : pair.cases) {
    if (!health.variant.empty()) continue;
    if (health.gbps && (!worst.gbps || health.gbps < worst.gbps)) worst.gbps = health.gbps;
    worst.latency_us = std::max(worst.latency_us, health.latency_us);
  }
  return worst;
}

std::vector<std::string> failed_cases(const PairHealth& pair) {
  std::vector<std::string> failed;
  for (const CaseHealth& health : pair.cases) {
    if (health.failed > 0) failed.push_back(health.case_name);
  }
  return failed;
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
  if (health.passed + health.failed > 0) return name_of(present_of(health));
  if (health.errors > 0) return "error";
  if (health.skipped > 0) return "skip";
  return health.not_applicable > 0 ? "n/a" : name_of(health.status);
}

std::string heading_of(const Finding& finding) {
  return upper_case(finding.excuse.empty() ? name_of(finding.severity) : finding.excuse);
}

Status tone_of(const Finding& finding) {
  if (!finding.excuse.empty()) return Status::untested;
  if (finding.severity == Severity::fail) return Status::fail;
  return finding.severity == Severity::error ? Status::incomplete : Status::degraded;
}

std::string heading_of(Verdict verdict) {
  return upper_case(name_of(verdict));
}

std::string verdict_detail(const Summary& summary) {
  const std::string tested =
      fmt::format("{}{}", summary.tested.empty() ? "what was tested is unknown" : summary.tested,
                  summary.synthetic ? " (SYNTHETIC)" : "");
  if (summary.pairs.empty()) return tested + ": no pair was tested";
  if (summary.history) {
    return fmt::format("{}: {}; in all, {}", tested, present_standings(summary),
                       attempt_counts(summary));
  }
  return fmt::format("{}: {}; {}", tested, pairs_by_status(summary), attempt_counts(summary));
}

std::string describe_runs(std::span<const StoredRun> runs) {
  std::set<Timestamp> starts;
  for (const StoredRun& run : runs) {
    if (run.record.started) starts.insert(*run.record.started);
  }
  if (runs.size() == 1) {
    const RunRecord& record = runs.front().record;
    const char* since = record.is_imported() ? ", imported, with results since " : ", started ";
    return fmt::format("run {}{}", record.id,
                       starts.empty() ? "" : since + readable_time(*starts.begin()));
  }
  if (starts.empty()) return count_of(runs.size(), "run");
  return fmt::format("{} runs, from {} to {}", count_runs(runs), readable_time(*starts.begin()),
                     readable_time(*starts.rbegin()));
}

std::vector<Observation> remarks_of(const Summary& summary, std::span<const StoredRun> runs) {
  constexpr std::size_t max_of_a_kind = 20;
  std::vector<Observation> remarks;
  const auto add = [&](const char* label, const std::vector<std::string>& texts,
                       const std::vector<std::string>& commands = {}) {
    std::set<std::string_view> seen;
    for (std::size_t index = 0; index < texts.size(); ++index) {
      if (!seen.insert(texts[index]).second || seen.size() > max_of_a_kind) continue;
      remarks.push_back({label, texts[index], commands.empty() ? "" : commands[index]});
    }
    if (seen.size() > max_of_a_kind) {
      remarks.push_back({label, fmt::format("and {} more", seen.size() - max_of_a_kind)});
    }
  };
  const auto name_and_reason = [](const UntestedDevice& one) {
    return one.device + ": " + one.reason;
  };
  add("load", load_sentences(summary));
  add("untested", texts_of(summary.untested_devices, name_and_reason),
      texts_of(summary.untested_devices, &UntestedDevice::command));
  add("incomplete", summary.incomplete_reasons);
  add("unreadable", texts_of(summary.unreadable_runs, &UnreadableRun::path));
  const Coverage& coverage = summary.coverage;
  if (coverage.tested_pairs < coverage.possible_pairs ||
      coverage.finished_pairs < coverage.planned_pairs)
    add("coverage", {coverage_sentence(summary, runs)});
  add("limit", limits_by_rate(runs));
  std::vector<std::string> warnings;
  for (const StoredRun& run : runs) {
    warnings.insert(warnings.end(), run.record.warnings.begin(), run.record.warnings.end());
  }
  // The summary lists those among its notes.
  const std::set<std::string> warned{warnings.begin(), warnings.end()};
  std::vector<std::string> notes = summary.notes;
  std::erase_if(notes, [&](const std::string& note) { return warned.contains(note); });
  add("note", notes);
  add("warning", warnings);
  return remarks;
}

std::string readable_figure(double value) {
  return fmt::format("{:.{}f}", value, value < 1 ? 3 : value < 10 ? 2 : value < 1000 ? 1 : 0);
}

}  // namespace pairqual
