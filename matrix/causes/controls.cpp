#include "matrix/causes/controls.hpp"

#include <algorithm>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "matrix/outcomes/alike_runs.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_controls_at_once = 12;  // for one question
constexpr std::size_t max_of_one_pair_and_case = 48;
// A fault that strikes one time in five seldom lets so many passes in a row through.
constexpr std::size_t passes_after_a_stray_failure = 16;
constexpr std::size_t passes_that_clear_a_direction = 10;
// Of each device, before a fabric or a cut that wavers counts as even.
constexpr std::size_t results_that_show_a_rate = 24;
constexpr std::size_t enough_results = 4 * results_that_show_a_rate;  // for any question

const Spell& lasting_spell(const Cause& cause) {
  return **std::ranges::find_if(cause.spells, [](const auto& one) { return !one->ended; });
}

bool is_varied(const Cause& cause) {
  return !cause.bad.front()->row->attempt->variant.empty();
}

// Variants run one after the other, so a second fault that needs a value looks like a change.
Results first_after_a_change(const Cause& cause, const Component& component) {
  constexpr std::size_t links_each_way = 3;
  Results first;
  if (cause.spells.size() < 2 || !is_varied(cause)) return first;
  for (const auto& spell : cause.spells) {
    if (!spell->began || spell->ended) continue;
    std::map<std::optional<Way>, std::set<Link>> links;
    for (const Result* bad : spell->bad) {
      std::set<Link>& met = links[component.way_of(bad->link)];
      if (met.size() < links_each_way && met.insert(bad->link).second) first.push_back(bad);
    }
  }
  return first;
}

}  // namespace

ControlChooser::ControlChooser(const Diagnosis& diagnosis, Allowed allowed, Seconds time)
    : diagnosis_{diagnosis},
      outcomes_{diagnosis.components.outcomes()},
      allowed_{std::move(allowed)},
      time_{time},
      absent_(outcomes_.table().devices().size()) {
  const AttemptTable& table = outcomes_.table();
  for (const Row& check : table.device_checks()) {
    if (check.attempt->outcome != Outcome::pass) absent_[check.pair.initiator] = true;
  }
  for (const StoredRun& run : table.runs()) {
    for (const UntestedDevice& untested : run.record.untested_devices) {
      if (const auto device = table.find_device(untested.device)) absent_[*device] = true;
    }
  }
  for (std::size_t place = 0; place < outcomes_.passes(); ++place) {
    const auto [example, is_new] = examples_.try_emplace(outcomes_.good(place).workout());
    if (is_new) example->second = outcomes_.kept_good(place);
  }
}

std::vector<Control> ControlChooser::all_controls() const {
  std::vector<Control> all;
  // One attempt serves every question that asks for it.
  std::map<std::pair<Pair, CaseIndex>, std::size_t> listed;
  const auto ask = [&](const std::vector<Control>& controls) {
    std::map<std::pair<Pair, CaseIndex>, std::size_t> wanted;
    for (const Control& control : controls) {
      const std::pair key{control.pair, control.like->workload};
      if (++wanted[key] <= listed[key] || wanted[key] > room_for(control.pair, *control.like))
        continue;
      ++listed[key];
      all.push_back(control);
    }
  };
  for (const Cause& cause : diagnosis_.causes) {
    std::ranges::for_each(questions_about(cause), ask);
  }
  for (const Cause& hidden : diagnosis_.near_misses) {
    if (times_affordable(*hidden.bad.front()) > 0) ask(against(hidden, hidden.rivals.front()));
  }
  ask(among_the_blamed());
  ask(failures_again(diagnosis_.scattered, passes_after_a_stray_failure));
  return all;
}

