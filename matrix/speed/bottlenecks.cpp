// Gathers the flows that suffer under load by their cause.
#include <algorithm>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/causes/causes.hpp"
#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {
namespace {

// Many senders to one say little about any one sender, so such a flow is its target's alone.
Pair ends_of(const Flow& flow) {
  return {flow.senders.size() > 1 ? flow.target : flow.senders.front(), flow.target};
}

// A device, a host or a switch. Wider causes are at the switches of their flows, if those are
// known.
Bottleneck locate(const AttemptTable& table, const Component& component,
                  std::vector<const Flow*> flows) {
  Bottleneck bottleneck{.kind = SiteKind::leaf_switch, .flows = std::move(flows)};
  if (component.part == Part::device) bottleneck.kind = SiteKind::device;
  if (component.part == Part::host) bottleneck.kind = SiteKind::host;
  const std::vector<DeviceIndex> members = component.members();
  for (const Flow* flow : bottleneck.flows) {
    for (const End end : both_ends) {
      const DeviceIndex device = ends_of(*flow)[end];
      if (members.empty() || contains(members, device)) bottleneck.devices.push_back(device);
    }
  }
  sort_unique(bottleneck.devices);
  for (const DeviceIndex device : bottleneck.devices) {
    const std::array sites{table.device(device), host_name_of(table, device),
                           switch_of(table, device)};
    const std::string& site = sites.at(static_cast<std::size_t>(bottleneck.kind));
    if (!site.empty()) add_once(bottleneck.sites, site);
  }
  std::ranges::sort(bottleneck.sites, natural_less);
  return bottleneck;
}

}  // namespace

std::vector<Bottleneck> find_bottlenecks(const AttemptTable& table,
                                         std::span<const Flow* const> suffering,
                                         std::span<const Flow* const> fine) {
  if (suffering.empty()) return {};
  std::vector<Result> results;
  for (const bool bad : {true, false}) {
    for (const Flow* flow : bad ? suffering : fine) {
      results.push_back({.row = flow->witness,
                         .link = {ends_of(*flow)},
                         .workload = flow->workload,
                         .bad = bad,
                         .has_cause = bad});
    }
  }
  const Outcomes outcomes{table, {std::move(results)}};
  const Diagnosis diagnosis{outcomes};
  std::vector<Bottleneck> found;
  std::vector<const Flow*> open{suffering.begin(), suffering.end()};  // null once it is placed
  for (const Cause& cause : diagnosis.causes) {
    const Component& component = diagnosis.components[cause.component];
    std::vector<const Flow*> flows;
    for (const Result* bad : component.part == Part::pair ? Results{} : cause.bad) {
      if (const Flow* flow = std::exchange(open[outcomes.number_of(bad)], nullptr))
        flows.push_back(flow);
    }
    if (flows.empty()) continue;
    found.push_back(locate(table, component, std::move(flows)));
    found.back().fine_there = std::ranges::count_if(
        fine, [&](const Flow* flow) { return component.way_of({ends_of(*flow)}).has_value(); });
  }
  std::erase(open, nullptr);
  // The hosts behind one unknown switch would each look like a bottleneck.
  if (topology_of(table).empty() && found.size() + open.size() > 1) {
    found.clear();
    open = {suffering.begin(), suffering.end()};
  }
  if (!open.empty()) found.emplace_back(locate(table, {}, std::move(open))).sites.clear();
  return found;
}

}  // namespace pairqual::diagnosis
