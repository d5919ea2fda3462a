// A sweep as every format shows it: its pairs by variant, with those that stand out first.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"
#include "reports/render/table_parts.hpp"

namespace pairqual {

enum class Figure : std::uint8_t { gbps, mpps, latency_p50_us, latency_p99_us, latency_max_us };
constexpr auto names_of(Figure) {
  return names("gbps", "mpps", "latency_p50_us", "latency_p99_us", "latency_max_us");
}
inline constexpr std::array all_figures{Figure::gbps, Figure::mpps, Figure::latency_p50_us,
                                        Figure::latency_p99_us, Figure::latency_max_us};

// One variant on one pair.
struct SweepPoint {
  const CaseHealth* health = nullptr;  // null where it has no attempt
  // As it stands today. A program that did not pass leaves no rows, which then have its status.
  Status status = Status::untested;
  // Its problem is not that of all pairs, or its figure is far worse than theirs. This only
  // decides what is shown first.
  bool stands_out = false;
  bool is_far = false;  // the second of those

  [[nodiscard]] std::optional<double> operator[](Figure figure) const;
  [[nodiscard]] std::string_view result() const;
  // As the summary has it: in a history, with every failure there ever was.
  [[nodiscard]] Status recorded() const { return health == nullptr ? status : health->status; }
};

struct SweepPair {
  const PairHealth* pair = nullptr;
  std::vector<SweepPoint> points;  // by variant
  double shortfall = 0;            // the greatest among the figures that stand out, as a logarithm
  std::size_t shortfall_at = 0;    // that variant

  [[nodiscard]] bool stands_out() const;
};

struct FigureSpread {
  double median = 0;  // of all pairs
  double low = 0;     // these two leave out the pairs that stand out there
  double high = 0;
};

struct VariantOverview {
  std::vector<std::string> values;  // in the order of the sweep's names
  Status worst = Status::pass;
  std::string result;  // "pass", "fail", "3 of 56 fail"
  std::array<std::optional<FigureSpread>, all_figures.size()> spreads;

  [[nodiscard]] const std::optional<FigureSpread>& operator[](Figure figure) const {
    return spreads.at(static_cast<std::size_t>(figure));
  }
};

// Refers to the summary, which must outlive it.
struct SweepView {
  const VariedCase* sweep = nullptr;
  std::vector<VariantOverview> variants;
  std::vector<SweepPair> pairs;

  [[nodiscard]] bool has(Figure figure) const;
  // Bandwidth if it has that, and otherwise the median latency.
  [[nodiscard]] Figure main_figure() const;
  // The first variant with 90% of the highest bandwidth, if one number varies and it has doubled.
  [[nodiscard]] std::optional<std::size_t> knee() const;
};

// Those with problems first, then those in which a pair stands out, then those with figures.
std::vector<SweepView> sweep_views(const Summary& summary);

// A sweep in words and as a table with a row for each variant. Both are bounded.
struct SweepText {
  std::string title;
  std::vector<std::string> sentences;
  // Its first row has the headings. A pair's heading has a line feed before its arrow.
  Grid grid;
  std::vector<const SweepPair*> pairs;  // of its last columns
  std::vector<std::string> notes;       // about the grid
};
SweepText sweep_text(const SweepView& view, const Summary& summary, std::size_t max_pairs);

// "4 KiB" for the size 4096. Any other value is as it was given.
std::string setting_text(const std::string& name, const std::string& value);

// For a terminal and for Markdown. Empty if there are no sweeps.
std::string sweeps_text(const Summary& summary, const RenderOptions& options);
std::string sweeps_markdown(const Summary& summary);

}  // namespace pairqual
