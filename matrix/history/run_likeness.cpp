#include "matrix/history/run_likeness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/json.hpp"
#include "base/sorted.hpp"
#include "matrix/history/chronology.hpp"
#include "matrix/history/measures.hpp"
#include "matrix/outcomes/health.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

// Comparing larger runs would take as much memory as it could save in a history of them.
constexpr std::size_t most_attempts_compared = 100'000;

auto link_numbers(const Attempt& attempt) {
  std::pair ends{attempt.initiator.number(), attempt.target.number()};
  if (!attempt.directed && ends.first > ends.second) std::swap(ends.first, ends.second);
  return std::pair{ends, attempt.directed};
}

bool ran_as_planned(const StoredRun& run) {
  const RunRecord& record = run.record;
  return record.made_by("run") && record.state == RunState::complete && record.plan.load.empty() &&
         record.plan.has_cases() && record.untested_devices.empty() && record.lost_ranks.empty() &&
         record.inventories.size() == 1 && run.notes.empty() && !run.damaged && !run.lost.any() &&
         !run.attempts.empty() && run.attempts.size() <= most_attempts_compared;
}

// An id of another form could be that of another run's attempt, which then counts once.
bool is_uneventful(const Attempt& attempt, const std::string& start_of_ids) {
  const auto is_usable = [&](TrendFigure figure) {
    const std::optional<double> speed = trend_speed(attempt, figure);
    return !speed || (attempt.outcome == Outcome::pass && std::isfinite(*speed));
  };
  return (attempt.outcome == Outcome::pass || attempt.outcome == Outcome::not_applicable) &&
         attempt.purpose == Purpose::planned && attempt.time && !attempt.alone &&
         !attempt.load_round && attempt.extras->link_flaps.empty() && !attempt.failed_end &&
         is_usable(TrendFigure::gbps) && is_usable(TrendFigure::latency_us) &&
         attempt.id.str().starts_with(start_of_ids);
}

// A diagnosis counts the moments at which attempts began.
bool has_shared_moments(const StoredRun& run) {
  auto times = transformed(run.attempts, &Attempt::time);
  sort_unique(times);
  return times.size() < run.attempts.size();
}

// By attempt. Nothing if anything is slow, missing or there twice.
std::optional<std::vector<Reading>> calm_readings(const StoredRun& run) {
  const AttemptTable table{{&run, 1}};
  if (table.rows().size() != run.attempts.size() || PlanAudit{table}.open_slots() > 0) return {};
  std::vector<Reading> readings(run.attempts.size(), Reading::unjudged);
  for (const Series& series : judged_series(table)) {
    if (series.reading <= Reading::unconfirmed) return {};
    for (const Row& row : series.rows) readings[row.attempt - run.attempts.data()] = series.reading;
  }
  return readings;
}

// A report reads what is cleared here only of a lone run, or of one with an attempt that it cites.
std::string record_outline(RunRecord record, const HistoryFilter& filter) {
  record.labels = std::ranges::includes(record.labels, filter.labels) ? filter.labels : Facts{};
  record.id.clear();
  record.command.resize(2);
  record.folder.clear();
  record.seed = 0;
  record.started = record.ended = std::nullopt;
  for (Inventory& inventory : record.inventories) inventory.time.reset();
  return to_json_line(record);
}

// What the figures mean is in the readings.
Attempt attempt_outline(Attempt attempt) {
  attempt.id = {};
  attempt.time.reset();
  attempt.seconds = {};
  attempt.bytes_verified = 0;
  attempt.retransmissions.reset();
  attempt.extras.lend([](AttemptExtras& extra) {
    extra.mpps.reset();
    extra.queues = {};
  });
  if (attempt.gbps) attempt.gbps = 0;
  if (attempt.latency) *attempt.latency = {};
  return attempt;
}

bool add_attempt_outlines(const StoredRun& run, RunLikeness& likeness) {
  const std::string start_of_ids = run.record.id + "-";
  const auto is_plain = [&](const Attempt& one) { return is_uneventful(one, start_of_ids); };
  if (!ran_as_planned(run) || !std::ranges::all_of(run.attempts, is_plain) ||
      has_shared_moments(run))
    return false;
  const std::optional<std::vector<Reading>> readings = calm_readings(run);
  if (!readings) return false;
  likeness.positions.resize(run.attempts.size());
  std::iota(likeness.positions.begin(), likeness.positions.end(), 0);
  std::ranges::sort(likeness.positions, {}, [&](std::uint32_t position) {
    return std::pair{link_numbers(run.attempts[position]), run.attempts[position].time};
  });
  likeness.outline.attempts = transformed(likeness.positions, [&](std::uint32_t position) {
    return attempt_outline(run.attempts[position]);
  });
  likeness.outline.readings = transformed(
      likeness.positions, [&](std::uint32_t position) { return (*readings)[position]; });
  return true;
}

}  // namespace

bool on_same_link(const Attempt& one, const Attempt& other) {
  return link_numbers(one) == link_numbers(other);
}

std::optional<RunLikeness> likeness_of(const StoredRun& run, bool skimmed, const JoinRules& rules) {
  if (!run.record.started || rules.whole.contains(run.record.id)) return {};
  RunLikeness likeness{.first = Timestamp::max(), .last = Timestamp::min()};
  for_each_time(run, [&](Timestamp time) {
    likeness.first = std::min(likeness.first, time);
    likeness.last = std::max(likeness.last, time);
  });
  if (lies_ahead(likeness.last, rules.now) || (!skimmed && !add_attempt_outlines(run, likeness)))
    return {};
  likeness.outline.record = record_outline(run.record, rules.filter);
  return likeness;
}

}  // namespace pairqual
