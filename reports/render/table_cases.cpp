#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/render/table_parts.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t small_run_pairs = 12;
constexpr std::size_t max_unhealthy_pairs = 16;

using Pairs = std::vector<const PairHealth*>;

// The unhealthy ones, then what they are best compared with.
Pairs pairs_to_show(const Summary& summary, Pairs shown) {
  shown.resize(std::min(shown.size(), max_unhealthy_pairs));
  std::ranges::sort(shown, {}, [](const PairHealth* pair) {
    return std::pair{present_of(*pair), pair};
  });
  const auto add = [&](const PairHealth* pair) {
    if (pair->cases.empty() || shown.size() >= max_unhealthy_pairs) return;
    if (std::ranges::find(shown, pair) == shown.end()) shown.push_back(pair);
  };
  for (const PairHealth* pair : Pairs{shown}) {
    if (!pair->directed) continue;
    const auto reverse = std::ranges::find_if(summary.pairs, [&](const PairHealth& one) {
      return one.directed && one.initiator == pair->target && one.target == pair->initiator;
    });
    if (reverse != summary.pairs.end()) add(&*reverse);
  }
  if (summary.pairs.size() <= small_run_pairs) {
    for (const PairHealth& pair : summary.pairs) add(&pair);
  }
  return shown;
}

Grid case_grid(const Summary& summary, const Pairs& pairs) {
  const ShortNames names{summary};
  const NamePositions cases{summary.cases};
  Grid grid{.rows = {{GridCell{}}}};
  for (const PairHealth* pair : pairs) grid.rows.push_back({{names.pair(*pair)}});
  for (const std::string& name : summary.cases) {
    const auto ran = [&](const PairHealth* pair) {
      const CaseHealth* health = find_case(*pair, name, cases);
      return health != nullptr && !health->curve;  // a sweep has a table of its own
    };
    if (std::ranges::none_of(pairs, ran)) continue;
    grid.rows.front().push_back({name});
    for (std::size_t row = 0; row < pairs.size(); ++row) {
      const CaseHealth* health = find_case(*pairs[row], name, cases);
      grid.rows[row + 1].push_back(health == nullptr ? GridCell{"-"}
                                                     : GridCell{std::string{case_result(*health)},
                                                                tone_of(present_of(*health))});
    }
  }
  return grid;
}

// Pairs that lack the same share a line.
std::string missing_lines(const Summary& summary, const Pairs& pairs, std::size_t width) {
  const ShortNames names{summary};
  std::map<Interned, std::vector<std::string>> lacking;
  for (const PairHealth* pair : pairs) {
    if (present_of(*pair) == Present::incomplete && !pair->missing.empty())
      lacking[pair->missing].push_back(names.pair(*pair));
  }
  std::string text;
  for (const auto& [missing, where] : lacking)
    text += paragraph("  ", fmt::format("missing on {}: {}", short_list(where, 2), missing), width);
  return text;
}

using PairFigures = std::vector<std::pair<double, const PairHealth*>>;

void add_range(Grid& grid, const Summary& summary, const std::string& name,
               const PairFigures& figures, bool bandwidth) {
  auto [worst, best] = std::ranges::minmax(figures);
  if (!bandwidth) std::swap(worst, best);
  std::vector<double> values(figures.size());
  std::ranges::transform(figures, values.begin(), [](const auto& figure) { return figure.first; });
  const double median = median_of(std::move(values)).value_or(0);
  grid.rows.push_back({{fmt::format("{}, {}", name, bandwidth ? "Gb/s" : "us")},
                       {readable_figure(best.first)},
                       {readable_figure(median)},
                       {readable_figure(worst.first)},
                       {ShortNames{summary}.pair(*worst.second)}});
}

// Pairs that measured different workloads last get different rows.
void add_ranges(Grid& grid, const Summary& summary, const NamePositions& cases, Interned name,
                std::optional<double> CaseHealth::*measure) {
  std::map<std::string_view, PairFigures> by_workload;
  for (const PairHealth& pair : summary.pairs) {
    const CaseHealth* health = find_case(pair, name, cases);
    if (health != nullptr && health->*measure && !health->curve)
      by_workload[health->workload].emplace_back(*(health->*measure), &pair);
  }
  for (const auto& [workload, figures] : by_workload) {
    const std::string which =
        by_workload.size() == 1 ? "" : fmt::format(" (workload {})", workload.substr(0, 8));
    add_range(grid, summary, name + which, figures, measure == &CaseHealth::gbps);
  }
}

}  // namespace

std::string cases_text(const Summary& summary, const RenderOptions& options) {
  Pairs unhealthy = telling_pairs(summary);
  std::erase_if(unhealthy, [](const PairHealth* pair) { return !has_problem(present_of(*pair)); });
  const Pairs shown = pairs_to_show(summary, unhealthy);
  const Grid grid = case_grid(summary, shown);
  if (grid.rows.front().size() == 1) return "";
  std::string text = grid.text(options.width, options.colour);
  if (grid.width() > options.width) {
    // It has to be cut into several tables, and may take fewer with the cases as rows.
    const Grid turned = grid.transposed();
    std::string turned_text = turned.text(options.width, options.colour);
    if (turned.width() <= options.width ||
        std::ranges::count(turned_text, '\n') < std::ranges::count(text, '\n')) {
      text = std::move(turned_text);
    }
  }
  text += missing_lines(summary, shown, options.width);
  if (unhealthy.size() > max_unhealthy_pairs) {
    text +=
        fmt::format("  and {} with problems; --format csv lists all\n",
                    count_pairs(std::span{unhealthy}.subspan(max_unhealthy_pairs)).text("more "));
  }
  return (unhealthy.empty() ? "By case.\n" : "By case, worst pairs first.\n") + text;
}

std::string speed_text(const Summary& summary, const RenderOptions& options) {
  Grid grid{.rows = {{{""}, {"best"}, {"median"}, {"worst"}, {"worst pair"}}}};
  const NamePositions cases{summary.cases};
  for (const std::string& name : summary.cases) {
    add_ranges(grid, summary, cases, name, &CaseHealth::gbps);
    add_ranges(grid, summary, cases, name, &CaseHealth::latency_us);
  }
  if (grid.rows.size() == 1) return "";
  return (summary.history ? "Latest speed, across all pairs.\n" : "Speed, across all pairs.\n") +
         grid.text(options.width, options.colour);
}

}  // namespace pairqual
