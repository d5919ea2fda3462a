// What the failures of one cause have in common: size, operation, the data's direction, subnets.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/card_advice.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/findings/wrong_neighbour.hpp"
#include "matrix/outcomes/device_labels.hpp"

namespace pairqual::diagnosis {
namespace {

// What is known of a case on a link.
struct Sample {
  Link link;
  std::string_view op;
  std::uint64_t bytes = 0;  // of its largest request; 0 if unknown

  [[nodiscard]] bool one_way() const { return !link.undirected && (op == "put" || op == "get"); }
  // From the source of the data to its destination.
  [[nodiscard]] Pair flow() const { return op == "get" ? reversed(link.pair) : link.pair; }
};
using Samples = std::vector<Sample>;

Sample sample_of(const Result* result) {
  const Attempt& attempt = *result->row->attempt;
  return {result->link, attempt.op, attempt.request_bytes.value_or(attempt.bytes)};
}

void advise(Finding& finding, std::string_view advice) {
  finding.next_step = fmt::format("{}; {}", advice, finding.next_step);
}

// Returns the largest size that passes, if all that fails is larger, and else 0.
std::uint64_t note_size(std::uint64_t fails_from, const Samples& passing, Finding& finding) {
  std::uint64_t passes_to = 0;
  for (const Sample& sample : passing) passes_to = std::max(passes_to, sample.bytes);
  if (passes_to == 0 || passes_to >= fails_from || finding.severity != Severity::fail) return 0;
  finding.observe("size", fmt::format("depends on size: up to {} passes, {} and more fails",
                                      format_size(passes_to), format_size(fails_from)));
  return passes_to;
}

void advise_on_mtu(std::uint64_t passes_to, Finding& finding) {
  constexpr std::uint64_t largest_mtu = 4_KiB;
  advise(finding, passes_to <= largest_mtu
                      ? "check the path MTU on both ports and every switch between them"
                      : "check the path MTU and the limits on message size");
}

// `passing` holds only what is as large as something that fails, as below.
void note_operation(const Samples& failing, const Samples& passing, Finding& finding) {
  const std::string_view op = failing.front().op;
  const auto has_op = [&](const Sample& sample) { return sample.op == op; };
  if (op.empty() || op == "mixed" || !std::ranges::all_of(failing, has_op)) return;
  if (std::ranges::any_of(passing, has_op)) return;
  std::set<std::string_view> others;
  for (const Sample& sample : passing) {
    if (!sample.op.empty() && sample.op != "mixed") others.insert(sample.op);
  }
  if (others.empty()) return;
  finding.observe("operation", fmt::format("depends on the operation: {} is affected, not {}", op,
                                           join(others, " or ")));
}

void note_data_direction(const Accusation& accused, Samples failing, Samples passing,
                         Finding& finding) {
  if (accused.component.part > Part::device || accused.way != Way::both) return;
  const DeviceIndex device = accused.component.first;
  for (Samples* samples : {&failing, &passing}) {
    std::erase_if(*samples, [](const Sample& sample) { return !sample.one_way(); });
  }
  for (const End end : both_ends) {
    const auto goes_that_way = [&](const Sample& sample) { return sample.flow()[end] == device; };
    const auto is_get = [](const Sample& sample) { return sample.op == "get"; };
    const bool both_operations =
        std::ranges::any_of(failing, is_get) && !std::ranges::all_of(failing, is_get);
    if (!both_operations || !std::ranges::all_of(failing, goes_that_way)) continue;
    if (std::ranges::all_of(passing, goes_that_way)) continue;
    const bool into = end == End::target;
    finding.observe(
        "direction",
        fmt::format(
            "depends on which way the data moves, not on who posts the request: data {} {} ({})",
            into ? "into" : "out of", accused.outcomes.table().device(device),
            into ? "PUTs to it, GETs by it" : "PUTs by it, GETs from it"));
  }
}

// For a program's tests, which have no size or operation.
void note_cases(const Accusation& accused, Finding& finding) {
  const auto has_all = [](const auto& spell) { return spell->workouts.empty(); };
  if (accused.component.is_everywhere() || std::ranges::any_of(accused.spells, has_all) ||
      accused.bad.front()->whole == nullptr)
    return;
  std::set<CaseIndex> others;
  for (const Result* result : accused.through) {
    if (!result->bad && !accused.has_case(*result) && accused.lasts_at(result->tick) &&
        overlap(accused.way, *accused.component.way_of(result->link)))
      others.insert(result->workload);
  }
  const auto name = [&](CaseIndex one) { return accused.outcomes.table().cases()[one]; };
  if (!others.empty()) {
    finding.observe("tests", fmt::format("only {} failed; {} passed there",
                                         short_list(texts_of(accused.cases, name)),
                                         count_of(others.size(), "other test")));
  }
}

void note_lines(const AttemptTable& table, const Groups& sides, Finding& finding) {
  const auto subnets = value_of_each_side(table, sides, subnet_of);
  const auto rails = value_of_each_side(table, sides, rail_of);
  const auto hosts = value_of_each_side(table, sides, host_name_of);
  const auto switches = value_of_each_side(table, sides, switch_of);
  if (!switches.empty()) {
    finding.observe("switches", "the groups match the switches: " + short_list(switches));
  }
  if (!subnets.empty()) {
    finding.observe("subnets", "the groups match the subnets: " + short_list(subnets));
  }
  if (!hosts.empty()) {
    finding.observe("hosts", "the groups match the hosts: " + short_list(hosts));
  } else if (!rails.empty()) {
    const bool given = !topology_of(table).empty();
    finding.observe(
        "rails", (given ? "the groups match the rails: " : "the groups match the device names: ") +
                     short_list(rails));
  }
  if (!switches.empty() && rails.empty()) {
    advise(finding, "check these switches' uplinks, and the spines");
  } else if (hosts.empty() || !subnets.empty()) {
    advise(finding,
           "if these are rails that are isolated by design, use --groups or --pairs rail to test "
           "only inside them");
  }
}

void note_lanes(const Results& bad, Finding& finding) {
  for (const Result* result : bad) {
    const Attempt& attempt = *result->row->attempt;
    const auto stuck = std::ranges::count_if(
        attempt.extras->queues.get(),
        [](const QueueResult& queue) { return queue.completed < queue.posted; });
    if (!is_pair_failure(attempt) || stuck == 0 ||
        2 * stuck > std::ssize(attempt.extras->queues.get()))
      continue;
    finding.observe(
        "lanes", fmt::format("{} of {} queue pairs of {} did not finish, and the others did", stuck,
                             attempt.extras->queues.size(), attempt.case_name));
    advise(finding, "check each lane of a bond or a multipath route");
    return;
  }
}

void note_neighbours(const Results& bad, Finding& finding) {
  std::set<Interned> reasons;
  for (const Result* result : bad) reasons.insert(result->row->attempt->reason);
  std::vector<std::string> entries;
  for (const Interned reason : reasons) {
    for (const std::string& entry : wrong_neighbours_in(reason)) add_once(entries, entry);
  }
  if (entries.empty()) return;
  finding.observe("neighbour", short_list(entries, 4, "; "));
  advise(finding,
         "delete that neighbour entry with 'ip neigh del', and look for a second port that has the "
         "same address or answers ARP for it");
}

// The passes that came while the fault lasted. None if what fails also passes: which cases a fault
// that wavers has spared is luck, unless it has struck often.
Samples passes_that_tell(const Accusation& accused) {
  constexpr std::size_t often = 10;
  std::set<std::pair<Link, CaseIndex>> failing;
  for (const Result* bad : accused.bad) failing.emplace(bad->link, bad->workload);
  const bool shown = accused.bad.size() >= often &&
                     std::ranges::none_of(
                         accused.spells, [](const auto& spell) { return spell->workouts.empty(); });
  Samples passing;
  for (const Result* result : accused.through) {
    const Way way = *accused.component.way_of(result->link);
    if (result->bad || is_loopback(result->link.pair) || !accused.lasts_at(result->tick) ||
        !overlap(accused.way, way))
      continue;
    if (!failing.contains({result->link, result->workload})) {
      passing.push_back(sample_of(result));
    } else if (!shown) {
      return {};
    }
  }
  return passing;
}

}  // namespace

std::vector<std::string> value_of_each_side(const AttemptTable& table, const Groups& sides,
                                            Label label_of) {
  std::vector<std::string> values;
  for (const std::vector<DeviceIndex>& side : members_of(sides)) {
    const std::string value = label_of(table, side.front());
    const auto differs = [&](DeviceIndex device) { return label_of(table, device) != value; };
    if (value.empty() || contains(values, value) || std::ranges::any_of(side, differs)) return {};
    values.push_back(value);
  }
  return values;
}

void add_patterns(const Accusation& accused, Finding& finding) {
  const Samples failing = transformed(accused.bad, sample_of);
  Samples passing = passes_that_tell(accused);
  // Where the roles differ, large transfers pass in one of them and would hide the size.
  Samples alike = passing;
  const auto same_kind = [](const Sample& sample) { return std::pair{sample.link, sample.op}; };
  std::set<std::pair<Link, std::string_view>> failing_kinds;
  for (const Sample& sample : failing) failing_kinds.insert(same_kind(sample));
  std::erase_if(alike,
                [&](const Sample& sample) { return !failing_kinds.contains(same_kind(sample)); });
  const Row& smallest = *std::ranges::min(accused.bad, {}, [](const Result* one) {
                           return sample_of(one).bytes;
                         })->row;
  const std::uint64_t fails_from =
      smallest.attempt->request_bytes.value_or(smallest.attempt->bytes);
  const std::uint64_t passes_to = note_size(fails_from, alike, finding);
  const bool on_a_network = !is_of_cards(accused);
  if (passes_to > 0 && on_a_network) advise_on_mtu(passes_to, finding);
  std::erase_if(passing, [&](const Sample& sample) { return sample.bytes < fails_from; });
  note_operation(failing, passing, finding);
  note_data_direction(accused, failing, passing, finding);
  if (accused.component.part == Part::cut && on_a_network)
    note_lines(accused.outcomes.table(), accused.sides(), finding);
  note_cases(accused, finding);
  if (on_a_network) note_lanes(accused.bad, finding);
  note_neighbours(accused.bad, finding);
  if (passes_to > 0)
    offer_size_sweep(accused.outcomes.table(), smallest, passes_to, fails_from, finding);
}

}  // namespace pairqual::diagnosis
