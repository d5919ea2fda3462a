// Puts a bottleneck into words.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/card_advice.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/outcomes/device_labels.hpp"

namespace pairqual::diagnosis {
namespace {

std::string place_of(const AttemptTable& table, const Bottleneck& bottleneck) {
  const std::vector<std::string>& sites = bottleneck.sites;
  if (sites.empty()) return "among " + short_list(device_names(table, bottleneck.devices));
  constexpr std::array<std::array<std::string_view, 2>, 3> nouns{
      {{"the port of", "the ports of"}, {"host", "hosts"}, {"switch", "switches"}}};
  return fmt::format("at {} {}",
                     nouns.at(static_cast<std::size_t>(bottleneck.kind)).at(sites.size() > 1),
                     short_list(sites));
}

std::string flow_name(const AttemptTable& table, const Flow& flow) {
  if (flow.senders.size() == 1) return link_name(table, {{flow.senders.front(), flow.target}});
  return fmt::format("{} senders -> {}", flow.senders.size(), table.device(flow.target));
}

// "3 pairs and 1 many-to-one group".
std::string count_flows(const std::vector<const Flow*>& flows) {
  const auto pairs = static_cast<std::size_t>(
      std::ranges::count_if(flows, [](const Flow* flow) { return flow->senders.size() == 1; }));
  std::vector<std::string> parts;
  if (pairs > 0) parts.push_back(count_of(pairs, "pair"));
  if (pairs < flows.size()) parts.push_back(count_of(flows.size() - pairs, "many-to-one group"));
  return join(parts, " and ");
}

std::string next_step_at(const AttemptTable& table, const Bottleneck& bottleneck) {
  if (is_of_cards(table, *bottleneck.flows.front()->witness))
    return "check which links these pairs share, in the host's map of its cards";
  const std::string flow_control =
      "flow control (PFC and ECN, or credits) and the ports' discard and pause counters";
  if (std::ranges::all_of(bottleneck.flows,
                          [](const Flow* one) { return one->senders.size() > 1; }))
    return "check " + flow_control;
  if (bottleneck.sites.empty()) {
    const bool unmapped = switch_of(table, bottleneck.devices.front()).empty();
    return "check the links that these pairs share, the routing, and " + flow_control +
           (unmapped ? "; add --topology to see the switches' names" : "");
  }
  if (bottleneck.kind == SiteKind::leaf_switch)
    return "check that every uplink is up and at its full rate, then check the routing, and " +
           flow_control;
  return "check what the cards of the host share (PCIe switches, memory channels), and " +
         flow_control;
}

void count_attempts(const AttemptTable& table, const Bottleneck& bottleneck, Finding& finding) {
  std::vector<const Row*> rows;
  for (const Flow* flow : bottleneck.flows)
    rows.insert(rows.end(), flow->rows.begin(), flow->rows.end());
  std::vector<const Row*> failures;
  for (const Row* row : rows) {
    if (row->attempt->outcome == Outcome::pass) ++finding.passed;
    if (row->attempt->outcome == Outcome::fail) failures.push_back(row);
  }
  finding.failed = failures.size();
  finding.cases = case_names(rows);
  if (!failures.empty()) cite_first_fault(table, *std::ranges::min(failures, precedes), finding);
  finding.reproduce = load_command(table.runs()[rows.front()->run].record, finding.cases);
}

void add_load_figures(const AttemptTable& table, const Bottleneck& bottleneck, Finding& finding) {
  std::vector<const Flow*> checked = bottleneck.flows;
  std::erase_if(checked, [](const Flow* flow) { return !flow->unloaded.passes; });
  if (checked.empty()) return;
  const Flow& worst = *std::ranges::min(checked, {}, [](const Flow* flow) {
    return flow->failed() ? 0 : *flow->gbps / flow->unloaded.gbps.value_or(*flow->gbps);
  });
  finding.observe("worst", flow_name(table, worst) + ": " + flow_figures(worst));
  std::string controls = fmt::format("{} of these ran alone and did better", checked.size());
  if (bottleneck.fine_there > 0) {
    controls +=
        fmt::format("; {} more in the same place stayed fast under load", bottleneck.fine_there);
  }
  finding.observe("controls", controls);
}

bool has_wrong_data(const Flow* flow) {
  return flow->witness->attempt->fault == FaultKind::data_mismatch;
}

// Congestion delays and drops packets, and changes no byte. Rare damage will pass a short retest.
void tell_of_wrong_data(const AttemptTable& table, std::vector<const Flow*> flows,
                        Finding& finding) {
  std::erase_if(flows, std::not_fn(has_wrong_data));
  std::vector<DeviceIndex> ends;
  for (const Flow* flow : flows)
    add_to_sorted(ends, {flow->witness->pair.initiator, flow->witness->pair.target});
  finding.kind = FindingKind::ambiguous;
  finding.devices = device_names(table, ends);
  finding.summary = fmt::format("ambiguous: wrong data under load on {}, such as {}",
                                count_flows(flows), flow_name(table, *flows.front()));
  finding.next_step =
      "congestion does not change data. Run stream.verified with a long --bw-time on these pairs, "
      "and on their devices with other peers";
  finding.not_ruled_out = {"the memory or the PCIe links of their hosts"};
  finding.candidates = {{FindingKind::device, finding.devices, "one of their devices"},
                        {FindingKind::path, finding.devices, "a switch between them"}};
}

}  // namespace

std::string flow_figures(const Flow& flow) {
  const char* const no_figure = flow.unloaded.passes ? "passed alone" : "not run alone";
  return fmt::format(
      "{} under load, {}", flow.failed() ? "failed" : fmt::format("{:.3g} Gb/s", *flow.gbps),
      flow.unloaded.gbps ? fmt::format("{:.3g} Gb/s alone", *flow.unloaded.gbps) : no_figure);
}

Finding environment_finding(const AttemptTable& table, const std::vector<const Flow*>& flows,
                            const std::string& problem, const std::string& remedy) {
  Bottleneck held_back{.flows = flows};
  for (const Flow* flow : flows) add_to_sorted(held_back.devices, flow->senders);
  const bool failed = std::ranges::any_of(flows, &Flow::failed);
  Finding finding{.kind = FindingKind::environment,
                  .severity = failed ? Severity::fail : Severity::error,
                  .devices = device_names(table, held_back.devices),
                  .summary = fmt::format("environment: {} ({} {} under load)", problem,
                                         count_flows(flows), failed ? "slow or failing" : "slow"),
                  .next_step = remedy,
                  .not_ruled_out = {"a bottleneck in the fabric as well"}};
  count_attempts(table, held_back, finding);
  add_load_figures(table, held_back, finding);
  return finding;
}

Finding finding_of(const AttemptTable& table, const Bottleneck& bottleneck) {
  const std::vector<const Flow*>& flows = bottleneck.flows;
  const auto failures = static_cast<std::size_t>(std::ranges::count_if(flows, &Flow::failed));
  const std::string_view problem = failures == 0              ? "slow"
                                   : failures == flows.size() ? "failing"
                                                              : "slow or failing";
  const std::string place = place_of(table, bottleneck);
  Finding finding{.kind = FindingKind::congestion,
                  .severity = failures > 0 ? Severity::fail : Severity::degraded,
                  .devices = device_names(table, bottleneck.devices),
                  .summary = fmt::format("congestion {}: {} {} only under load", place,
                                         count_flows(flows), problem),
                  .next_step = next_step_at(table, bottleneck),
                  .not_ruled_out = {failures > 0 ? "a fault that comes and goes"
                                                 : "oversubscription that is part of the design",
                                    "other traffic on the fabric"}};
  count_attempts(table, bottleneck, finding);
  add_load_figures(table, bottleneck, finding);
  if (std::ranges::any_of(flows, has_wrong_data)) {
    tell_of_wrong_data(table, flows, finding);
  } else if (std::ranges::none_of(flows, [](const Flow* flow) { return flow->unloaded.passes; })) {
    finding.kind = FindingKind::ambiguous;
    finding.summary = fmt::format("ambiguous: {} {} under load {}, and not run alone",
                                  count_flows(flows), problem, place);
    finding.next_step =
        "test each one alone. A run does this by itself, unless it ends early or has --retests 0";
    finding.candidates = {
        {FindingKind::congestion, finding.devices, "congestion " + place},
        {FindingKind::path, finding.devices, "paths that also fail with no load"}};
  }
  return finding;
}

}  // namespace pairqual::diagnosis