std::vector<std::vector<Control>> ControlChooser::questions_about(const Cause& cause) const {
  std::vector<std::vector<Control>> questions;
  for (const Rival& rival : cause.rivals) questions.push_back(against(cause, rival));
  const Part part = diagnosis_.components[cause.component].part;
  if (!cause.goes_on()) {
    // It may only seem to be over, all the more if it wavers.
    const bool thin = !cause.rivals.empty() || part == Part::pair;
    const auto last = std::span{cause.bad}.last(std::min(cause.bad.size(), max_controls_at_once));
    questions.push_back(failures_again(last, thin ? passes_after_a_stray_failure : 1));
  } else if (part <= Part::device) {
    for (const Way way : {Way::out, Way::in}) questions.push_back(other_direction(cause, way));
    questions.push_back(other_case(*cause.bad.front()));
    for (const Result* bad : first_after_a_change(cause, diagnosis_.components[cause.component]))
      questions.push_back(other_case(*bad));
  } else if (part == Part::workload) {
    questions.push_back(case_again(cause));
    if (is_varied(cause)) questions.push_back(other_case(*cause.bad.front()));
  } else if (part == Part::cut || part == Part::fabric) {
    questions.push_back(thinly_tested_devices(cause));
    if (part == Part::fabric) questions.push_back(between_peers(cause));
  }
  return questions;
}

// The cheapest cases that fail, directed ones first, and then the cheapest that does not.
std::vector<const Result*> ControlChooser::cases_to_try(const Cause& cause) const {
  std::map<Workout, const Result*> failing;
  for (const Result* bad : cause.bad) failing.try_emplace(bad->workout(), bad);
  std::vector<const Result*> cases;
  for (const auto& entry : failing) {
    if (cases.size() < 2) cases.push_back(entry.second);
  }
  const auto other = std::ranges::find_if(
      examples_, [&](const auto& one) { return !failing.contains(one.first); });
  if (other != examples_.end()) cases.push_back(other->second);
  return cases;
}

// Whether a pair or a device fails the other way round too.
std::vector<Control> ControlChooser::other_direction(const Cause& cause, Way way) const {
  const Component& component = diagnosis_.components[cause.component];
  const Result& like = *cases_to_try(cause).front();
  const Spell& spell = *cause.spells.front();
  Tally seen;
  for (const Result* result : outcomes_.touching(component.first)) {
    if (component.way_of(result->link) != way || !spell.lasts_at(result->tick)) continue;
    if (std::ranges::binary_search(cause.bad, result)) ++seen.failed;
    if (!result->bad && spell.acts_on(Way::both, result->workout())) ++seen.passed;
  }
  // One failure may be chance.
  const std::size_t enough = (seen.failed + 1) * passes_that_clear_a_direction;
  if (seen.failed > 1 || seen.passed >= enough || like.workout().form != Workout::Form::directed)
    return {};
  const std::size_t wanted = std::clamp<std::size_t>(
      times_affordable(like), seen.total() == 0 ? 1 : 0, enough - seen.passed);
  Spells others = diagnosis_.spells;
  std::erase_if(others, [&](const auto& one) { return one->component == cause.component; });
  std::vector<Pair> pairs;
  for (DeviceIndex step = 1; step < absent_.size() && pairs.size() < wanted; ++step) {
    const auto peer = static_cast<DeviceIndex>((component.first + step) % absent_.size());
    const Pair pair = way == Way::out ? Pair{component.first, peer} : Pair{peer, component.first};
    if (component.way_of({pair}) && room_for(pair, like) > 0 &&
        risk_now(others, 0, pair, like) < 0.8)
      pairs.push_back(pair);
  }
  std::vector<Control> controls;
  for (std::size_t at = 0; at < wanted && !pairs.empty(); ++at)
    controls.push_back({pairs[at % pairs.size()], &like});
  return controls;
}

// Whether a case that passed before the first failure still does. If not, it was a matter of time.
std::vector<Control> ControlChooser::other_case(const Result& first) const {
  const Result* earlier = nullptr;
  for (const Result* other : outcomes_.touching(first.link.pair.initiator)) {
    if (other->link != first.link || other->workload == first.workload) continue;
    if (earlier == nullptr && !other->bad && other->tick < first.tick) earlier = other;
    if (earlier != nullptr && other->workload == earlier->workload && other->tick >= first.tick)
      return {};
  }
  if (earlier == nullptr) return {};
  return {{earlier->row->pair, earlier}};
}

