// Puts a diagnosis into words: what is blamed, when, what else it could be, and what to do next.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/card_advice.hpp"
#include "matrix/findings/component_names.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/findings/varied_values.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/records/run_backend.hpp"
#include "matrix/topology/cards.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::string_view by_chance = "failures that do not depend on the pair";

const char* next_step_for(Part part, const RunRecord& run) {
  switch (part) {
    case Part::pair:
      return "check what only these two devices share: the route between them, its filters, and "
             "what each card stores about the other. A pass with another peer does not show that "
             "this path works";
    case Part::device:
      return "check its port, cable and switch port, and its driver's log; swap the cable with a "
             "good device's to see whether the fault moves";
    case Part::host:
      return "run doctor on that host, and check what its devices share: driver, firewall, "
             "routing and switch";
    case Part::route: return "check the links and routes between these two switches";
    case Part::uplinks: return "check its uplinks, and its routes to the other switches";
    case Part::leaf: return "check its power, the state of its ports and its configuration";
    case Part::island: return "check what these devices share: their switches, and their settings";
    case Part::cut: return "check the links, routes and VLANs or P_Keys between the groups";
    case Part::workload:
      return "compare driver, firmware and library versions with a system where it works";
    default:
      // Not every such device can meet itself.
      if (!uses_queue_pairs(run))
        return "check what all these pairs share: the links and switches, the routing, and the "
               "software";
      return "check what all these pairs share: the switches and their logs, the routing, and the "
             "software. With --pairs loopback each device is tested against itself; if that fails "
             "too, check the software";
  }
}

PairCount pairs_in(const Results& results) {
  std::vector<Link> links = transformed(results, &Result::link);
  sort_unique(links);
  PairCount count;
  for (const Link link : links) count.add(!link.undirected);
  return count;
}

bool has_failed(const Result* result) {
  return result->row->attempt->outcome == Outcome::fail;
}

std::vector<const Row*> failures_among(Results results) {
  std::erase_if(results, std::not_fn(has_failed));
  return rows_of(results);
}

// When a fault that goes on last changed its rate or came back, or else 0.
Tick last_change(const Spells& spells) {
  Tick last = 0;
  for (const auto& now : spells) {
    for (const auto& other : spells) {
      if (now->ended || other == now || now->component != other->component ||
          !overlap(now->way, other->way) || now->workouts != other->workouts)
        continue;
      last = std::max({last, other->began.value_or(0), now->began.value_or(0),
                       other->ended ? *other->ended + 1 : 0});
    }
  }
  return last;
}

bool nothing_passes_between_devices(const Outcomes& outcomes) {
  return !outcomes.any_good([](const Result& good) { return !is_loopback(good.link.pair); });
}

// Where nothing passes, no case and no group is any worse than another. So the fabric is the cause,
// unless one narrower part has all the failures, or loopback tells the devices apart, or no two
// ends were on one subnet, as on a host whose rails are isolated.
std::optional<Cause> dead_fabric(const Diagnosis& diagnosis) {
  const Components& components = diagnosis.components;
  const Outcomes& outcomes = components.outcomes();
  if (!nothing_passes_between_devices(outcomes)) return std::nullopt;
  const auto in_loopback = [](const Result& one) { return is_loopback(one.link.pair); };
  if (outcomes.passes() > 0 && std::ranges::any_of(outcomes.bad(), in_loopback))
    return std::nullopt;
  const Groups subnets = groups_by(subnet_of, outcomes.table());
  const auto across = [&](const Result& one) { return crosses(subnets, one.link.pair); };
  if (std::ranges::all_of(outcomes.bad(), across)) return std::nullopt;
  std::vector<ComponentIndex> holders;
  components.through(outcomes.bad().front().link, holders);
  std::erase_if(holders, [&](ComponentIndex one) {
    const Part part = components[one].part;
    return components[one].bad.size() < outcomes.bad().size() ||
           (part > Part::leaf && part != Part::fabric);
  });
  if (holders.size() != 1 || components[holders[0]].part != Part::fabric) return std::nullopt;
  const Results& bad = components[holders[0]].bad;
  return Cause{
      holders[0], {std::make_shared<Spell>(Spell{.component = holders[0], .bad = bad})}, bad};
}

