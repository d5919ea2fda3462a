#include "matrix/causes/model.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace pairqual::diagnosis {
namespace {

// Most fabrics fail nothing by chance. On the others the rate is Beta(0.3, 60): mostly under 2%.
constexpr double share_with_noise = 0.1;
constexpr double noise_failures = 0.3;
constexpr double noise_passes = 60;
// In place of chance, for a result that must have a cause. Any spell is cheaper.
constexpr double next_to_impossible = 1e-24;
constexpr double price_of_a_second_spell = 2.5;
constexpr double least_gain = 1e-3;
constexpr double nearly = 0.9;  // the best, which saves working out all the others again
constexpr int max_rounds_to_settle = 3;

double spared_by(const Spell& spell) {
  return std::max(1 - spell.rate, 1e-9);
}

}  // namespace

std::span<const std::shared_ptr<const Spell>> spells_of(const Spells& spells,
                                                        ComponentIndex component) {
  const auto of = [](const auto& spell) { return spell->component; };
  return {std::ranges::lower_bound(spells, component, {}, of),
          std::ranges::upper_bound(spells, component, {}, of)};
}

Model::Model(const Components& components)
    : components_{&components}, states_(components.outcomes().bad().size()) {
  for (const Result& bad : components.outcomes().bad())
    unexplained_ += bad.has_cause ? 0 : bad.weight;
  fit_chance();
}

bool Model::blames(ComponentIndex component) const {
  return !spells_of(spells_, component).empty();
}

std::uint32_t Model::spells_on(const Result* bad) const {
  return states_[components_->outcomes().number_of(bad)].spells;
}

void Model::fit_chance() {
  const auto passes = static_cast<double>(components_->outcomes().all_passes());
  const double seen = unexplained_ < 1e-3 ? share_with_noise * noise_failures : unexplained_;
  chance_ = seen / (seen + passes + noise_passes);
}

double Model::risk_of(const Result* bad, std::optional<double> noise) const {
  const double struck = 1 - states_[components_->outcomes().number_of(bad)].spared;
  return struck + (1 - struck) * (noise ? *noise : bad->has_cause ? next_to_impossible : chance_);
}

double Model::score() const {
  const Outcomes& outcomes = components_->outcomes();
  const double noise = std::log(share_with_noise) - log_beta(noise_failures, noise_passes) +
                       log_beta(noise_failures + std::max(unexplained_, 0.0),
                                noise_passes + static_cast<double>(outcomes.all_passes()));
  double score = unexplained_ < 1e-3 ? std::log(1 - share_with_noise + std::exp(noise)) : noise;
  for (const Result& bad : outcomes.bad()) {
    if (bad.has_cause || spells_on(&bad) > 0)
      score += bad.weight * std::log(risk_of(&bad, std::nullopt));
  }
  for (const auto& spell : spells_) score -= spell->cost;
  return score - price_;
}

// Faults of one kind come together, so each makes the next one cheaper.
double Model::price_of_adding(ComponentIndex component) const {
  if (blames(component)) return price_of_a_second_spell;
  const Component& one = (*components_)[component];
  const auto others = blamed_.find(one.part);
  return one.price - std::log1p(others == blamed_.end() ? 0 : others->second);
}

void Model::add(std::shared_ptr<const Spell> spell) {
  price_ += price_of_adding(spell->component);
  if (!blames(spell->component)) ++blamed_[(*components_)[spell->component].part];
  for (const Result* bad : spell->bad) {
    State& state = states_[components_->outcomes().number_of(bad)];
    if (state.spells++ == 0 && !bad->has_cause) unexplained_ -= bad->weight;
    state.spared *= spared_by(*spell);
  }
  const auto others = spells_of(spells_, spell->component);
  spells_.insert(spells_.begin() + (others.data() - spells_.data()), std::move(spell));
}

void Model::remove(const std::shared_ptr<const Spell>& spell) {
  for (const Result* bad : spell->bad) {
    State& state = states_[components_->outcomes().number_of(bad)];
    state.spared = --state.spells == 0 ? 1 : std::min(1.0, state.spared / spared_by(*spell));
    if (state.spells == 0 && !bad->has_cause) unexplained_ += bad->weight;
  }
  std::erase(spells_, spell);
  if (!blames(spell->component)) --blamed_[(*components_)[spell->component].part];
  price_ -= price_of_adding(spell->component);
}

void Model::add_fitted(Spell spell) {
  const Component& component = (*components_)[spell.component];
  for (const Result* bad : component.bad) {
    if (spell.lasts_at(bad->tick) && spell.acts_on(*component.way_of(bad->link), bad->workout()))
      spell.bad.push_back(bad);
  }
  add(std::make_shared<Spell>(std::move(spell)));
}

