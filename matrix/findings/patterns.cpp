// What the failures of one cause have in common: size, operation, the data's direction, subnets.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "matrix/causes/switch_scopes.hpp"
#include "matrix/findings/steps.hpp"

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

Sample sample_of(const Entry& entry) {
  // A skipped attempt may say less about its case.
  const auto ran = std::ranges::find_if(entry.cell->rows,
                                        [](const Row& row) { return row.attempt->has_result(); });
  const Attempt& attempt = *ran->attempt;
  return {entry.link, attempt.op, attempt.request_bytes.value_or(attempt.bytes)};
}

void advise(Finding& finding, std::string_view advice) {
  finding.next_step = fmt::format("{}; {}", advice, finding.next_step);
}

// Returns the smallest size that fails.
std::uint64_t note_size(const Samples& failing, const Samples& passing, Finding& finding) {
  const std::uint64_t fails_from = std::ranges::min(failing, {}, &Sample::bytes).bytes;
  std::uint64_t passes_to = 0;
  for (const Sample& sample : passing) passes_to = std::max(passes_to, sample.bytes);
  if (passes_to == 0 || passes_to >= fails_from || finding.severity != Severity::fail) {
    return fails_from;
  }
  finding.observe("size", fmt::format("depends on size: up to {} passes, {} and more fails",
                                      format_size(passes_to), format_size(fails_from)));
  constexpr std::uint64_t largest_mtu = 4_KiB;
  advise(finding, passes_to <= largest_mtu
                      ? "check the path MTU on both ports and every switch between them"
                      : "check the path MTU and the limits on message size");
  return fails_from;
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

void note_data_direction(const OutcomeMatrix& matrix, const Scope& scope, Samples failing,
                         Samples passing, Finding& finding) {
  if (scope.kind != FindingKind::device && scope.kind != FindingKind::pair) return;
  for (Samples* samples : {&failing, &passing}) {
    std::erase_if(*samples, [](const Sample& sample) { return !sample.one_way(); });
  }
  for (const End end : both_ends) {
    const auto goes_that_way = [&](const Sample& sample) {
      return sample.flow()[end] == scope.device();
    };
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
            into ? "into" : "out of", matrix.table().device(scope.device()),
            into ? "PUTs to it, GETs by it" : "PUTs by it, GETs from it"));
  }
}

// Whether each side has one value of its own for a property of devices.
std::vector<std::string> value_of_each_side(const AttemptTable& table, const Sides& sides,
                                            Label property) {
  std::map<std::uint32_t, std::string> values;
  for (DeviceIndex device = 0; device < sides.size(); ++device) {
    if (sides[device] == no_side) continue;
    const std::string value = property(table, device);
    if (value.empty() || values.try_emplace(sides[device], value).first->second != value) return {};
  }
  const auto list = texts_of(values, [](const auto& side) { return side.second; });
  return std::set(list.begin(), list.end()).size() == list.size() ? list
                                                                  : std::vector<std::string>{};
}

std::string host_name_of(const AttemptTable& table, DeviceIndex device) {
  return table.hosts()[table.host_of(device)];
}

void note_lines(const AttemptTable& table, const Sides& sides, Finding& finding) {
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

void note_lanes(const OutcomeMatrix& matrix, const Cause& cause, Finding& finding) {
  for (const EntryIndex index : cause.explained) {
    for (const Row& row : matrix[index].cell->rows) {
      const std::vector<QueueResult>& queues = row.attempt->queues;
      const auto stuck = std::ranges::count_if(
          queues, [](const QueueResult& queue) { return queue.completed < queue.posted; });
      if (!is_pair_failure(*row.attempt) || stuck == 0 || 2 * stuck > std::ssize(queues)) continue;
      finding.observe("lanes",
                      fmt::format("{} of {} queue pairs of {} did not finish, and the others did",
                                  stuck, queues.size(), row.attempt->case_name));
      advise(finding, "check each lane of a bond or a multipath route");
      return;
    }
  }
}

}  // namespace

void add_patterns(const OutcomeMatrix& matrix, const Cause& cause, Finding& finding) {
  Samples failing;
  for (const EntryIndex index : cause.explained) failing.push_back(sample_of(matrix[index]));
  Samples passing;
  for (const EntryIndex index : matrix.entries_in(cause.scope)) {
    const Entry& entry = matrix[index];
    if (!entry.failing() && !is_loopback(entry.link.pair)) passing.push_back(sample_of(entry));
  }
  // Where the roles differ, large transfers pass in one of them and would hide the size.
  Samples alike = passing;
  const auto same_kind = [](const Sample& sample) { return std::pair{sample.link, sample.op}; };
  std::set<std::pair<Link, std::string_view>> failing_kinds;
  for (const Sample& sample : failing) failing_kinds.insert(same_kind(sample));
  std::erase_if(alike,
                [&](const Sample& sample) { return !failing_kinds.contains(same_kind(sample)); });
  const std::uint64_t fails_from = note_size(failing, alike, finding);
  std::erase_if(passing, [&](const Sample& sample) { return sample.bytes < fails_from; });
  note_operation(failing, passing, finding);
  note_data_direction(matrix, cause.scope, failing, passing, finding);
  if (cause.scope.sides) note_lines(matrix.table(), *cause.scope.sides, finding);
  note_lanes(matrix, cause, finding);
}

}  // namespace pairqual::diagnosis
