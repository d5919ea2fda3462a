#include "matrix/causes/spell.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/sorted.hpp"

namespace pairqual::diagnosis {
namespace {

// What is expected of a fault before any result is seen.
constexpr double share_that_always_strikes = 0.6;   // the others' rates are Beta(1/2, 1)
constexpr double share_in_one_direction = 1.0 / 3;  // each
constexpr double share_in_some_cases = 0.3;
constexpr double share_that_begins = 0.25;  // among the results
constexpr double share_that_ends = 0.125;
// A fabric or a cut that fails less often than this is noise by another name.
constexpr double least_rate_of_the_fabric = 0.04;

// Spans are looked for at these rates, and then given their own.
constexpr std::array trial_rates{1 - 1e-9, 0.7, 0.3, 0.07};
constexpr int max_narrowings = 3;

// What a clue gains from a spell of one rate. Most clues have the odds of the one before.
class Gain {
 public:
  explicit Gain(double rate) : rate_{rate} {}

  double of(const Clue& clue) {
    if (std::exchange(odds_, clue.odds) != clue.odds) each_ = std::log1p(rate_ * odds_);
    return clue.weight * each_;
  }

 private:
  double rate_;
  double odds_ = 0;
  double each_ = 0;
};

// The passes that a spell would act on, before, at and after each moment that has a clue.
struct Timeline {
  struct Stretch {
    double passes = 0;
    Tick first = UINT32_MAX;
    Tick last = 0;
  };

  Timeline(const Component& component, const Spell& spell, std::span<const Clue> clues) {
    std::vector<Tick> ticks;
    for (std::size_t at = 0; at < clues.size(); ++at) {
      if (!ticks.empty() && ticks.back() == clues[at].result->tick) continue;
      ticks.push_back(clues[at].result->tick);
      first_clue.push_back(at);
    }
    first_clue.push_back(clues.size());
    stretches.resize(2 * ticks.size() + 1);
    for (const auto& [key, times] : component.passes) {
      const std::vector<Tick>& passes = times.ticks();
      const bool acted_on = key.first ? spell.acts_on(key.second, *key.first)
                                      : spell.workouts.empty() && overlap(spell.way, key.second);
      for (auto pass = passes.begin(); acted_on && pass != passes.end();) {
        const auto next = std::ranges::lower_bound(ticks, *pass);
        const bool at_it = next != ticks.end() && *next == *pass;
        const Tick limit = next == ticks.end() ? UINT32_MAX : *next + (at_it ? 1 : 0);
        const auto end = std::lower_bound(pass, passes.end(), limit);
        Stretch& stretch = stretches[2 * (next - ticks.begin()) + (at_it ? 1 : 0)];
        stretch = {stretch.passes + times.count(pass, end), std::min(stretch.first, *pass),
                   std::max(stretch.last, *std::prev(end))};
        pass = end;
      }
    }
    for (const Stretch& stretch : stretches) before.push_back(before.back() + stretch.passes);
  }

  std::vector<std::size_t> first_clue;  // by moment
  std::vector<Stretch> stretches;       // 2m is before moment m, and 2m + 1 is at it
  std::vector<double> before{0};        // the passes before each stretch
};

// The first and the last stretch. The outermost mean that it has no beginning, or no end.
using Span = std::pair<std::size_t, std::size_t>;

// The span that gains most at this rate, if each of its edges costs `edge`.
Span best_span(const Timeline& line, std::span<const Clue> clues, double rate, double edge) {
  const double each_pass = std::log1p(-rate);
  const std::size_t last = line.stretches.size() - 1;
  std::pair<double, Span> best{-HUGE_VAL, {0, last}};
  std::size_t start = 0;
  Gain gain{rate};
  double sum = 0;
  for (std::size_t moment = 0, at = 1; at < last; ++moment, at += 2) {
    sum += each_pass * line.stretches[at - 1].passes;
    if (sum < -edge) std::tie(sum, start) = std::pair{-edge, at};
    sum += each_pass * line.stretches[at].passes;
    for (std::size_t clue = line.first_clue[moment]; clue < line.first_clue[moment + 1]; ++clue)
      sum += gain.of(clues[clue]);
    if (sum - edge > best.first) best = {sum - edge, {start, at}};
  }
  return sum + each_pass * line.stretches[last].passes >= best.first ? Span{start, last}
                                                                     : best.second;
}

// As Components::workouts() counts them.
double count_of_cases(const Spell& spell) {
  return static_cast<double>(std::ranges::count_if(
      spell.workouts, [](Workout one) { return one.form != Workout::Form::loopback; }));
}

class SpellFitter {
 public:
  SpellFitter(const Components& components, ComponentIndex index)
      : component_{components[index]},
        index_{index},
        workouts_{static_cast<double>(components.workouts())},
        ticks_{static_cast<double>(components.outcomes().ticks())} {}

