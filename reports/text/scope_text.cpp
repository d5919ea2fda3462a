#include "reports/text/scope_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/records/rate_limit.hpp"

namespace pairqual {
namespace {

std::string setting_of(const StoredRun& run, const std::string& name) {
  const auto found = run.record.settings.find(name);
  return found == run.record.settings.end() ? "" : found->second;
}

// Coverage::tested_pairs counts an undirected pair twice, which no other line of a report does.
std::string share_of_all_pairs(const Summary& summary) {
  PairCount tested;
  for (const PairHealth& pair : summary.pairs) {
    if (pair.passed + pair.failed > 0 && pair.initiator != pair.target) tested.add(pair.directed);
  }
  const std::uint64_t possible = summary.coverage.possible_pairs;
  std::vector<std::string> parts;
  if (tested.directed > 0 || tested.undirected == 0)
    parts.push_back(grouped(tested.directed) + " of the " + count_pairs(possible, true));
  if (tested.undirected > 0)
    parts.push_back(grouped(tested.undirected) + " of the " + count_pairs(possible / 2, false));
  return fmt::format("tested {} between these devices", join(parts, " and "));
}

// Rounded down, so that only the whole is 100%. It has the digits to show a small part.
std::string percent_done(std::uint64_t done, std::uint64_t all) {
  const std::uint64_t hundredths = done * 10'000 / all;
  if (hundredths == 0 && done > 0) return "under 0.01%";
  const bool at_an_edge = hundredths < 100 || hundredths >= 9900;
  return fmt::format("{:g}%", at_an_edge
                                  ? static_cast<double>(hundredths) / 100
                                  : static_cast<double>(hundredths - hundredths % 100) / 100);
}

// " (--pairs rail)", since 100% of a small plan is not much.
std::string choice_of_pairs(const Summary& summary, std::span<const StoredRun> runs) {
  if (summary.coverage.planned_pairs >= summary.coverage.possible_pairs) return "";
  std::vector<std::string> choices;
  for (const StoredRun& run : runs) {
    for (const char* flag : {"pairs", "groups", "from", "to"}) {
      const std::string value = setting_of(run, flag);
      if (!value.empty() && value != "all" && choices.size() < 4)
        add_once(choices, fmt::format("--{} {}", flag, value));
    }
  }
  return choices.empty() ? ", which are not all the pairs of these devices"
                         : " (" + short_list(choices, 2) + ")";
}

struct SpeedFlag {
  const char* name;
  const char* bound;
  const char* unit;
  std::optional<double> LimitsAtRate::*limit;
  bool (*has_figure)(const Attempt&);
};

constexpr SpeedFlag bandwidth_flag{
    "min-gbps", "at least", "Gb/s", &LimitsAtRate::min_gbps,
    [](const Attempt& attempt) { return attempt.gbps && !attempt.load_round; }};
constexpr SpeedFlag latency_flag{
    "max-latency-us", "at most", "us", &LimitsAtRate::max_latency_us,
    [](const Attempt& attempt) { return static_cast<bool>(attempt.latency); }};

// From the attempts, so that it tells what was applied and not what was meant.
std::string speed_limit_text(const StoredRun& run, const SpeedFlag& flag) {
  if (std::ranges::none_of(run.attempts, flag.has_figure)) return "not measured";
  const std::string given = setting_of(run, flag.name);
  const RateLimit limit = RateLimit::stored(given);
  if (!limit) return "no fixed limit";
  if (const auto fixed = limit.at({}))
    return fmt::format("{} {:g} {}", flag.bound, *fixed, flag.unit);
  std::map<std::optional<double>, std::optional<double>, std::greater<>> by_rate;
  for (const Attempt& attempt : run.attempts) {
    if (attempt.extras->limits && flag.has_figure(attempt))
      by_rate[attempt.extras->limits->rate_gbps] = (*attempt.extras->limits).*flag.limit;
  }
  std::vector<std::string> parts;
  parts.reserve(by_rate.size());
  for (const auto& [rate, value] : by_rate) {
    parts.push_back(
        fmt::format("{} on ports of {}",
                    value ? fmt::format("{} {:g} {}", flag.bound, *value, flag.unit) : "not judged",
                    rate ? fmt::format("{:g} Gb/s", *rate) : "unknown rate"));
  }
  return fmt::format("{} (--{} {})", join(parts, ", "), flag.name, given);
}

std::string degradation_text(const StoredRun& run) {
  const DegradationLimits& limits = run.record.degradation;
  return fmt::format("under {:g}% of the median of similar pairs{}; {}", 100 * limits.of_median,
                     run.record.names_labels()
                         ? ""
                         : fmt::format(", or {:g}% of what its links allow", 100 * limits.of_link),
                     run.record.strict ? "that fails the run" : "that only warns");
}

std::string expectation_text(const StoredRun& run) {
  const auto told = [&](const char* flag, std::string_view what) {
    const std::string value = setting_of(run, flag);
    return fmt::format("{}: {}", what, value.empty() ? "not checked" : value);
  };
  return told("expect-hosts", "hosts") + "; " + told("expect-devices", "devices on each");
}

std::string deadline_text(const StoredRun& run) {
  const std::string stall = setting_of(run, "stall-timeout");
  if (!stall.empty()) return "no progress for " + stall + " fails";
  const std::string timeout = setting_of(run, "timeout");
  return timeout.empty() ? "" : "running for " + timeout + " fails";
}

// Where the runs differ, each text with the number of its runs, the newest first.
std::string over_runs(std::span<const StoredRun> runs,
                      const std::function<std::string(const StoredRun&)>& text_of) {
  std::vector<std::string> texts;
  std::map<std::string, std::size_t> counts;
  for (std::size_t run = runs.size(); run-- > 0;) {
    const std::string text = text_of(runs[run]);
    if (text.empty()) continue;
    if (counts[text] == 0) texts.push_back(text);
    counts[text] += runs[run].weight;
  }
  for (std::string& text : texts) {
    if (counts[text] < count_runs(runs)) text += " in " + count_of(counts[text], "run");
  }
  return short_list(texts, 4, " | ");
}

}  // namespace

bool covers_the_plan(const Summary& summary) {
  const Coverage& coverage = summary.coverage;
  return coverage.planned_pairs > 0 && coverage.finished_pairs == coverage.planned_pairs &&
         summary.incomplete_reasons.empty();
}

std::string coverage_sentence(const Summary& summary, std::span<const StoredRun> runs) {
  const Coverage& coverage = summary.coverage;
  if (coverage.planned_pairs == 0) return share_of_all_pairs(summary);
  const std::uint64_t each = coverage.undirected_plan ? 2 : 1;
  const std::string planned =
      count_pairs(coverage.planned_pairs / each, !coverage.undirected_plan, "planned ");
  const std::string choice = choice_of_pairs(summary, runs);
  if (covers_the_plan(summary))
    return fmt::format("100% of the plan: tested {}{}", planned, choice);
  if (coverage.finished_pairs == coverage.planned_pairs)
    return fmt::format("tested {}{}, but the results are incomplete", planned, choice);
  return fmt::format("{} of the plan: finished {} of {}{}",
                     percent_done(coverage.finished_pairs, coverage.planned_pairs),
                     grouped(coverage.finished_pairs / each), planned, choice);
}

std::vector<Observation> applied_limits(std::span<const StoredRun> runs) {
  std::vector<Observation> lines;
  const auto add = [&](const char* label, const auto& text_of) {
    if (std::string text = over_runs(runs, text_of); !text.empty())
      lines.push_back({label, std::move(text)});
  };
  add("bandwidth", [](const StoredRun& run) { return speed_limit_text(run, bandwidth_flag); });
  add("latency", [](const StoredRun& run) { return speed_limit_text(run, latency_flag); });
  add("degraded", degradation_text);
  add("deadline", deadline_text);
  add("expected", expectation_text);
  return lines;
}

std::vector<std::string> limits_by_rate(std::span<const StoredRun> runs) {
  std::vector<std::string> lines;
  for (const SpeedFlag& flag : {bandwidth_flag, latency_flag}) {
    std::string text = over_runs(runs, [&](const StoredRun& run) {
      const bool applied = RateLimit::stored(setting_of(run, flag.name)).depends_on_rate() &&
                           std::ranges::any_of(run.attempts, flag.has_figure);
      return applied ? speed_limit_text(run, flag) : "";
    });
    if (!text.empty()) lines.push_back(std::move(text));
  }
  return lines;
}

}  // namespace pairqual