// Leaves out the results that are as good as certain already.
std::vector<Clue> Model::clues_in(const Results& bad, std::optional<double> noise) const {
  std::vector<Clue> clues;
  for (const Result* result : bad) {
    const double risk = risk_of(result, noise);
    if (risk < 0.999) clues.push_back({result, (1 - risk) / risk, result->weight});
  }
  return clues;
}

void Model::acquit(ComponentIndex component, Results& freed) {
  while (blames(component)) {
    const std::shared_ptr<const Spell> spell = spells_of(spells_, component).front();
    freed.insert(freed.end(), spell->bad.begin(), spell->bad.end());
    remove(spell);
  }
}

void Model::blame(ComponentIndex component, const Results& bad) {
  Results own = bad;
  std::erase_if(own,
                [&](const Result* one) { return !(*components_)[component].way_of(one->link); });
  if (auto fitted = best_spell(*components_, component, clues_in(own, std::nullopt)))
    add_fitted(std::move(fitted->first));
}

std::map<ComponentIndex, Results> Model::by_component(const Results& bad,
                                                      const Filter& allowed) const {
  std::map<ComponentIndex, Results> own;
  std::vector<ComponentIndex> through;
  for (const Clue& clue : clues_in(bad, 0)) {
    components_->through(clue.result->link, through);
    for (const ComponentIndex component : through) {
      if (allowed(component)) own[component].push_back(clue.result);
    }
  }
  return own;
}

double Model::most_to_gain(ComponentIndex component, std::span<const Clue> clues) const {
  double gain = -price_of_adding(component);
  for (const Clue& clue : clues) gain += clue.weight * std::log1p(clue.odds);
  return gain;
}

bool Model::grow(const Results& bad, const Filter& allowed, std::optional<double> noise) {
  std::map<ComponentIndex, Results> own = by_component(bad, allowed);
  // Gains fall as spells are added, so one is worked out again only when it comes to the top.
  std::priority_queue<std::pair<double, ComponentIndex>> queue;
  for (const auto& [component, results] : own)
    queue.emplace(most_to_gain(component, clues_in(results, noise)), component);
  bool grew = false;
  while (!queue.empty() && queue.top().first > least_gain) {
    const ComponentIndex component = queue.top().second;
    queue.pop();
    const std::vector<Clue> clues = clues_in(own[component], noise);
    if (most_to_gain(component, clues) <= least_gain) continue;
    auto fitted = best_spell(*components_, component, clues);
    const double gain = fitted ? fitted->second - price_of_adding(component) : 0;
    if (gain > least_gain && (queue.empty() || gain >= nearly * queue.top().first)) {
      add_fitted(std::move(fitted->first));
      grew = true;
    }
    queue.emplace(gain, component);
  }
  return grew;
}

std::vector<std::pair<double, Model>> Model::near_misses(const Results& bad, double margin,
                                                         std::size_t count) const {
  std::multimap<double, Spell> spells;
  for (const auto& [component, own] :
       by_component(bad, [&](ComponentIndex one) { return !blames(one); })) {
    const std::vector<Clue> clues = clues_in(own, std::nullopt);
    auto fitted = most_to_gain(component, clues) > -margin
                      ? best_spell(*components_, component, clues)
                      : std::nullopt;
    const double loss = fitted ? price_of_adding(component) - fitted->second : margin;
    if (loss < margin && !fitted->first.ended) spells.emplace(loss, std::move(fitted->first));
  }
  std::vector<std::pair<double, Model>> models;
  for (auto spell = spells.begin(); spell != spells.end() && models.size() < count; ++spell)
    models.emplace_back(spell->first, *this).second.add_fitted(std::move(spell->second));
  return models;
}

// Gives whether it dropped a spell.
bool Model::refit() {
  bool dropped = false;
  for (const std::shared_ptr<const Spell>& old : Spells{spells_}) {
    const auto shared = [&](const Result* bad) { return spells_on(bad) > 1; };
    if (old->passes == 0 && std::ranges::none_of(old->bad, shared)) continue;
    remove(old);
    Spell spell = *old;
    if (fit_rate(spell, clues_in(spell.bad, std::nullopt)) > price_of_adding(spell.component)) {
      add(std::make_shared<Spell>(std::move(spell)));
    } else {
      dropped = true;
    }
  }
  return dropped;
}

void Model::settle(const Results& bad, const Filter& allowed) {
  for (int round = 0; round < max_rounds_to_settle; ++round) {
    fit_chance();
    const bool dropped = refit();
    if (!grow(bad, allowed, std::nullopt) && !dropped) break;
  }
  fit_chance();
}

}  // namespace pairqual::diagnosis
