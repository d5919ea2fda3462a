#include "reports/render/sweep_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/text/present.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

// Where a case belongs.
struct SweepPlace {
  std::size_t sweep = 0;
  std::size_t variant = 0;
  bool is_launch = false;
};

void add_points(const PairHealth& pair, const std::unordered_multimap<Interned, SweepPlace>& places,
                std::vector<SweepView>& views, bool planned_all) {
  const auto points_in = [&](SweepView& view) -> std::vector<SweepPoint>& {
    if (view.pairs.empty() || view.pairs.back().pair != &pair)
      view.pairs.push_back({&pair, std::vector<SweepPoint>(view.sweep->variants.size())});
    return view.pairs.back().points;
  };
  for (const CaseHealth& health : pair.cases) {
    const auto [first, end] = places.equal_range(health.case_name);
    for (auto entry = first; entry != end; ++entry) {
      const SweepPlace& place = entry->second;
      const Status status = tone_of(present_of(health));
      if (place.is_launch && status >= Status::degraded) continue;
      SweepPoint& point = points_in(views[place.sweep])[place.variant];
      if (point.health == nullptr) point = {place.is_launch ? nullptr : &health, status};
    }
  }
  if (planned_all && (pair.status == Status::untested || pair.status == Status::incomplete))
    std::ranges::for_each(views, points_in);
}

void count_results(SweepView& view, std::size_t variant) {
  VariantOverview& overview = view.variants[variant];
  std::map<std::tuple<std::size_t, std::string_view>, std::size_t> counts;
  for (const SweepPair& pair : view.pairs) {
    const SweepPoint& point = pair.points[variant];
    ++counts[{concern_rank(point.status), point.result()}];
  }
  overview.worst = counts.empty() ? Status::untested : by_concern[get<0>(counts.begin()->first)];
  overview.result = counts.empty() ? name_of(Status::untested) : get<1>(counts.begin()->first);
  if (counts.size() < 2) return;
  std::vector<std::string> parts;
  for (const auto& [result, count] : counts) {
    if (get<1>(result) == name_of(Status::pass)) continue;
    const std::string of_all = parts.empty() ? fmt::format(" of {}", view.pairs.size()) : "";
    parts.push_back(fmt::format("{}{} {}", count, of_all, get<1>(result)));
  }
  overview.result = join(parts, ", ");
  for (SweepPair& pair : view.pairs)
    pair.points[variant].stands_out = pair.points[variant].status != Status::pass;
}

double lower_middle_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// How much worse each pair's figure is than the middle one, as a logarithm. Of two pairs, the
// better one counts as the middle.
struct Shortfalls {
  Shortfalls(const SweepView& view, std::size_t variant) {
    const auto any_has = [&](Figure figure) {
      return std::ranges::any_of(view.pairs, [&](const SweepPair& pair) {
        return pair.points[variant][figure].has_value();
      });
    };
    // A tool prints the rate of small messages with more digits than their bandwidth.
    const Figure speed = any_has(Figure::mpps) ? Figure::mpps : Figure::gbps;
    const Figure figure = any_has(Figure::gbps) ? speed : Figure::latency_p50_us;
    std::vector<double> costs;
    for (const SweepPair& pair : view.pairs) {
      const double value = pair.points[variant][figure].value_or(0);
      if (value > 0) costs.push_back(figure == speed ? -std::log(value) : std::log(value));
      by_pair.push_back(value > 0 ? costs.back() : -std::numeric_limits<double>::infinity());
    }
    if (costs.empty()) return;
    const double middle = lower_middle_of(costs);
    for (double& cost : by_pair) cost -= middle;
    constexpr double deviations_per_median_distance = 1.48;
    spread =
        deviations_per_median_distance *
        lower_middle_of(transformed(costs, [&](double cost) { return std::abs(cost - middle); }));
  }

  std::vector<double> by_pair;
  double spread = 0;
};

// A figure is far if it is a fifth worse than the middle one, and six times the usual spread, so
// that noise picks no pair among thousands. A few pairs may lie close together by chance, so the
// spread is at least that of most variants, and in a long sweep a small dip needs a neighbour.
void mark_far_figures(SweepView& view) {
  constexpr std::size_t long_sweep = 8;
  std::vector<Shortfalls> all;
  all.reserve(view.variants.size());
  while (all.size() < view.variants.size()) all.push_back(Shortfalls{view, all.size()});
  const double least_spread = median_of(transformed(all, &Shortfalls::spread)).value_or(0);
  for (std::size_t index = 0; index < view.pairs.size(); ++index) {
    // Two pairs have no usual spread. But if each is ahead by turns, that is noise.
    double lead = 0;
    if (view.pairs.size() == 2) {
      for (const Shortfalls& one : all) lead = std::max(lead, one.by_pair[1 - index]);
    }
    const auto is_beyond = [&](std::size_t variant) {
      return variant < all.size() &&
             all[variant].by_pair[index] >
                 std::max({-std::log(0.8), 6 * all[variant].spread, 6 * least_spread, 3 * lead});
    };
    SweepPair& pair = view.pairs[index];
    for (std::size_t variant = 0; variant < all.size(); ++variant) {
      const double shortfall = all[variant].by_pair[index];
      const bool is_backed = all.size() < long_sweep || shortfall > -std::log(0.6) ||
                             (variant > 0 && is_beyond(variant - 1)) || is_beyond(variant + 1);
      if (!is_beyond(variant) || !is_backed) continue;
      pair.points[variant].stands_out = pair.points[variant].is_far = true;
      if (shortfall > pair.shortfall) pair.shortfall_at = variant;
      pair.shortfall = std::max(pair.shortfall, shortfall);
    }
  }
}