// Whether a case still fails once another has passed. If not, the fabric was down while it ran.
std::vector<Control> ControlChooser::case_again(const Cause& cause) const {
  const std::size_t next = outcomes_.first_good_from(cause.bad.front()->tick);
  if (next == outcomes_.passes() || outcomes_.good(next).tick <= cause.bad.back()->tick) return {};
  return {{cause.bad.back()->row->pair, cause.bad.back()}};
}

// The unordered pair of each of the device's first results under the cause, which goes on.
std::vector<Pair> ControlChooser::pairs_tried(const Cause& cause, DeviceIndex device) const {
  const Spell& spell = lasting_spell(cause);
  std::vector<Pair> pairs;
  for (const Result* one : outcomes_.touching(device)) {
    if (spell.lasts_at(one->tick) && spell.acts_on(Way::both, one->workout()))
      pairs.push_back(unordered(one->link.pair));
    if (pairs.size() == enough_results) break;
  }
  return pairs;
}

// Those whose side of a cut is in doubt, with each side. Where the cause wavers, also those with
// few results: a fabric that loses half of all attempts may be two halves that lose all between
// them.
std::vector<Control> ControlChooser::thinly_tested_devices(const Cause& cause) const {
  const Component& component = diagnosis_.components[cause.component];
  const Result& like = *cases_to_try(cause).front();
  const bool wavers = lasting_spell(cause).passes > 0;
  const auto sides = members_of(component.groups ? *component.groups : Groups(absent_.size(), 0));
  const std::size_t times = std::min<std::size_t>(times_affordable(like), 4);
  const std::size_t few_peers = std::min<std::size_t>(component.groups ? 5 : 2, absent_.size() - 1);
  std::vector<Control> controls;
  for (DeviceIndex device = 0; device < absent_.size(); ++device) {
    std::vector<Pair> tried = pairs_tried(cause, device);
    const std::size_t seen = tried.size();
    sort_unique(tried);
    const bool unplaced = contains(component.unplaced, device) && seen < enough_results;
    const bool thin = seen < results_that_show_a_rate && (wavers || tried.size() < few_peers);
    if (!unplaced && (!thin || times == 0)) continue;
    if (unplaced || wavers) tried.clear();  // a repeat is news too
    // Where it starts changes with each result, so that the next wave takes other peers.
    const std::size_t start = device + 1 + 7 * seen;
    for (std::size_t side = 0; side < std::min<std::size_t>(sides.size(), 8); ++side) {
      const std::vector<DeviceIndex>& peers = sides[(start + side) % sides.size()];
      const std::size_t enough = controls.size() + std::max<std::size_t>(1, times / sides.size());
      for (std::size_t step = 0; step < peers.size() && controls.size() < enough; ++step) {
        const Pair pair{device, peers[(start + step) % peers.size()]};
        const Pair chosen = allowed_way((seen + step) % 2 == 0 ? pair : reversed(pair));
        if (!contains(tried, unordered(pair)) && !is_loopback(pair) && room_for(chosen, like) > 0)
          controls.push_back({chosen, &like});
      }
    }
  }
  return controls;
}

// The plan may have had only the pairs across a split left. Then two peers of one device still
// work.
std::vector<Control> ControlChooser::between_peers(const Cause& cause) const {
  constexpr DeviceIndex devices_to_ask = 4;
  const Result& like = *cases_to_try(cause).front();
  std::vector<Control> controls;
  for (DeviceIndex device = 0; device < std::min<std::size_t>(absent_.size(), devices_to_ask);
       ++device) {
    std::vector<DeviceIndex> peers;
    for (const Pair pair : pairs_tried(cause, device)) {
      const DeviceIndex peer = pair.initiator == device ? pair.target : pair.initiator;
      if (peer != device && !contains(peers, peer)) peers.push_back(peer);
    }
    if (peers.size() < 2) continue;
    const Pair pair = allowed_way({peers[0], peers[1]});
    const std::vector<Pair> tried = pairs_tried(cause, peers[0]);
    if (tried.size() < enough_results && !contains(tried, unordered(pair)))
      controls.push_back({pair, &like});
  }
  return controls;
}