  // Begins with all cases, and then leaves out those that do not pay.
  void try_way(Way way, bool loops_back, std::vector<Clue> clues) {
    Spell spell{.component = index_, .way = way, .loops_back = loops_back};
    for (int step = 0; step < max_narrowings; ++step) {
      std::erase_if(clues, [&](const Clue& clue) {
        return !spell.acts_on(*component_.way_of(clue.result->link), clue.result->workout());
      });
      const auto shows_it = [&](const Clue& clue) {
        return component_.way_of(clue.result->link) == way;
      };
      if (clues.empty() || (way != Way::both && std::ranges::none_of(clues, shows_it))) return;
      std::pair<Spell, double> fitted = fit_span(spell, clues);
      std::vector<Workout> paying = paying_workouts(fitted.first, clues);
      if (fits_its_part(fitted.first, clues) && (!best || fitted.second > best->second))
        best = std::move(fitted);
      if (workouts_ < 2 || paying.empty() || paying == spell.workouts) return;
      spell.workouts = std::move(paying);
    }
  }

  std::optional<std::pair<Spell, double>> best;

 private:
  [[nodiscard]] bool fits_its_part(const Spell& spell, std::span<const Clue> clues) const {
    const auto has_cause = [](const Clue& clue) { return clue.result->has_cause; };
    if ((component_.part == Part::fabric || component_.part == Part::cut) &&
        spell.rate < least_rate_of_the_fabric && std::ranges::none_of(clues, has_cause)) {
      return false;
    }
    if (!component_.is_everywhere()) return true;
    if (spell.workouts.empty() || count_of_cases(spell) >= workouts_)
      return component_.part == Part::fabric;
    // Cases run one after the other. So what is over was an outage, unless others passed meanwhile.
    const Tick first = spell.began.value_or(clues.front().result->tick);
    const bool of_its_cases =
        !spell.ended || std::ranges::any_of(component_.passes, [&](const auto& list) {
          const auto pass = std::ranges::lower_bound(list.second.ticks(), first);
          return pass != list.second.ticks().end() && *pass <= *spell.ended &&
                 !(list.first.first && spell.acts_on(Way::both, *list.first.first));
        });
    return of_its_cases == (component_.part == Part::workload);
  }

  [[nodiscard]] std::pair<Spell, double> fit_span(const Spell& shape,
                                                  std::span<const Clue> clues) const {
    const Timeline line{component_, shape, clues};
    std::vector<Span> spans{{0, line.stretches.size() - 1}};
    for (const double rate : trial_rates) {
      const double results = line.before.back() + static_cast<double>(clues.size());
      const double places = std::max(1.0, rate * std::min(results, ticks_));
      if (line.before.back() > 0 && ticks_ > 1)
        spans.push_back(best_span(line, clues, rate, std::log(places / share_that_begins)));
    }
    sort_unique(spans);
    std::pair<Spell, double> found{shape, -HUGE_VAL};
    for (const Span& span : spans) {
      Spell spell = shape;
      const std::size_t first = line.first_clue[span.first / 2];
      const auto inside = clues.subspan(first, line.first_clue[(span.second + 1) / 2] - first);
      spell.passes = line.before[span.second + 1] - line.before[span.first];
      double gain = fit_rate(spell, inside);
      spell.price = price_of_shape(spell) + place(spell, line, span, inside);
      spell.cost += spell.price;
      gain -= spell.price;
      if (gain > found.second) found = {std::move(spell), gain};
    }
    return found;
  }

  // Sets its edges and gives their price. An edge may lie anywhere between its bad result and the
  // nearest pass, and further out if the fault lets passes through. So "it died a moment ago" costs
  // little where the component has not been tried for a while.
  double place(Spell& spell, const Timeline& line, Span span, std::span<const Clue> inside) const {
    const auto price_of_edge = [&](double share, double gap) {
      return -std::log(share * std::min(1.0, gap / spell.rate / ticks_));
    };
    const auto has_passes = [](const Timeline::Stretch& one) { return one.passes > 0; };
    const auto& all = line.stretches;
    double price = 0;
    const auto earlier =
        std::find_if(all.rend() - static_cast<std::ptrdiff_t>(span.first), all.rend(), has_passes);
    if (earlier != all.rend()) {
      spell.began = inside.front().result->tick;
      price += price_of_edge(share_that_begins, *spell.began - earlier->last);
    }
    const auto later = std::find_if(all.begin() + static_cast<std::ptrdiff_t>(span.second) + 1,
                                    all.end(), has_passes);
    if (later != all.end()) {
      spell.ended = inside.back().result->tick;
      price += price_of_edge(share_that_ends, later->first - *spell.ended);
    }
    return price;
  }