class Describer {
 public:
  Describer(const Diagnosis& diagnosis, Severity severity, const Hindsight& hindsight)
      : diagnosis_{diagnosis},
        outcomes_{diagnosis.components.outcomes()},
        table_{outcomes_.table()},
        severity_{severity},
        hindsight_{hindsight},
        causes_on_(outcomes_.bad().size()),
        by_case_(table_.cases().size()) {
    for (const Cause& cause : diagnosis.causes) {
      for (const Result* bad : cause.bad)
        causes_on_[outcomes_.number_of(bad)] += cause.may_be_chance() ? 0 : 1;
    }
    for (const Result* result : results_through(outcomes_, Component{})) {
      const Tally one{result->bad ? 0U : result->times, result->bad ? 1U : 0U};
      by_case_[result->workload].all += one;
      if (result->row->attempt->purpose == Purpose::planned &&
          (!result->bad || causes_on(result) == 0))
        by_case_[result->workload].planned += one;
    }
  }

  [[nodiscard]] Finding describe(const Cause& cause) const {
    Spells standing = cause.spells;
    std::erase_if(standing, [&](const auto& spell) { return !excuse_for(spell->bad).empty(); });
    const Accusation accused{diagnosis_, cause, standing.empty() ? cause.spells : standing,
                             severity_};
    const Part part = accused.component.part;
    const RunRecord& run = accused.bad.empty() ? table_.runs().back().record
                                               : run_of(table_, *accused.bad.front()->row);
    Finding finding{
        .kind = accused.kind(),
        .severity = severity_,
        .devices = device_names(table_, accused.devices()),
        .next_step = is_of_cards(accused) ? next_step_for_cards(part) : next_step_for(part, run),
        .next_command = part == Part::host ? doctor_command(run) : "",
        .cases = case_names(table_, accused.bad),
        .excuse = excuse_for(accused.bad)};
    const VariedValues values = values_of_fault(accused);
    std::string result = severity_ == Severity::fail
                             ? count(accused, last_change(cause.spells), values, finding)
                             : "degraded";
    if (severity_ == Severity::fail) finding.p_value = p_value_of(accused);
    if (part != Part::pair) result += ", on " + pairs_in(accused.bad).text();
    finding.summary =
        fmt::format("{}: {}", component_name(table_, accused.component, accused.bad), result);
    if (part == Part::cut) list_groups(accused.sides(), finding);
    if (part == Part::island) list_groups(only_group(accused.component), finding);
    if (finding.kind == FindingKind::leaf_switch)
      finding.observe("devices", short_list(finding.devices));
    add_controls_and_doubts(accused, by_case_, finding);
    if (cause.doubts > 0) make_ambiguous(diagnosis_, cause, result, finding);
    name_values(values, finding);
    add_patterns(accused, finding);
    if (severity_ != Severity::fail) return finding;
    const Row& first = first_failure(accused.bad);
    cite_first_fault(table_, first, finding);
    if (nothing_passes_between_devices(outcomes_)) add_settings_advice(table_, first, finding);
    offer_setting_sweep(table_, first, finding);
    return finding;
  }

