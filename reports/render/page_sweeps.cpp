#include "reports/render/page_sweeps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/render/sweep_view.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_page_sweeps = 24;
constexpr std::size_t max_page_sweep_columns = 12;
constexpr std::size_t max_page_variants = 2048;
constexpr std::size_t max_page_sweep_points = 100'000;  // about 25 bytes each

double with_four_digits(double value) {
  if (value < 1e-15) return 0;
  const double scale = std::pow(10, std::max(3 - std::floor(std::log10(value)), 0.0));
  return std::round(value * scale) / scale;
}

PageVariant page_variant(const VariantOverview& overview) {
  PageVariant shown{overview.values, overview.worst, overview.result};
  for (const Figure figure : all_figures) {
    if (const auto& spread = overview[figure]) {
      shown.spreads[std::string{name_of(figure)}] =
          transformed(std::array{spread->median, spread->low, spread->high}, with_four_digits);
    }
  }
  return shown;
}

PageCurve page_curve(const SweepView& view, const SweepPair& one) {
  PageCurve shown{one.pair->initiator, one.pair->target, one.pair->directed,
                  transformed(one.points, &SweepPoint::status)};
  for (std::size_t variant = 0; variant < one.points.size(); ++variant) {
    if (one.points[variant].stands_out) shown.stands_out.push_back(variant);
  }
  for (const Figure figure : all_figures) {
    if (!view.has(figure)) continue;
    shown.figures[std::string{name_of(figure)}] =
        transformed(one.points, [&](const SweepPoint& point) {
          return point[figure] ? with_four_digits(*point[figure]) : -1;
        });
  }
  return shown;
}

PageSweep page_sweep(const SweepView& view, const Summary& summary, std::size_t max_points) {
  const SweepText text = sweep_text(view, summary, max_page_sweep_columns);
  PageSweep shown{.title = text.title,
                  .sentences = text.sentences,
                  .notes = text.notes,
                  .names = view.sweep->names,
                  .knee = view.knee(),
                  .pair_count = view.pairs.size()};
  for (const std::vector<GridCell>& row : text.grid.rows) {
    shown.table.push_back(transformed(row, [](const GridCell& cell) {
      return PageSweepCell{cell.text, cell.status};
    }));
  }
  for (const SweepPair* one : text.pairs)
    shown.columns.push_back({one->pair->initiator, one->pair->target, one->pair->directed});
  if (view.variants.size() > max_page_variants) {
    shown.sentences.emplace_back("It has too many variants to draw.");
    return shown;
  }
  shown.variants = transformed(view.variants, page_variant);
  const std::size_t room = std::max(max_points / view.variants.size(), max_page_sweep_columns);
  for (std::size_t index = 0; index < std::min(view.pairs.size(), room); ++index)
    shown.curves.push_back(page_curve(view, view.pairs[index]));
  return shown;
}

}  // namespace

std::vector<PageSweep> page_sweeps(const Summary& summary) {
  const std::vector<SweepView> views = sweep_views(summary);
  const std::size_t count = std::min(views.size(), max_page_sweeps);
  std::vector<PageSweep> shown;
  shown.reserve(count);
  for (std::size_t index = 0; index < count; ++index)
    shown.push_back(page_sweep(views[index], summary, max_page_sweep_points / count));
  if (views.size() > count) {
    shown.back().notes.push_back(fmt::format("{} left out; --format curves lists all.",
                                             count_of(views.size() - count, "more sweep")));
  }
  return shown;
}

}  // namespace pairqual