// Devices that look dead may reach each other, as the small side of a cut does.
std::vector<Control> ControlChooser::among_the_blamed() const {
  std::vector<std::pair<DeviceIndex, const Cause*>> blamed;
  for (const Cause& cause : diagnosis_.causes) {
    const Component& component = diagnosis_.components[cause.component];
    if (!cause.goes_on() || (component.part != Part::device && component.part != Part::host))
      continue;
    const std::vector<DeviceIndex> members = component.members();
    for (std::size_t at = 0; at < std::min<std::size_t>(members.size(), 2); ++at)
      blamed.emplace_back(members[at], &cause);
  }
  std::vector<Control> controls;
  for (std::size_t at = 0; at < blamed.size(); ++at) {
    const Cause& cause = *blamed[at].second;
    const Result& like = *cases_to_try(cause).front();
    const std::size_t enough = cause.spells.front()->passes > 0 ? passes_that_clear_a_direction : 1;
    for (std::size_t next = at + 1; next < std::min(blamed.size(), at + 3); ++next) {
      const Pair pair = unordered({blamed[at].first, blamed[next].first});
      const auto seen = static_cast<std::size_t>(
          std::ranges::count_if(outcomes_.touching(pair.initiator), [&](const Result* one) {
            return unordered(one->link.pair) == pair && one->workload == like.workload &&
                   one->tick >= cause.bad.front()->tick;
          }));
      if (seen < enough && !is_loopback(pair))
        controls.insert(controls.end(), std::min(enough - seen, times_affordable(like)),
                        {pair, &like});
    }
  }
  return controls;
}

// Whether they come again.
std::vector<Control> ControlChooser::failures_again(std::span<const Result* const> bad,
                                                    std::size_t times) const {
  std::map<Link, const Result*> last;
  for (const Result* one : bad) last[one->link] = one;
  std::vector<Control> controls;
  for (const auto& entry : last) {
    const Result& failure = *entry.second;
    const auto since = static_cast<std::size_t>(std::ranges::count_if(
        outcomes_.touching(failure.link.pair.initiator), [&](const Result* other) {
          return other->tick > failure.tick && other->link == failure.link &&
                 other->workload == failure.workload;
        }));
    if (since < times)
      controls.insert(controls.end(), std::min(times - since, times_affordable(failure)),
                      {failure.row->pair, &failure});
  }
  return controls;
}

std::size_t ControlChooser::room_for(Pair pair, const Result& like) const {
  if (!allowed_(pair) || absent_[pair.initiator] || absent_[pair.target]) return 0;
  std::size_t room = time_ > Seconds{} ? max_of_one_pair_and_case : 1;
  const Cell* cell =
      find_cell(outcomes_.table().cells_of(link_of(pair, like), room_), like.workload);
  for (const Row& row : cell != nullptr ? cell->rows : std::span<const Row>{}) {
    const Attempt& attempt = *row.attempt;
    if (attempt.reason_code == ReasonCode::known_cause) continue;
    if (!attempt.has_result() || attempt.failed_end) return 0;
    // A figure that was taken beside other traffic may have told nothing.
    const bool told = attempt.purpose != Purpose::planned || attempt.alone ||
                      (time_ == Seconds{} && outcomes_.has(row));
    if (told && --room == 0) break;
  }
  return room;
}

std::size_t ControlChooser::times_affordable(const Result& like) const {
  Seconds all{};
  const std::span<const Row> rows = outcomes_.table().find_cell(like.link, like.workload)->rows;
  std::size_t count = 0;
  for (const Row& row : rows) {
    all += total_seconds(outcomes_.table().runs()[row.run], *row.attempt);
    count += row.attempt->weight;
  }
  const Seconds each = std::max(all / count, Seconds{1e-3});
  return static_cast<std::size_t>(std::clamp(time_ / each, 0.0, double{max_controls_at_once}));
}

}  // namespace pairqual::diagnosis