  // The failures that no named cause acts on. In a history, only those of pairs on which some
  // stand, if there are such.
  [[nodiscard]] std::optional<Finding> describe_the_rest(bool only_finding) const {
    Results rest;
    for (const Result& bad : outcomes_.bad()) {
      if (causes_on(&bad) == 0 && has_failed(&bad)) rest.push_back(&bad);
    }
    if (rest.empty()) return std::nullopt;
    Finding finding{.kind = FindingKind::ambiguous, .excuse = excuse_for(rest)};
    std::set<Link> standing;
    for (const Result* one : rest) {
      if (!finding.excuse.empty() || hindsight_.stands(one->row)) standing.insert(one->link);
    }
    std::erase_if(rest, [&](const Result* one) { return !standing.contains(one->link); });
    std::map<Link, Tally> links;
    std::set<const Cell*> cells;
    for (const Result* one : rest) {
      ++links[one->link].failed;
      const Cell* cell = table_.find_cell(one->link, one->workload);
      for (const Row& row : cells.insert(cell).second ? cell->rows : std::span<const Row>{})
        links[one->link].passed += row.attempt->outcome == Outcome::pass ? row.attempt->weight : 0;
    }
    std::vector<std::pair<Link, Tally>> worst{links.begin(), links.end()};
    for (const auto& link : worst) finding.passed += link.second.passed;
    finding.failed = rows_of(rest).size();
    std::ranges::stable_sort(worst, std::greater{},
                             [](const auto& link) { return link.second.failed; });
    worst.resize(std::min<std::size_t>(worst.size(), 3));
    for (const auto& [link, tally] : worst) {
      const FindingKind kind = link.undirected ? FindingKind::pair : FindingKind::path;
      finding.candidates.push_back({kind,
                                    device_names(table_, {link.pair.initiator, link.pair.target}),
                                    fmt::format("{} {}, sometimes: {}", name_of(kind),
                                                link_name(table_, link), passed_of(tally))});
    }
    for (const Cause& cause : diagnosis_.causes) {
      const Component& component = diagnosis_.components[cause.component];
      if (cause.may_be_chance() && component.part != Part::pair)
        finding.candidates.push_back(candidate_of(table_, component, cause.bad));
    }
    finding.candidates.push_back({FindingKind::environment, {}, std::string{by_chance}});
    if (only_finding && is_one_pair(rest)) finding.devices = finding.candidates.front().devices;
    finding.cases = case_names(table_, rest);
    finding.summary = fmt::format(
        "ambiguous: {} on {}, which may be random", count_of(finding.failed, "failure"),
        links.size() == 1 ? link_name(table_, worst.front().first) : pairs_in(rest).text());
    cite_first_fault(table_, first_failure(rest), finding);
    finding.next_step =
        "run again with --repeat 40 to see whether one pair has most of the failures";
    return finding;
  }

 private:
  [[nodiscard]] std::uint32_t causes_on(const Result* bad) const {
    return causes_on_[outcomes_.number_of(bad)];
  }

  [[nodiscard]] std::string excuse_for(const Results& bad) const {
    return hindsight_.excuse_for(failures_among(bad));
  }

  // Sets the counts and the times, and gives them in words.
  static std::string count(const Accusation& accused, Tick change, const VariedValues& values,
                           Finding& finding) {
    const auto tally = [&](const auto& counts) {
      ResultRows failed;
      ResultRows passed;
      for (const Result* result : accused.through) {
        const bool own = std::ranges::binary_search(accused.bad, result);
        if ((own || accused.was_spared(*result)) && counts(*result))
          (own && has_failed(result) ? failed : passed).add(*result);
      }
      return std::pair{std::move(passed.rows), std::move(failed.rows)};
    };
    const auto in_words = [&](const auto& counts) {
      const auto rows = tally(counts);
      return passed_of(accused.outcomes.table(), rows.first, rows.second);
    };
    const auto whole = tally([](const Result&) { return true; });
    finding.passed = total_weight(whole.first);
    finding.failed = whole.second.size();
    if (values.never_passed) return in_words([](const Result&) { return true; });
    const std::vector<const Row*> failures = failures_among(accused.bad);
    const auto all_have = [&](std::optional<Tick> Spell::*edge) {
      return std::ranges::all_of(accused.spells,
                                 [&](const auto& one) { return ((*one).*edge).has_value(); });
    };
    if (all_have(&Spell::began)) finding.began = failures.front()->attempt->time;
    const Attempt& last = *failures.back()->attempt;
    if (last.time && all_have(&Spell::ended))
      finding.ended = *last.time + std::chrono::duration_cast<Timestamp::duration>(last.seconds);

    const auto first = std::ranges::lower_bound(accused.bad, change, {}, &Result::tick);
    if (first != accused.bad.begin() && first != accused.bad.end()) {
      finding.began = (*first)->row->attempt->time;
      finding.observe("before", in_words([&](const Result& one) { return one.tick < change; }));
      return in_words([&](const Result& one) { return one.tick >= change; }) + " since it changed";
    }
    const std::string lasting =
        in_words([&](const Result& one) { return one.bad || accused.lasts_at(one.tick); });
    if (finding.ended) return lasting + " while it lasted";
    return lasting + (finding.began ? " since it began" : "");
  }

