#include "reports/render/trend_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "reports/render/standings.hpp"
#include "reports/render/table_parts.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_trend_rows = 12;
constexpr std::size_t max_trend_marks = 6;
constexpr std::size_t last_runs_shown = 5;

struct TrendOutline {
  Grid grid{.rows = {{{""}, {"runs"}, {"first"}, {"latest"}, {"change"}, {"last runs"}}}};
  std::vector<Observation> marks;  // the latest, each with its time as the label
  std::string left_out;
};

std::vector<GridCell> trend_row(const Trend& trend) {
  const bool of_all = !trend.slowdown || trend.slowdown->scope == SlowScope::all;
  const std::optional<Status> status =
      trend.slowdown ? std::optional{Status::degraded} : std::nullopt;
  const std::span last =
      std::span{trend.points}.last(std::min(trend.points.size(), last_runs_shown));
  const auto short_figure = [](const TrendPoint& point) {
    return point.median < 100 ? readable_figure(point.median) : fmt::format("{:.0f}", point.median);
  };
  const double change = trend.first > 0 ? std::round(100 * (trend.latest / trend.first - 1)) : 0;
  return {{fmt::format("{}, {}{}", trend.title, trend.figure == TrendFigure::gbps ? "Gb/s" : "us",
                       of_all ? "" : ", " + trend.subject)},
          {std::to_string(trend.runs)},
          {readable_figure(trend.first)},
          {readable_figure(trend.latest), status},
          {change == 0 ? "0%" : fmt::format("{:+.0f}%", change), status},
          {join(texts_of(last, short_figure), " ")}};
}

// Those that a slowdown follows, then versions and events, then boots; the latest of each.
std::vector<Observation> telling_marks(std::span<const Trend> trends) {
  std::map<std::pair<Timestamp, std::string>, std::pair<int, const TrendMark*>> ranked;
  for (const Trend& trend : trends) {
    for (const TrendMark& mark : trend.marks) {
      const bool followed =
          trend.slowdown && std::ranges::count(trend.slowdown->follows, mark.label) > 0;
      auto& [rank, known] = ranked[{mark.time, mark.label}];
      rank = std::max(rank, followed ? 2 : static_cast<int>(mark.kind != MarkKind::boot));
      if (known == nullptr || mark.text.size() > known->text.size()) known = &mark;
    }
  }
  std::vector<std::pair<int, const TrendMark*>> chosen;
  std::transform(ranked.rbegin(), ranked.rend(), std::back_inserter(chosen),
                 [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(chosen, std::greater{}, [](const auto& mark) { return mark.first; });
  chosen.resize(std::min(chosen.size(), max_trend_marks));
  std::ranges::stable_sort(chosen, {}, [](const auto& mark) { return mark.second->time; });
  std::vector<Observation> lines;
  lines.reserve(chosen.size());
  for (const auto& [rank, mark] : chosen) {
    const std::string until =
        mark->until ? ", until " + describe_span(mark->until, mark->until) : "";
    lines.push_back({describe_span(mark->time, mark->time), mark->text + until});
  }
  return lines;
}

TrendOutline trend_outline(const History& history) {
  const std::span shown =
      std::span{history.trends}.first(std::min(history.trends.size(), max_trend_rows));
  TrendOutline outline{.marks = telling_marks(shown)};
  for (const Trend& trend : shown) outline.grid.rows.push_back(trend_row(trend));
  if (const auto more = history.trends.size() - shown.size() + history.trends_left_out; more > 0)
    outline.left_out =
        fmt::format("And {}; --case chooses among them.", count_of(more, "more trend"));
  return outline;
}

}  // namespace

std::string trend_text(const Summary& summary, const RenderOptions& options) {
  if (!summary.history || summary.history->trends.empty()) return "";
  TrendOutline outline = trend_outline(*summary.history);
  if (outline.grid.width() > options.width) {
    for (std::vector<GridCell>& row : outline.grid.rows) row.pop_back();
  }
  std::string text =
      "Speed over time, of the median pair.\n" + outline.grid.text(options.width, options.colour);
  for (const Observation& mark : outline.marks)
    text += paragraph(fmt::format("  {}  ", mark.label), mark.text, options.width);
  return outline.left_out.empty() ? text : text + paragraph("  ", outline.left_out, options.width);
}

std::string trend_markdown(const Summary& summary) {
  if (!summary.history || summary.history->trends.empty()) return "";
  const TrendOutline outline = trend_outline(*summary.history);
  const auto cell_text = [](const GridCell& cell) {
    return fmt::format("{0}{1}{0}", cell.status ? "**" : "", markdown_text(cell.text));
  };
  std::string text =
      "## Speed over time\n\n| Median pair | Runs | First | Latest | Change | Last runs |\n"
      "| --- | --- | --- | --- | --- | --- |\n";
  for (const std::vector<GridCell>& row : std::span{outline.grid.rows}.subspan(1))
    text += fmt::format("| {} |\n", join(texts_of(row, cell_text), " | "));
  if (!outline.marks.empty()) text += "\n";
  for (const Observation& mark : outline.marks)
    text += fmt::format("- {}: {}\n", mark.label, markdown_text(mark.text));
  return outline.left_out.empty() ? text : text + "\n" + markdown_text(outline.left_out) + "\n";
}

}  // namespace pairqual
