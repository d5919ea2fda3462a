// A slowdown in words.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/device_health.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/history/speed_review.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/topology/cards.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_other_cases = 4;

std::string three_digits(double value) {
  return value < 1000 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
}

Link slow_link(const MeasuredSlowdown& slow, trends::TrackIndex track) {
  Link link = slow.measure->last_row(track).link();
  link.undirected = link.undirected || slow.record.scope == SlowScope::pair;
  return link;
}

// The one host that is an end of every pair, as with --host. Empty if there is none.
std::string hub_of(const AttemptTable& table, const MeasuredSlowdown& slow) {
  const auto pair_of = [&](const trends::Shift& shift) {
    return slow.measure->speeds.tracks[shift.track].pair;
  };
  std::vector<std::string> hubs;
  for (const End end : both_ends) {
    const auto host = table.host_of(pair_of(slow.group.shifts.front())[end]);
    const auto is_on_it = [&](const trends::Shift& shift) {
      const Pair pair = pair_of(shift);
      return table.host_of(pair.initiator) == host || table.host_of(pair.target) == host;
    };
    if (std::ranges::all_of(slow.group.shifts, is_on_it)) add_once(hubs, table.hosts()[host]);
  }
  const auto leaves = [&](const trends::Shift& one) { return !table.within_host(pair_of(one)); };
  return hubs.size() == 1 && std::ranges::any_of(slow.group.shifts, leaves) ? hubs.front() : "";
}

std::string place_of(const AttemptTable& table, const MeasuredSlowdown& slow) {
  const trends::SlowGroup& own = slow.group;
  const std::vector<std::string> devices = device_names(table, own.devices);
  const DeviceIndex first = devices.empty() ? 0 : own.devices.front();
  const std::size_t pairs = slow.measure->speeds.tracks.size();
  switch (slow.record.scope) {
    case SlowScope::path:
    case SlowScope::pair: {
      const Link link = slow_link(slow, own.group.tracks.front());
      return (link.undirected ? "pair " : "path ") + link_name(table, link);
    }
    case SlowScope::device: return "device " + devices.front();
    case SlowScope::host: return "host " + table.hosts()[table.host_of(first)];
    case SlowScope::model:
      return fmt::format("model {} ({})", model_of(*table.inventory(first)),
                         count_of(devices.size(), "device"));
    case SlowScope::leaf_switch: return "switch " + table.placements()[first].leaf_switch;
    case SlowScope::rail: return "rail " + rail_of(table.placements()[first]);
    case SlowScope::devices: return "devices " + list_in_words(devices, 3);
    case SlowScope::pairs: return fmt::format("{} of {} pairs", own.group.tracks.size(), pairs);
    case SlowScope::all: break;
  }
  if (const std::string hub = hub_of(table, slow); !hub.empty())
    return "all pairs with host " + hub;
  return 10 * own.shifts.size() > 9 * pairs
             ? "all devices"
             : fmt::format("all {} that can be compared", count_of(own.shifts.size(), "pair"));
}

std::string next_step_for(const AttemptTable& table, const MeasuredSlowdown& slow) {
  if (!slow.record.follows.empty())
    return "undo that change on one host, and measure again; if the speed comes back, report it";
  const DeviceInventory* const device =
      slow.group.devices.empty() ? nullptr : table.inventory(slow.group.devices.front());
  if (device != nullptr && is_card(*device))
    return "check the cards' links, clocks and cooling, and what else runs on them";
  switch (slow.record.scope) {
    case SlowScope::path:
    case SlowScope::pair:
    case SlowScope::pairs: return "check the links and the routes between the two ends";
    case SlowScope::device:
    case SlowScope::devices:
      return "check the cable, the PCIe link, the cooling and the switch port";
    case SlowScope::host: return "check what else runs there, and its power and BIOS settings";
    case SlowScope::model: return "look for a change of this model's settings, firmware or driver";
    case SlowScope::leaf_switch:
    case SlowScope::rail: return "check its uplinks, and what else uses them";
    case SlowScope::all: break;
  }
  return "look for a change of the switches, the hosts' settings or the load at that time";
}

