#include "matrix/causes/causes.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/sorted.hpp"

namespace pairqual::diagnosis {
namespace {

// The search first takes what stands out against much noise, and then against less and less. So a
// few bad paths are found before a low rate over the whole fabric can cover them.
constexpr std::array levels_of_noise{0.2, 0.03, 0.003};
constexpr double next_to_no_noise = 1e-5;
constexpr int max_sweeps = 6;
// With more bad results, narrower causes show through a wide one without its being taken away.
constexpr std::size_t max_to_split = 400;

constexpr double loss_of_a_near_miss = 6.5;
constexpr std::size_t max_near_misses = 4;
// Chance has had the benefit of the doubt in the price of every component already.
constexpr double lead_over_chance = 2;
constexpr double lead_over_a_guess = 1.5;
constexpr double least_improvement = 0.01;
// With so many failures, noise everywhere is the fabric's fault by another name.
constexpr std::size_t many_failures = 10;

bool anything(ComponentIndex /*component*/) {
  return true;
}

Results bad_of(std::span<const std::shared_ptr<const Spell>> spells) {
  Results bad;
  for (const auto& spell : spells) bad.insert(bad.end(), spell->bad.begin(), spell->bad.end());
  sort_unique(bad);
  return bad;
}

std::vector<ComponentIndex> blamed_in(const Spells& spells) {
  auto blamed = transformed(spells, [](const auto& spell) { return spell->component; });
  sort_unique(blamed);
  return blamed;
}

// Every change that it keeps raises the score, and every loop has a limit.
class Search {
 public:
  explicit Search(Components& components) : components_{components}, best_{components} {
    for (const Result& bad : components.outcomes().bad()) all_.push_back(&bad);
    score_ = best_.score();
    anneal();
    for (int count = 0; count < max_sweeps; ++count) {
      add_cuts();
      if (!sweep()) break;
      Model settled = best_;
      settled.settle(all_, anything);
      consider(std::move(settled));
    }
  }

  [[nodiscard]] const Model& best() const { return best_; }
  std::map<ComponentIndex, std::vector<Rival>> rivals;

 private:
  void anneal() {
    Model model{components_};
    for (const double level : levels_of_noise) {
      if (!model.grow(all_, anything, level) && level != levels_of_noise.back()) continue;
      Model settled = model;
      settled.settle(all_, anything);
      consider(std::move(settled));
    }
  }

  // Among the results of what is wide, among all, and around the devices and hosts that are blamed.
  void add_cuts() {
    std::set<std::pair<Results, std::vector<DeviceIndex>>> tries{{bad_of(best_.spells()), {}}};
    Spells narrow;
    std::vector<DeviceIndex> blamed;
    for (const auto& spell : best_.spells()) {
      const Component& component = components_[spell->component];
      if (component.part >= Part::cut) tries.insert({spell->bad, {}});
      if (component.part == Part::host) tries.emplace(spell->bad, component.members());
      if (component.part != Part::device && component.part != Part::host) continue;
      narrow.push_back(spell);
      add_to_sorted(blamed, component.members());
    }
    if (blamed.size() > 1) tries.emplace(bad_of(narrow), blamed);
    for (const auto& [bad, one_side] : tries) {
      for (Component& cut : propose_cuts(components_.outcomes(), bad, one_side))
        components_.add_cut(std::move(cut));
    }
  }

  // Tries to do without each cause, and without several at once. Gives whether any try was better.
  bool sweep() {
    rivals.clear();
    const double before = score_;
    std::map<ComponentIndex, std::vector<ComponentIndex>> held_by;
    for (const ComponentIndex cause : blamed_in(best_.spells())) {
      replace({cause}, std::nullopt, [](ComponentIndex) { return false; });
      const bool splits = bad_of(spells_of(best_.spells(), cause)).size() <= max_to_split;
      for (const Part widest : {Part::pair, Part::device, Part::leaf}) {
        if (splits && widest < components_[cause].part)
          replace({cause}, std::nullopt,
                  [&](ComponentIndex one) { return components_[one].part <= widest; });
      }
      stretch(cause);
      for (const ComponentIndex holder : holders_of(cause)) {
        replace({cause}, holder, [&](ComponentIndex one) { return one != cause || one == holder; });
        if (holder != cause) held_by[holder].push_back(cause);
      }
    }
    for (const auto& [holder, causes] : held_by) {
      if (causes.size() > 1) replace(causes, holder, anything);
    }
    return score_ > before;
  }

  // Stray failures beside its span make each other look like chance, so it tries for all at once.
  void stretch(ComponentIndex cause) {
    const Results& own = components_[cause].bad;
    if (std::ranges::all_of(own, [&](const Result* one) { return best_.spells_on(one) > 0; }))
      return;
    Model model = best_;
    Results freed;
    model.acquit(cause, freed);
    if (freed.empty()) return;
    model.grow(
        own, [&](ComponentIndex one) { return one == cause; }, next_to_no_noise);
    model.settle(own, [](ComponentIndex) { return false; });
    consider(std::move(model), cause);
  }

