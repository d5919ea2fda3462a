#include "harness/watch/readiness.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/watch/watch_text.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/topology/device_name.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

void note_problem(std::string& first, const std::string& problem) {
  if (first.empty()) first = one_line(problem);
}

void note_findings(const Summary& summary, bool strict, VerdictProblems& problems) {
  std::vector<std::string> headlines;
  for (const Finding& finding : summary.findings) {
    if (!finding.excuse.empty() || (finding.severity == Severity::degraded && !strict)) continue;
    std::string headline = finding.summary;
    if (finding.kind == FindingKind::environment && !finding.devices.empty())
      headline += fmt::format(", on {}", short_list(finding.devices));
    headlines.push_back(headline);
    if (finding.devices.empty() && finding.gpus.empty())
      note_problem(problems.every_host, headline);
    for (const auto* names : {&finding.devices, &finding.gpus}) {
      for (const std::string& device : *names)
        note_problem(problems.by_host[host_of_device(device)], headline);
    }
  }
  problems.all = one_line(short_list(headlines, 3, "; "));
}

// The pair among some whose result is oldest.
struct OldestResult {
  std::optional<PairTimes> pair;
  std::uint64_t untested = 0;

  void add(const PairTimes& times) {
    untested += times.tested ? 0 : 1;
    if (!pair || times.tested < pair->tested) pair = times;
  }
};

class FreshnessJudge {
 public:
  FreshnessJudge(const WatchScope& watched, Seconds stale_after, Timestamp now)
      : watched_{watched}, stale_after_{stale_after}, now_{now} {}

  [[nodiscard]] HostReadiness of(std::string problem, const OldestResult& oldest) const {
    if (!oldest.pair) return {problem.empty() ? "no pair can be tested" : std::move(problem)};
    const PairTimes& pair = *oldest.pair;
    const std::string name = fmt::format("{} -> {}", pair.initiator, pair.target);
    std::string stale = pair.tested ? fmt::format("{} has had no result since {}", name,
                                                  readable_time(*pair.tested))
                                    : fmt::format("{} has not been tested yet", name);
    if (oldest.untested > 1) stale += fmt::format(", nor have {} more", oldest.untested - 1);
    for (const std::string& device : {pair.initiator.str(), pair.target.str()}) {
      if (!watched_.in_use.contains(device)) continue;
      stale += fmt::format("; another run is using {}", device);
      break;
    }
    if (!problem.empty() && oldest.untested > 0)
      problem = fmt::format("{} ({})", problem, one_line(stale));
    return {std::move(problem),
            pair.tested ? stale_after_ - Seconds{now_ - *pair.tested} : Seconds{}, one_line(stale)};
  }

 private:
  const WatchScope& watched_;
  Seconds stale_after_;
  Timestamp now_;
};

}  // namespace

VerdictProblems problems_of(const Summary& summary, const RunRecord& newest) {
  VerdictProblems problems;
  if (summary.verdict == Verdict::pass) return problems;
  note_findings(summary, newest.strict, problems);
  const bool fails_unexplained = summary.verdict == Verdict::fail && problems.all.empty();
  const bool broke_off = newest.state == RunState::incomplete && newest.lost_ranks.empty();
  const auto note = [&](const std::string& host, const std::string& problem) {
    note_problem(problems.by_host[host], problem);
    note_problem(problems.all, problem);
  };
  for (const LostRank& lost : newest.lost_ranks)
    note(lost.host, fmt::format("host {}: stopped answering", lost.host));
  for (const UntestedDevice& untested : newest.untested_devices)
    note(host_of_device(untested.device), untested.device + ": " + untested.reason);
  for (const DeviceHealth& row : summary.device_health) {
    if (contains(std::array{DeviceStanding::failing, DeviceStanding::suspect,
                            DeviceStanding::untested, DeviceStanding::incomplete},
                 row.standing))
      note_problem(problems.by_host[row.host],
                   fmt::format("{} is {}: {}", row.device, name_of(row.standing), row.reason));
  }
  std::string general = short_list(summary.incomplete_reasons, 2, "; ");
  if (summary.history && !summary.history->gaps.empty()) general = summary.history->gaps.front();
  if (broke_off) general = newest.state_reason;
  if (fails_unexplained)
    general = summary.history ? summary.history->summary : "an attempt has failed";
  if (general.empty()) general = fmt::format("the verdict is {}", name_of(summary.verdict));
  const bool is_nobodys = problems.by_host.empty() || !summary.unreadable_runs.empty() ||
                          fails_unexplained || broke_off;
  if (is_nobodys) note_problem(problems.every_host, general);
  note_problem(problems.all, general);
  return problems;
}

Board board_of(const VerdictProblems& problems, const WatchScope& watched, const PairAges& ages,
               Seconds stale_after, Timestamp now) {
  const std::vector<std::string> hosts = texts_of(watched.devices, host_of_device);
  OldestResult of_all;
  std::map<std::string, OldestResult> by_host;
  std::vector<std::optional<PairTimes>> newest(watched.devices.size());
  for (const Pair pair : watched.pairs) {
    const PairTimes times =
        ages.of(watched.devices[pair.initiator], watched.devices[pair.target], now);
    of_all.add(times);
    if (hosts[pair.initiator] == hosts[pair.target]) by_host[hosts[pair.initiator]].add(times);
    for (const End end : both_ends) {
      std::optional<PairTimes>& own = newest[pair[end]];
      if (times.has_result && (!own || own->tested < times.tested)) own = times;
    }
  }
  Board board;
  for (DeviceIndex device = 0; device < newest.size(); ++device) {
    DeviceAge& age = board.devices[watched.devices[device]] = {hosts[device]};
    if (!newest[device]) continue;
    OldestResult& oldest = by_host[hosts[device]];
    if (!oldest.pair || newest[device]->tested < oldest.pair->tested) oldest.pair = newest[device];
    if (newest[device]->tested) age.age = now - *newest[device]->tested;
  }
  const FreshnessJudge judge{watched, stale_after, now};
  board.all = judge.of(problems.all, of_all);
  std::set<std::string> named = watched.hosts;
  for (const auto& entry : problems.by_host) named.insert(entry.first);
  for (const std::string& host : named) {
    const auto own = problems.by_host.find(host);
    board.hosts[host] =
        judge.of(own == problems.by_host.end() ? problems.every_host : own->second, by_host[host]);
  }
  return board;
}

}  // namespace pairqual
