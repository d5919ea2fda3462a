// A case's speed over time. docs/history.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/units.hpp"

namespace pairqual {

// What has slowed down. `devices` and `pairs`: several, with nothing known in common.
enum class SlowScope : std::uint8_t {
  path,
  pair,
  device,
  host,
  model,
  leaf_switch,
  rail,
  devices,
  pairs,
  all,
};
constexpr auto names_of(SlowScope) {
  return names("path", "pair", "device", "host", "model", "switch", "rail", "devices", "pairs",
               "all");
}
constexpr bool may_grow(SlowScope) {
  return true;
}

enum class TrendFigure : std::uint8_t { gbps, latency_us };
constexpr auto names_of(TrendFigure) {
  return names("gbps", "latency_us");
}

// One run, or several old ones together.
struct TrendPoint {
  Timestamp time;
  std::uint64_t runs = 1;
  double median = 0;  // across the pairs, as is the next
  double worst = 0;
  std::optional<double> others;  // the median of the pairs that the trend is not about

  void fields(auto& field) { BY_NAME(field, time, runs, median, worst, others); }
};

enum class MarkKind : std::uint8_t { version, event, boot };
constexpr auto names_of(MarkKind) {
  return names("version", "event", "boot");
}

struct TrendMark {
  MarkKind kind = MarkKind::version;
  Timestamp time;                  // of the first run that had it
  std::optional<Timestamp> until;  // of the run in which the last device got it, if that is later
  std::string label;               // "firmware 28.40"
  std::string text;                // "firmware 28.39 -> 28.40 on node1/mlx5_0"

  void fields(auto& field) { BY_NAME(field, kind, time, until, label, text); }
};

// The figures of a finding of that kind.
struct Slowdown {
  SlowScope scope = SlowScope::all;
  Timestamp since;
  double before = 0;
  double now = 0;
  bool gradual = false;
  std::vector<std::string> follows;  // labels, as marks have them
  std::string summary;

  void fields(auto& field) { BY_NAME(field, scope, since, before, now, gradual, follows, summary); }
};

// One figure of one workload: on all pairs, or on those of a slowdown.
struct Trend {
  std::string case_name;
  std::string workload;
  std::string title;    // the case, with what sets this workload apart if it has several
  std::string subject;  // "all pairs", "device node1/mlx5_0"
  TrendFigure figure = TrendFigure::gbps;
  std::uint64_t runs = 0;
  std::uint64_t pairs = 0;
  double first = 0;  // the median of each pair's first figure
  double latest = 0;
  std::vector<TrendPoint> points;  // oldest first, as are the marks
  std::vector<TrendMark> marks;
  std::optional<Slowdown> slowdown;

  void fields(auto& field) {
    field("case", case_name);
    field.unless_empty("workload", workload);
    BY_NAME(field, title, subject, figure, runs, pairs, first, latest, points, marks, slowdown);
  }
};

}  // namespace pairqual