  [[nodiscard]] double price_of_shape(const Spell& spell) const {
    double share = 1;
    if (!component_.is_everywhere()) {
      share = spell.way == Way::both ? 1 - 2 * share_in_one_direction : share_in_one_direction;
      if (workouts_ > 1)
        share *= spell.workouts.empty() ? 1 - share_in_some_cases : share_in_some_cases;
    }
    if (spell.workouts.empty()) return -std::log(share);
    // Any number of cases is as likely as another, and so is any choice of that many.
    const double chosen = std::clamp(count_of_cases(spell), std::min(1.0, workouts_), workouts_);
    return -std::log(share) - log_beta(chosen + 1, workouts_ - chosen + 1);
  }

  [[nodiscard]] std::vector<Workout> paying_workouts(const Spell& spell,
                                                     std::span<const Clue> clues) const {
    std::map<Workout, double> gains;
    Gain each{spell.rate};
    for (const Clue& clue : clues) {
      if (spell.lasts_at(clue.result->tick)) gains[clue.result->workout()] += each.of(clue);
    }
    for (const auto& [key, passes] : component_.passes) {
      if (!key.first || !overlap(spell.way, key.second) || !gains.contains(*key.first)) continue;
      const double count =
          passes.count(std::ranges::lower_bound(passes.ticks(), spell.began.value_or(0)),
                       std::ranges::upper_bound(passes.ticks(), spell.ended.value_or(UINT32_MAX)));
      if (count > 0) gains[*key.first] += count * std::log1p(-spell.rate);
    }
    std::vector<Workout> paying;
    for (const auto& [workout, gain] : gains) {
      if (gain > 0) paying.push_back(workout);
    }
    return paying;
  }

  const Component& component_;
  ComponentIndex index_;
  double workouts_;
  double ticks_;
};

}  // namespace

double log_beta(double a, double b) {
  return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
}

bool Spell::acts_on(Way other, Workout workout) const {
  return overlap(way, other) && (loops_back || workout.form != Workout::Form::loopback) &&
         (workouts.empty() || std::ranges::binary_search(workouts, workout));
}

double fit_rate(Spell& spell, std::span<const Clue> clues) {
  std::vector<Clue> alike;  // each stands for all with its odds
  for (const Clue& clue : clues) {
    const auto known = std::ranges::find(alike, clue.odds, &Clue::odds);
    if (known == alike.end())
      alike.push_back(clue);
    else
      known->weight += clue.weight;
  }
  double own = 0;  // the clues that it accounts for, of which it shares some with other causes
  spell.rate = 1;
  for (double last = 2; spell.rate < 0.99 * last && spell.rate > 1e-9;) {
    last = spell.rate;
    own = 1e-12;
    for (const Clue& clue : alike) own += clue.weight * (1 - 1 / (1 + last * clue.odds));
    spell.rate = own / (own + spell.passes);
  }
  // The likelihood over all rates, and not at the best one alone.
  const double wavering =
      std::log((1 - share_that_always_strikes) / 2) + log_beta(own + 0.5, spell.passes + 1);
  spell.cost =
      spell.price - (spell.passes > 0 ? wavering - own * std::log(spell.rate)
                                      : std::log(share_that_always_strikes + std::exp(wavering)));
  double gain = -spell.cost;
  for (const Clue& clue : alike) gain += Gain{spell.rate}.of(clue);
  return gain;
}

std::optional<std::pair<Spell, double>> best_spell(const Components& components,
                                                   ComponentIndex index,
                                                   std::span<const Clue> clues) {
  SpellFitter fitter{components, index};
  const Part part = components[index].part;
  const bool any_loopback = (part == Part::device || part == Part::host || part == Part::island ||
                             part >= Part::workload) &&
                            std::ranges::any_of(clues, [](const Clue& clue) {
                              return is_loopback(clue.result->link.pair);
                            });
  for (const Way way : {Way::both, Way::out, Way::in}) {
    fitter.try_way(way, false, {clues.begin(), clues.end()});
    if (any_loopback) fitter.try_way(way, true, {clues.begin(), clues.end()});
  }
  return std::move(fitter.best);
}

}  // namespace pairqual::diagnosis
