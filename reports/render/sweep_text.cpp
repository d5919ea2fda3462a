// A sweep's table of variants by pair, for a terminal, for Markdown and for the page.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/render/sweep_view.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_sweeps_in_text = 8;
constexpr std::size_t max_sweep_rows = 100;
constexpr std::size_t max_sweep_pairs_in_text = 6;

std::string heading_for(Figure figure) {
  constexpr std::array headings{"Gb/s", "Mmsg/s", "median us", "p99 us", "max us"};
  return headings.at(static_cast<std::size_t>(figure));
}

// Small messages move far less than 0.001 Gb/s.
std::string curve_figure_text(double value) {
  if (value <= 0 || value >= 0.1) return readable_figure(value);
  return fmt::format("{:.{}f}", value, std::min(2 - static_cast<int>(std::log10(value) - 1), 9));
}

// "qps=4, size=8 KiB", or only the values.
std::string variant_label(const SweepView& view, std::size_t variant, bool with_names) {
  std::vector<std::string> parts;
  for (const std::string& name : view.sweep->names) {
    const std::string value = setting_text(name, view.variants[variant].values[parts.size()]);
    parts.push_back(with_names ? fmt::format("{}={}", name, value) : value);
  }
  return join(parts, ", ");
}

std::string likeness_sentence(const SweepView& view, const ShortNames& names) {
  const std::size_t count = view.pairs.size();
  if (count == 0) return "No pair has run it.";
  if (count == 1) return fmt::format("One pair: {}.", names.pair(*view.pairs[0].pair));
  const auto odd = std::ranges::count_if(view.pairs, &SweepPair::stands_out);
  const auto is_wide = [figure = view.main_figure()](const VariantOverview& one) {
    return one[figure] && one[figure]->low < 0.8 * one[figure]->high;
  };
  if (odd == 0 && std::ranges::any_of(view.variants, is_wide))
    return fmt::format("The {} pairs differ, but none stands out.", count);
  if (odd == 0)
    return count == 2 ? "Both pairs are alike." : fmt::format("All {} pairs are alike.", count);
  return fmt::format("{} of {} pairs stand{} out.", odd, count, odd == 1 ? "s" : "");
}

std::string shortfall_sentence(const SweepView& view, const ShortNames& names) {
  const auto furthest = std::ranges::max_element(view.pairs, {}, &SweepPair::shortfall);
  if (furthest == view.pairs.end() || furthest->shortfall == 0) return "";
  const bool is_latency = !view.variants[furthest->shortfall_at][Figure::gbps];
  const char* const measure = view.pairs.size() == 2 ? "other pair's" : "usual";
  const double times = std::exp(furthest->shortfall);
  const std::vector<SweepPoint>& points = furthest->points;
  const auto count = std::ranges::count_if(points, &SweepPoint::is_far);
  const std::string first =
      variant_label(view, std::ranges::find_if(points, &SweepPoint::is_far) - points.begin(), true);
  return fmt::format("{} is slow with {} {}.", names.pair(*furthest->pair),
                     count == 1
                         ? first + ":"
                         : fmt::format("{} variants, starting at {}: at worst,", count, first),
                     is_latency ? fmt::format("{:.1f} times the {} latency", times, measure)
                                : fmt::format("{:.2g}% of the {} bandwidth", 100 / times, measure));
}

std::string failure_sentence(const SweepView& view) {
  const auto fails = [](const VariantOverview& one) { return one.worst <= Status::flaky; };
  const auto first = std::ranges::find_if(view.variants, fails);
  if (first == view.variants.end()) return "";
  const std::size_t count = std::ranges::count_if(view.variants, fails);
  const std::string label = variant_label(view, first - view.variants.begin(), true);
  if (count == view.variants.size() && count > 1) return "There are failures with every variant.";
  if (count == 1) return fmt::format("There are failures with {}.", label);
  return fmt::format("There are failures with {} variants, starting at {}.", count, label);
}