std::optional<FigureSpread> spread_of(const SweepView& view, std::size_t variant, Figure figure) {
  std::vector<double> all;
  std::vector<double> usual;
  for (const SweepPair& pair : view.pairs) {
    const std::optional<double> value = pair.points[variant][figure];
    if (value) all.push_back(*value);
    if (value && !pair.points[variant].stands_out) usual.push_back(*value);
  }
  if (all.empty()) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(usual.empty() ? all : usual);
  return FigureSpread{*median_of(std::move(all)), low, high};
}

void add_overviews(SweepView& view) {
  for (const CaseVariant& one : view.sweep->variants) {
    Variant::Values values = one.variant.values();
    view.variants.push_back(
        {texts_of(view.sweep->names, [&](const std::string& name) { return values[name]; })});
    count_results(view, view.variants.size() - 1);
  }
  mark_far_figures(view);
  for (std::size_t variant = 0; variant < view.variants.size(); ++variant) {
    std::ranges::transform(all_figures, view.variants[variant].spreads.begin(),
                           [&](Figure figure) { return spread_of(view, variant, figure); });
  }
}

// Problems, then far figures, then gaps. Of those with one problem, the first few of each device
// come first, so that a short table shows every cause.
void put_pairs_in_order(SweepView& view) {
  constexpr int ahead_per_device = 2;
  using Rank = std::tuple<bool, bool, Status, double>;
  std::unordered_map<Interned, int> seen;
  std::vector<std::pair<Rank, std::size_t>> ranks;
  for (const SweepPair& pair : view.pairs) {
    Status worst = Status::pass;
    for (const SweepPoint& point : pair.points) {
      if (point.stands_out) worst = std::min(worst, point.status);
    }
    const bool is_late =
        worst == Status::pass
            ? pair.shortfall == 0
            : std::max(++seen[pair.pair->initiator], ++seen[pair.pair->target]) > ahead_per_device;
    ranks.emplace_back(Rank{!pair.stands_out(), is_late, worst, -pair.shortfall}, ranks.size());
  }
  std::ranges::sort(ranks);
  view.pairs =
      transformed(ranks, [&](const auto& rank) { return std::move(view.pairs[rank.second]); });
}

}  // namespace

std::optional<double> SweepPoint::operator[](Figure figure) const {
  if (health == nullptr) return std::nullopt;
  if (figure == Figure::gbps) return health->gbps;
  if (figure == Figure::latency_p50_us) return health->latency_us;
  if (!health->curve) return std::nullopt;
  if (figure == Figure::mpps) return health->curve->mpps;
  return figure == Figure::latency_p99_us ? health->curve->latency_p99_us
                                          : health->curve->latency_max_us;
}

std::string_view SweepPoint::result() const {
  return health == nullptr ? name_of(status) : case_result(*health);
}

bool SweepPair::stands_out() const {
  return std::ranges::any_of(points, &SweepPoint::stands_out);
}

bool SweepView::has(Figure figure) const {
  return std::ranges::any_of(variants,
                             [&](const VariantOverview& one) { return one[figure].has_value(); });
}

Figure SweepView::main_figure() const {
  return has(Figure::gbps) ? Figure::gbps : Figure::latency_p50_us;
}

std::optional<std::size_t> SweepView::knee() const {
  const auto has_number = [](const VariantOverview& one) {
    return to_number(one.values.back()).has_value();
  };
  if (sweep->names.size() > 1 || variants.size() < 4 || !std::ranges::all_of(variants, has_number))
    return std::nullopt;
  const auto gbps = transformed(variants, [](const VariantOverview& one) {
    return one[Figure::gbps].value_or(FigureSpread{}).median;
  });
  const double level = 0.9 * std::ranges::max(gbps);
  const std::size_t first =
      std::ranges::find_if(gbps, [&](double one) { return one >= level; }) - gbps.begin();
  // After a gap it may have been earlier, and before a gap or the end the curve may still rise.
  if (first == 0 || gbps[first - 1] == 0 || first + 1 == gbps.size() || gbps[first + 1] == 0)
    return std::nullopt;
  return gbps[0] <= level / 2 ? std::optional{first} : std::nullopt;
}

std::vector<SweepView> sweep_views(const Summary& summary) {
  std::vector<SweepView> views;
  std::unordered_multimap<Interned, SweepPlace> places;
  for (const VariedCase& sweep : summary.sweeps) {
    for (std::size_t variant = 0; variant < sweep.variants.size(); ++variant) {
      const CaseVariant& one = sweep.variants[variant];
      places.emplace(one.case_name, SweepPlace{views.size(), variant});
      if (!one.launch.empty()) places.emplace(one.launch, SweepPlace{views.size(), variant, true});
    }
    views.push_back({&sweep});
  }
  if (views.empty()) return views;
  for (const PairHealth& pair : summary.pairs) add_points(pair, places, views, !summary.history);
  for (SweepView& view : views) {
    add_overviews(view);
    put_pairs_in_order(view);
  }
  std::ranges::stable_sort(views, {}, [](const SweepView& view) {
    Status worst = Status::pass;
    for (const VariantOverview& one : view.variants) worst = std::min(worst, one.worst);
    return std::tuple{worst, view.pairs.empty() || !view.pairs[0].stands_out(),
                      !view.has(view.main_figure())};
  });
  return views;
}

}  // namespace pairqual