  // The components that half of its bad results run through, itself among them.
  [[nodiscard]] std::vector<ComponentIndex> holders_of(ComponentIndex cause) const {
    Results bad = bad_of(spells_of(best_.spells(), cause));
    const auto shared = [&](const Result* one) { return best_.spells_on(one) > 1; };
    if (!std::ranges::all_of(bad, shared)) std::erase_if(bad, shared);
    std::map<ComponentIndex, std::size_t> counts;
    std::vector<ComponentIndex> found;
    for (const Result* one : bad) {
      components_.through(one->link, found);
      for (const ComponentIndex component : found) ++counts[component];
    }
    found.clear();
    for (const auto& [component, count] : counts) {
      if (2 * count >= bad.size()) found.push_back(component);
    }
    return found;
  }

  void replace(const std::vector<ComponentIndex>& causes, std::optional<ComponentIndex> by,
               const Model::Filter& allowed) {
    Model model = best_;
    Results freed;
    for (const ComponentIndex cause : causes) model.acquit(cause, freed);
    if (freed.empty()) return;
    if (by) {
      // What was left to chance may be its doing too, unless that is far more than what it is for.
      const Results& own = components_[*by].bad;
      if (own.size() < 64 + 8 * freed.size()) {
        model.acquit(*by, freed);
        freed.insert(freed.end(), own.begin(), own.end());
      }
    }
    sort_unique(freed);
    if (by) {
      const auto it_alone = [&](ComponentIndex one) { return one == by; };
      if (!model.grow(freed, it_alone, levels_of_noise.front())) model.blame(*by, freed);
      model.settle(freed, it_alone);
    }
    // Only what has lost its explanation needs a new one.
    std::erase_if(freed, [&](const Result* bad) {
      return (by || best_.spells_on(bad) == 0) && model.risk_of(bad) > 0.7 * best_.risk_of(bad);
    });
    if (freed.size() > max_to_split) return;
    model.grow(freed, allowed, std::max(model.chance(), levels_of_noise.back()));
    model.settle(freed, allowed);
    consider(std::move(model), by);
  }

  void consider(Model model, std::optional<ComponentIndex> by = std::nullopt) {
    const double lead = score_ - model.score();
    if (lead < -least_improvement) {
      score_ -= lead;
      best_ = std::move(model);
      return;
    }
    if (lead >= lead_to_be_sure) return;
    std::vector<ComponentIndex> instead = blamed_in(model.spells());
    std::erase_if(instead, [&](ComponentIndex one) { return best_.blames(one) && one != by; });
    for (const ComponentIndex cause : blamed_in(best_.spells())) {
      if (!model.blames(cause))
        rivals[cause].push_back({lead, model.spells(), model.chance(), instead});
    }
  }