  // Of planned attempts alone, since retests and controls go where the failures are. Absent where
  // the cause rests on single attempts that never passed, or there is nothing to compare it with.
  [[nodiscard]] std::optional<double> p_value_of(const Accusation& accused) const {
    const auto is_planned = [](const Result* one) {
      return one->row->attempt->purpose == Purpose::planned;
    };
    Tally own;
    std::set<std::pair<Link, CaseIndex>> cells;
    bool any_pass = false;
    for (const Result* result : accused.through) {
      const bool failed = std::ranges::binary_search(accused.bad, result);
      any_pass =
          any_pass || (!result->bad && (accused.way == Way::both ||
                                        accused.component.way_of(result->link) == accused.way));
      if (!is_planned(result) || !(failed || accused.was_spared(*result))) continue;
      (failed ? own.failed : own.passed) += result->times;
      cells.emplace(result->link, result->workload);
    }
    Tally rest;
    for (CaseIndex one = 0; one < by_case_.size(); ++one) {
      const bool its_case = std::ranges::binary_search(accused.cases, one);
      // Where nothing at all passes, the failure does not depend on the case.
      if (accused.component.part == Part::workload ? !its_case : its_case || !any_pass)
        rest += by_case_[one].planned;
    }
    if (accused.component.part != Part::workload) rest.passed -= own.passed;
    const bool has_a_rate = own.passed > 0 || own.total() > cells.size();
    if (rest.total() == 0 || own.failed == 0 || !has_a_rate ||
        accused.component.part == Part::fabric)
      return std::nullopt;
    return fisher_p(own, rest);
  }

  // One that stands, and that no other cause can have done, if there is such.
  [[nodiscard]] const Row& first_failure(const Results& bad) const {
    return *std::ranges::min(bad, {}, [&](const Result* one) {
              return std::tuple{!has_failed(one),   !hindsight_.stands(one->row),
                                causes_on(one) > 1, one->tick,
                                one->row->run,      one->row->attempt};
            })->row;
  }

  void list_groups(const Groups& sides, Finding& finding) const {
    constexpr std::size_t max_lines = 8;
    for (const std::vector<DeviceIndex>& side : members_of(sides)) {
      finding.groups.push_back(device_names(table_, side));
      if (finding.groups.size() <= max_lines)
        finding.observe("group", short_list(finding.groups.back()));
    }
  }

  const Diagnosis& diagnosis_;
  const Outcomes& outcomes_;
  const AttemptTable& table_;
  Severity severity_;
  const Hindsight& hindsight_;
  std::vector<std::uint32_t> causes_on_;  // by bad result: how many named causes act on it
  std::vector<CaseTallies> by_case_;
};

}  // namespace

std::vector<Finding> failure_findings(const Diagnosis& diagnosis, const Hindsight& hindsight) {
  const Describer describer{diagnosis, Severity::fail, hindsight};
  if (const std::optional<Cause> whole = dead_fabric(diagnosis))
    return {describer.describe(*whole)};
  std::vector<Finding> findings;
  for (const Cause& cause : diagnosis.causes) {
    const auto fails = [](const auto& spell) {
      return std::ranges::any_of(spell->bad, has_failed);
    };
    Cause failing = cause;
    std::erase_if(failing.spells, std::not_fn(fails));
    if (!cause.may_be_chance() && !failing.spells.empty())
      findings.push_back(describer.describe(failing));
  }
  if (auto rest = describer.describe_the_rest(findings.empty()))
    findings.push_back(std::move(*rest));
  return findings;
}

std::vector<Finding> degraded_findings(const Diagnosis& diagnosis) {
  const Hindsight none;
  const Describer describer{diagnosis, Severity::degraded, none};
  return transformed(diagnosis.causes,
                     [&](const Cause& cause) { return describer.describe(cause); });
}

}  // namespace pairqual::diagnosis