std::string knee_sentence(const SweepView& view) {
  const std::optional<std::size_t> knee = view.knee();
  if (!knee) return "";
  return fmt::format("Bandwidth reaches 90% of its peak with {}.",
                     variant_label(view, *knee, true));
}

// All of them if they fit. Otherwise those with problems go first. Ascending.
std::vector<std::size_t> variants_to_list(const SweepView& view) {
  std::vector<std::size_t> listed(view.variants.size());
  std::iota(listed.begin(), listed.end(), 0);
  std::ranges::stable_sort(listed, {}, [&](std::size_t variant) {
    return std::pair{concern_rank(view.variants[variant].worst),
                     view.pairs.empty() || !view.pairs[0].points[variant].stands_out};
  });
  listed.resize(std::min(listed.size(), max_sweep_rows));
  std::ranges::sort(listed);
  return listed;
}

// All of a small run. Otherwise those that stand out, and one that does not to compare them with.
std::vector<std::size_t> pairs_to_list(const SweepView& view, std::size_t most) {
  const std::size_t count = view.pairs.size();
  if (count == 1) return {};
  const std::size_t odd = std::ranges::count_if(view.pairs, &SweepPair::stands_out);
  const bool lists_all = count <= most && view.has(view.main_figure());
  std::vector<std::size_t> listed(lists_all ? count : std::min(odd, most - 1));
  std::iota(listed.begin(), listed.end(), 0);
  if (!lists_all && odd > 0 && odd < count) listed.push_back(odd);
  return listed;
}

GridCell point_cell(const SweepPoint& point, Figure figure) {
  const std::optional<double> value = point[figure];
  if (!value) return {std::string{point.result()}, point.status};
  if (point.status == Status::pass) return {curve_figure_text(*value)};
  return {fmt::format("{} {}", point.result(), curve_figure_text(*value)), point.status};
}

Grid variant_grid(const SweepView& view, const ShortNames& names,
                  const std::vector<const SweepPair*>& pairs) {
  std::vector<Figure> figures{all_figures.begin(), all_figures.end()};
  std::erase_if(figures, [&](Figure figure) { return !view.has(figure); });
  const Figure main_figure = view.main_figure();

  Grid grid{.rows = {{{join(view.sweep->names, ", ")}, {"result"}}}, .align = Grid::Align::right};
  for (const Figure figure : figures) grid.rows[0].push_back({heading_for(figure)});
  for (const SweepPair* one : pairs) {
    grid.rows[0].push_back({fmt::format("{}\n{} {}", one_line(names.device(one->pair->initiator)),
                                        one->pair->directed ? "->" : "<->",
                                        one_line(names.device(one->pair->target)))});
  }
  for (const std::size_t variant : variants_to_list(view)) {
    const VariantOverview& overview = view.variants[variant];
    std::vector<GridCell> row{{variant_label(view, variant, false)},
                              {overview.result, overview.worst}};
    for (const Figure figure : figures)
      row.push_back({overview[figure] ? curve_figure_text(overview[figure]->median) : "-"});
    for (const SweepPair* one : pairs) row.push_back(point_cell(one->points[variant], main_figure));
    grid.rows.push_back(std::move(row));
  }
  return grid;
}

// The first few sweeps, each as `show` writes it.
std::string shown_sweeps(const Summary& summary, const auto& show) {
  const std::vector<SweepView> views = sweep_views(summary);
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < std::min(views.size(), max_sweeps_in_text); ++index) {
    SweepText text = sweep_text(views[index], summary, max_sweep_pairs_in_text);
    if (index + 1 == max_sweeps_in_text && views.size() > max_sweeps_in_text) {
      text.notes.push_back(fmt::format("{} left out; --format curves lists all.",
                                       count_of(views.size() - max_sweeps_in_text, "more sweep")));
    }
    parts.push_back(show(std::move(text)));
  }
  return join(parts, "\n");
}