  Components& components_;
  Results all_;
  Model best_;
  double score_ = 0;
};

// A pass shows that a device worked then, and not that it works now. So "this end died a moment
// ago" is a rival to a pair until that end has passed with another peer since the first failure.
void add_sudden_deaths(const Diagnosis& diagnosis, Cause& cause) {
  const Components& components = diagnosis.components;
  const Result& first = *cause.bad.front();
  if (components[cause.component].part != Part::pair || !first.row->attempt->time) return;
  const bool one_way = way_of_all(components[cause.component], cause.bad) != Way::both;
  const Pair pair = (*std::ranges::find_if(cause.bad, [&](const Result* one) {
                      return !one_way || !one->link.undirected;
                    }))->link.pair;
  for (const End end : both_ends) {
    const auto vouches = [&](const Result* other) {
      const Pair own = other->link.pair;
      return !other->bad && other->tick >= first.tick && !is_loopback(own) &&
             unordered(own) != unordered(pair) &&
             (!one_way || other->link.undirected || own[end] == pair[end]);
    };
    if (std::ranges::any_of(components.outcomes().touching(pair[end]), vouches)) continue;
    const Way role = end == End::initiator ? Way::out : Way::in;
    const Spell death{.component = components.of_device(pair[end]),
                      .way = one_way ? role : Way::both,
                      .bad = cause.bad};
    Rival rival{0, diagnosis.spells, diagnosis.chance, {death.component}};
    const auto place = spells_of(rival.spells, death.component);
    rival.spells.insert(rival.spells.begin() + (place.data() - rival.spells.data()),
                        std::make_shared<Spell>(death));
    cause.rivals.push_back(std::move(rival));
  }
}

// Whether the rival is the same finding in other words.
bool says_the_same(const Diagnosis& diagnosis, const Cause& cause, const Rival& rival) {
  const Components& components = diagnosis.components;
  const Component& blamed = components[cause.component];
  const auto all_are = [&](Part part) {
    return std::ranges::all_of(rival.instead,
                               [&](ComponentIndex one) { return components[one].part == part; });
  };
  const auto each_is_blamed = [&](const Component& whole, const Spells& spells) {
    return (whole.part == Part::host || whole.part == Part::leaf) &&
           std::ranges::all_of(whole.members(), [&](DeviceIndex device) {
             return std::ranges::any_of(spells, [&](const auto& spell) {
               return components[spell->component].part == Part::device &&
                      components[spell->component].first == device;
             });
           });
  };
  if (rival.instead.empty())
    return blamed.part == Part::fabric && cause.bad.size() >= many_failures;
  // Its pairs, one by one, are no other answer if they are many, or are all that it has.
  const bool has_no_others =
      components.outcomes().table().devices().size() == 3 ||
      std::ranges::all_of(cause.spells, [](const auto& one) { return one->passes == 0; });
  if (all_are(Part::pair) && rival.instead.size() >= (has_no_others ? 2 : many_pairs))
    return blamed.part < Part::cut;
  if (rival.instead.size() == 1 && blamed.part == Part::host &&
      is_the_outside_of(components[rival.instead.front()], blamed))
    return true;
  if (blamed.part == Part::device)
    return each_is_blamed(components[rival.instead.front()], diagnosis.spells);
  if (blamed.part == Part::cut || blamed.part == Part::uplinks || blamed.part == Part::route)
    return all_are(Part::cut);
  return all_are(Part::device) && each_is_blamed(blamed, rival.spells);
}

// How a fault wavers, or ends, is a guess. So such a cause needs more, and such a rival less.
double lead_needed(const Spells& cause, const Spells& instead) {
  const auto is_firm = [](const auto& spell) { return spell->passes == 0 && !spell->ended; };
  if (instead.empty()) return lead_over_chance;
  if (std::ranges::none_of(cause, is_firm)) return lead_to_name + 1;
  return std::ranges::any_of(instead, is_firm) ? lead_to_name : lead_over_a_guess;
}

void rank_rivals(const Diagnosis& diagnosis, Cause& cause) {
  const auto casts_doubt = [&](const Rival& rival) {
    Spells instead = rival.spells;
    std::erase_if(instead,
                  [&](const auto& one) { return !contains(rival.instead, one->component); });
    return rival.lead < lead_needed(cause.spells, instead) &&
           !says_the_same(diagnosis, cause, rival);
  };
  std::ranges::stable_sort(cause.rivals, {}, [&](const Rival& rival) {
    return std::pair{!casts_doubt(rival), rival.lead};
  });
  std::set<std::vector<ComponentIndex>> met;
  std::erase_if(cause.rivals,
                [&](const Rival& rival) { return !met.insert(rival.instead).second; });
  cause.doubts = std::ranges::count_if(cause.rivals, casts_doubt);
}

}  // namespace

bool Cause::goes_on() const {
  return std::ranges::any_of(spells, [](const auto& spell) { return !spell->ended; });
}

bool Cause::may_be_chance() const {
  return std::ranges::any_of(std::span{rivals}.first(doubts),
                             [](const Rival& rival) { return rival.instead.empty(); });
}

Way way_of_all(const Component& component, const Results& bad) {
  std::set<Way> ways;
  for (const Result* one : bad) ways.insert(component.way_of(one->link).value_or(Way::both));
  ways.erase(Way::both);
  return ways.size() == 1 ? *ways.begin() : Way::both;
}

Diagnosis::Diagnosis(const Outcomes& outcomes, const std::set<DeviceIndex>& suspects)
    : components{outcomes, suspects} {
  if (outcomes.bad().empty()) return;
  Search search{components};
  spells = search.best().spells();
  chance = search.best().chance();
  for (const ComponentIndex component : blamed_in(spells)) {
    const auto own = spells_of(spells, component);
    Cause cause{
        component, {own.begin(), own.end()}, bad_of(own), std::move(search.rivals[component])};
    add_sudden_deaths(*this, cause);
    rank_rivals(*this, cause);
    causes.push_back(std::move(cause));
  }
  gather(components, causes);
  std::map<ComponentIndex, std::pair<std::size_t, Link>> order;
  Results wavering;
  for (const Cause& cause : causes) {
    std::set<std::pair<Link, CaseIndex>> cells;
    for (const Result* bad : cause.bad) cells.emplace(bad->link, bad->workload);
    order[cause.component] = {SIZE_MAX - cells.size(), cells.begin()->first};
    if (components[cause.component].part > Part::device) add_to_sorted(wavering, cause.bad);
  }
  std::ranges::stable_sort(causes, {},
                           [&](const Cause& cause) { return order.at(cause.component); });
  for (const auto& [loss, model] :
       search.best().near_misses(wavering, loss_of_a_near_miss, max_near_misses)) {
    const auto more = std::ranges::find_if(
        model.spells(), [&](const auto& spell) { return !contains(spells, spell); });
    near_misses.push_back(
        {(*more)->component, {*more}, (*more)->bad, {{loss, model.spells(), chance}}});
  }
  for (const Result& bad : outcomes.bad()) {
    const auto has_it = [&](const Cause& cause) {
      return std::ranges::binary_search(cause.bad, &bad);
    };
    if (search.best().spells_on(&bad) == 0 && std::ranges::none_of(causes, has_it))
      scattered.push_back(&bad);
  }
}

}  // namespace pairqual::diagnosis