void tell_what_changed(const MeasuredSlowdown& slow, Finding& finding) {
  constexpr std::size_t most_told = 4;
  std::vector<std::string> followed;
  std::vector<std::string> besides;
  for (const TrendMark& mark : slow.marks) {
    const bool covers_the_start =
        mark.time <= slow.record.since && slow.record.since <= mark.until.value_or(mark.time);
    if (contains(slow.record.follows, mark.label) && covers_the_start) {
      followed.push_back(mark.text + (mark.until ? ", the last of them on " : "") +
                         (mark.until ? to_the_minute(*mark.until) : ""));
    } else if (mark.kind == MarkKind::boot && covers_the_start && !slow.record.gradual) {
      besides.push_back(mark.text);
    }
  }
  if (!followed.empty()) finding.observe("changed", short_list(followed, most_told, "; "));
  if (!slow.unproven.empty()) {
    besides.push_back(list_in_words(slow.unproven, most_told) +
                      ", with which other pairs have kept their speed");
  }
  if (!besides.empty()) finding.observe("at that time", join(besides, "; "));
}

void tell_the_pairs(const AttemptTable& table, const MeasuredSlowdown& slow, Finding& finding) {
  const trends::SlowGroup& own = slow.group;
  const Measure& measure = *slow.measure;
  const std::size_t all = measure.speeds.tracks.size();
  finding.observe("measured", fmt::format("the median of {} of {}; {} before, and {} since",
                                          own.shifts.size(), count_of(all, "pair"),
                                          count_of(slow.first_run - own.step.drop.from, "run"),
                                          measure.times.size() - slow.first_run));
  if (slow.record.scope == SlowScope::pairs) {
    const auto name_of_pair = [&](const trends::Shift& shift) {
      return link_name(table, slow_link(slow, shift.track));
    };
    finding.observe("pairs", short_list(texts_of(own.shifts, name_of_pair)));
  }
  if (slow.record.scope <= SlowScope::pair && own.shifts.size() == all)
    finding.not_ruled_out.emplace_back("either device, or all: no other pair was measured");
  if (slow.record.scope == SlowScope::all && !hub_of(table, slow).empty())
    finding.not_ruled_out.emplace_back("that host alone: no pair without it could be compared");
  const trends::TrackIndex worst = std::ranges::max(own.shifts, {}, &trends::Shift::depth).track;
  const Row& row = measure.last_row(worst);
  finding.reproduce = run_command(table, row, row.pair);
}

bool is_of_a_pair(const Finding& finding) {
  return finding.kind == FindingKind::path || finding.kind == FindingKind::pair ||
         finding.scope == SlowScope::path || finding.scope == SlowScope::pair;
}

bool names_the_same(const Finding& slowdown, const Finding& other) {
  return !slowdown.devices.empty() && other.kind != FindingKind::ambiguous &&
         is_of_a_pair(slowdown) == is_of_a_pair(other) &&
         std::ranges::is_permutation(slowdown.devices, other.devices);
}

// Whether a degraded finding tells of the slowdown's figures, or of some of them.
bool is_part_of(const Finding& slowdown, const Finding& degraded) {
  constexpr std::array causes_of_their_own{FindingKind::slowdown, FindingKind::congestion,
                                           FindingKind::setting, FindingKind::environment};
  if (contains(causes_of_their_own, degraded.kind)) return false;
  if (names_the_same(slowdown, degraded)) return true;
  if (std::ranges::find_first_of(degraded.cases, slowdown.cases) == degraded.cases.end())
    return false;
  if (slowdown.scope == SlowScope::all || slowdown.scope == SlowScope::pairs)
    return degraded.devices.empty() || degraded.kind == FindingKind::ambiguous;
  const auto is_slow = [&](const std::string& device) {
    return contains(slowdown.devices, device);
  };
  if (degraded.kind == FindingKind::ambiguous ||
      (is_of_a_pair(degraded) && !is_of_a_pair(slowdown)))
    return std::ranges::any_of(degraded.devices, is_slow);
  return !is_of_a_pair(slowdown) && std::ranges::all_of(degraded.devices, is_slow);
}

bool is_to_drain(const Finding& finding) {
  return is_named(devices_of(finding).standing);
}

