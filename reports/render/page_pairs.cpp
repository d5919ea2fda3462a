// What the page shows when a pair is opened.

#include <algorithm>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "reports/explain/story.hpp"
#include "reports/render/page_parts.hpp"
#include "reports/render/render.hpp"
#include "reports/render/standings.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_bytes = 3'000'000;
constexpr std::size_t max_page_pairs = 2000;
constexpr std::size_t max_page_stories = 200;
constexpr std::size_t max_listed_faults = 20;
constexpr std::size_t max_listed_latest = latest_attempts_shown(Format::html);

using Cells = std::vector<std::string>;

struct PairDetail {
  std::string initiator;
  std::string target;
  bool directed = true;
  std::vector<std::string> remarks;
  std::string missing;
  std::vector<Cells> attempts;
  std::uint64_t attempts_left_out = 0;
  PairTimeline timeline;
  std::optional<FaultStory> fault;

  void fields(auto& field) {
    BY_NAME(field, initiator, target, directed, remarks, missing, attempts, attempts_left_out,
            timeline, fault);
  }
};

Cells attempt_cells(const Attempt& attempt) {
  Cells remarks;
  if (!attempt.reason.empty() || attempt.fault) remarks.push_back(fault_line(attempt));
  if (attempt.gbps) remarks.push_back(readable_figure(*attempt.gbps) + " Gb/s");
  if (attempt.latency) remarks.push_back(readable_figure(attempt.latency->p50_us) + " us");
  if (attempt.bytes_verified > 0) {
    remarks.push_back(format_size(attempt.bytes_verified) + " verified");
  }
  return {attempt.time ? readable_time(*attempt.time) : "unknown",
          attempt.case_name,
          std::string{name_of(attempt.purpose)},
          std::string{name_of(attempt.outcome)},
          attempt.seconds > Seconds{} ? format_duration(attempt.seconds) : "",
          join(remarks, "; "),
          attempt.id};
}

// The first faults and the latest attempts.
void list_attempts(PairDetail& detail, const std::vector<RunAttempt>& attempts) {
  std::size_t faults = 0;
  for (std::size_t index = 0; index < attempts.size(); ++index) {
    const Attempt& attempt = *attempts[index].attempt;
    const bool early_fault = attempt.outcome == Outcome::fail && ++faults <= max_listed_faults;
    if (early_fault || attempts.size() - index <= max_listed_latest) {
      detail.attempts.push_back(attempt_cells(attempt));
    } else {
      detail.attempts_left_out += attempt.weight;
    }
  }
}

}  // namespace

std::string pair_details_json(const Summary& summary, std::span<const StoredRun> runs) {
  std::vector<const PairHealth*> pairs = all_pairs_worst_first(summary);
  std::erase_if(pairs, [](const PairHealth* pair) { return pair->cases.empty(); });
  pairs.resize(std::min(pairs.size(), max_page_pairs));
  const auto attempts = attempts_of(pairs, runs);
  const PairStandings standings{summary};
  const NamePositions cases{summary.cases};
  std::string list;
  std::size_t stories = 0;
  for (std::size_t index = 0; index < pairs.size() && list.size() < max_bytes; ++index) {
    const PairHealth& pair = *pairs[index];
    PairDetail detail{.initiator = pair.initiator,
                      .target = pair.target,
                      .directed = pair.directed,
                      .remarks = pair.degraded,
                      .missing = pair.missing,
                      .timeline = timeline_of(attempts[index])};
    if (const PairHistory* history = standings.of(pair)) {
      detail.remarks.push_back(history->headline);
      detail.remarks.insert(detail.remarks.end(), history->story.begin(), history->story.end());
    }
    list_attempts(detail, attempts[index]);
    const RunAttempt* fault = first_fault_of(attempts[index], pair, cases);
    if (fault != nullptr && stories++ < max_page_stories) {
      detail.fault = tell_fault(*fault->run, *fault->attempt);
    }
    list += (list.empty() ? "" : ",\n") + to_json_line(detail);
  }
  return "[" + list + "]";
}

}  // namespace pairqual