// Pairs' names are long and their figures short, so their headings take two rows.
Grid with_two_heading_rows(Grid grid) {
  std::vector<GridCell> upper(grid.rows[0].size());
  bool any = false;
  for (std::size_t column = 1; column < upper.size(); ++column) {
    std::string& heading = grid.rows[0][column].text;
    const std::size_t end = heading.find('\n');
    if (end == std::string::npos) continue;
    upper[column].text = heading.substr(0, end);
    heading.erase(0, end + 1);
    any = true;
  }
  if (any) grid.rows.insert(grid.rows.begin(), upper);
  return grid;
}

std::string markdown_of_sweep_cell(const GridCell& cell) {
  const std::string text = markdown_text(join(split(cell.text, '\n'), " "));
  return cell.status.value_or(Status::pass) == Status::pass ? text : "**" + text + "**";
}

}  // namespace

std::string setting_text(const std::string& name, const std::string& value) {
  const auto bytes = name == "size" ? to_number(value) : std::nullopt;
  if (!bytes) return value;
  // Never rounded, so that two variants cannot look the same.
  const std::string text = format_size(*bytes);
  return text.find('.') == std::string::npos ? text : value + " B";
}

SweepText sweep_text(const SweepView& view, const Summary& summary, std::size_t max_pairs) {
  const ShortNames names{summary};
  std::vector<std::string> varied{view.sweep->names.rbegin(), view.sweep->names.rend()};
  SweepText text{.title = fmt::format("{} by {}", view.sweep->case_name, list_in_words(varied, 8)),
                 .sentences = {likeness_sentence(view, names), failure_sentence(view),
                               shortfall_sentence(view, names), knee_sentence(view)}};
  std::erase(text.sentences, "");

  const bool has_figures = view.has(view.main_figure());
  for (const std::size_t index : pairs_to_list(view, max_pairs))
    text.pairs.push_back(&view.pairs[index]);
  text.grid = variant_grid(view, names, text.pairs);

  if (has_figures && view.pairs.size() > 1) {
    text.notes.emplace_back("Figures are the medians of all pairs.");
    if (!text.pairs.empty())
      text.notes.push_back(fmt::format("A pair's column has its own {}.",
                                       view.has(Figure::gbps) ? "Gb/s" : "median latency"));
  }
  std::vector<std::string> left_out;
  const auto unlisted = std::ranges::count_if(view.pairs, &SweepPair::stands_out) -
                        std::ranges::count_if(text.pairs, &SweepPair::stands_out);
  if (unlisted > 0) left_out.push_back(fmt::format("{} of the pairs that stand out", unlisted));
  if (view.variants.size() > max_sweep_rows)
    left_out.push_back(count_of(view.variants.size() - max_sweep_rows, "variant"));
  if (!left_out.empty()) {
    text.notes.push_back(
        fmt::format("Left out: {}; --format curves lists all.", join(left_out, ", and ")));
  }
  return text;
}

std::string sweeps_text(const Summary& summary, const RenderOptions& options) {
  return shown_sweeps(summary, [&](SweepText sweep) {
    return paragraph("", fmt::format("{}. {}", sweep.title, join(sweep.sentences, " ")),
                     options.width) +
           with_two_heading_rows(std::move(sweep.grid)).text(options.width, options.colour) +
           (sweep.notes.empty() ? "" : paragraph("  ", join(sweep.notes, " "), options.width));
  });
}

std::string sweeps_markdown(const Summary& summary) {
  return shown_sweeps(summary, [](const SweepText& sweep) {
    std::vector<std::string> rows = texts_of(sweep.grid.rows, [](const std::vector<GridCell>& row) {
      return fmt::format("| {} |\n", join(texts_of(row, markdown_of_sweep_cell), " | "));
    });
    const std::vector<std::string> rule(sweep.grid.rows[0].size() - 1, "---:");
    rows.insert(rows.begin() + 1, fmt::format("| --- | {} |\n", join(rule, " | ")));
    return fmt::format(
        "## Sweep: {}\n\n{}\n\n{}{}", markdown_text(sweep.title),
        markdown_text(join(sweep.sentences, " ")), join(rows, ""),
        sweep.notes.empty() ? "" : "\n" + markdown_text(join(sweep.notes, " ")) + "\n");
  });
}

}  // namespace pairqual