// A slowdown that has nothing drained must not hide the few of its devices that have a fault of
// their own. If most of them have one, that is the slowdown itself.
bool leaves_devices_apart(const Finding& slowdown, const std::vector<Finding>& findings) {
  if (is_to_drain(slowdown)) return false;
  std::set<std::string> named;
  for (const Finding& other : findings) {
    if (other.severity == Severity::degraded && is_to_drain(other) && is_part_of(slowdown, other))
      named.insert(other.devices.begin(), other.devices.end());
  }
  return 2 * named.size() <= slowdown.devices.size();
}

}  // namespace

std::string change_in_words(const Measure& measure, double before, double depth) {
  const double was = measure.figure_of(before);
  const double is = measure.figure_of(before - depth);
  const bool bandwidth = measure.figure == TrendFigure::gbps;
  return fmt::format("{} {} from {} to {} {} ({:+.0f}%)", measure.title,
                     bandwidth ? "fell" : "rose", three_digits(was), three_digits(is),
                     bandwidth ? "Gb/s" : "us", 100 * std::expm1(bandwidth ? -depth : depth));
}

void put_into_words(const AttemptTable& table, MeasuredSlowdown& slow) {
  Slowdown& record = slow.record;
  slow.subject = place_of(table, slow);
  if (const std::optional<End> role = slow.group.group.role)
    slow.subject += fmt::format(" as {}", name_of(*role));
  record.summary = fmt::format(
      "{}: {}slower since {}; {}", slow.subject, record.gradual ? "gradually " : "",
      record.follows.empty() ? to_the_minute(record.since) : list_in_words(record.follows, 3),
      slow.figures);
}

Finding slowdown_finding(const AttemptTable& table,
                         const std::vector<const MeasuredSlowdown*>& cause) {
  const MeasuredSlowdown& slow = *cause.front();
  Finding finding{.kind = FindingKind::slowdown,
                  .severity = Severity::degraded,
                  .devices = device_names(table, slow.group.devices),
                  .summary = slow.record.summary,
                  .next_step = next_step_for(table, slow),
                  .began = slow.record.since,
                  .scope = slow.record.scope};
  if (is_of_a_pair(finding)) {
    const Pair pair = slow_link(slow, slow.group.group.tracks.front()).pair;
    finding.devices = device_names(table, {pair.initiator, pair.target});
  }
  tell_what_changed(slow, finding);
  tell_the_pairs(table, slow, finding);
  for (std::size_t index = 0; index < cause.size(); ++index) {
    const MeasuredSlowdown& one = *cause[index];
    add_once(finding.cases, table.cases()[one.measure->workload]);
    if (index == 0 || index > max_other_cases) continue;
    finding.observe("also", (one.subject == slow.subject ? "" : one.subject + ": ") + one.figures);
  }
  if (cause.size() > max_other_cases + 1)
    finding.observe("also", count_of(cause.size() - max_other_cases - 1, "more figure"));
  return finding;
}

void add_slowdown_finding(Finding slowdown, std::vector<Finding>& findings) {
  const auto stands_as = [&](const Finding& other, Severity severity) {
    return other.severity == severity && other.excuse.empty() && slowdown.excuse.empty();
  };
  for (Finding& failure : findings) {
    if (!stands_as(failure, Severity::fail) || !names_the_same(slowdown, failure)) continue;
    failure.observe("also", slowdown.summary);
    return;
  }
  const bool apart = leaves_devices_apart(slowdown, findings);
  std::vector<std::string> also;
  std::erase_if(findings, [&](const Finding& other) {
    if (!stands_as(other, Severity::degraded) || !is_part_of(slowdown, other)) return false;
    if (apart && is_to_drain(other)) return false;
    if (!names_the_same(slowdown, other)) {
      if (other.kind != FindingKind::ambiguous) also.push_back(other.summary);
      return true;
    }
    // It may know why: a narrow PCIe link, or a port that has trained low.
    slowdown.observe("also", other.summary);
    for (const Observation& line : other.observations) {
      if (line.label == "also" || line.label == "PCIe") slowdown.observations.push_back(line);
    }
    for (const std::string& name : other.cases) add_once(slowdown.cases, name);
    return true;
  });
  if (!also.empty()) slowdown.observe("also", short_list(also, 2, "; "));
  findings.push_back(std::move(slowdown));
}

}  // namespace pairqual::diagnosis
