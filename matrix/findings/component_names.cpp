#include "matrix/findings/component_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {

Groups only_group(const Component& component) {
  Groups groups(component.groups->size(), no_group);
  for (const DeviceIndex device : component.members()) groups[device] = component.first;
  return groups;
}

std::vector<std::string> case_names(const AttemptTable& table, const Results& results) {
  std::vector<CaseIndex> cases = transformed(rows_of(results), &Row::workload);
  sort_unique(cases);
  return texts_of(cases, [&](CaseIndex one) { return table.cases()[one]; });
}

std::string component_name(const AttemptTable& table, const Component& component,
                           const Results& bad) {
  const Way way = way_of_all(component, bad);
  std::string kind{name_of(kind_of(component.part, way))};
  const std::string devices = count_of(component.members().size(), "device");
  const auto leaf = [&](DeviceIndex device) { return switch_of(table, device); };
  const Pair pair{component.first, component.second};
  switch (component.part) {
    case Part::pair:
      return kind + " " +
             link_name(table, {way == Way::in ? reversed(pair) : pair, way == Way::both});
    case Part::device: return kind + " " + table.device(component.first);
    case Part::host: return kind + " " + host_name_of(table, component.first);
    case Part::leaf: return fmt::format("{} {} ({})", kind, leaf(component.first), devices);
    case Part::uplinks:
      return fmt::format("{} {} (the uplinks of {})", kind, leaf(component.first), devices);
    case Part::route:
      return fmt::format("{} {} and {} (the route between them)", kind, leaf(component.first),
                         leaf(component.second));
    case Part::island: {
      const auto rail = value_of_each_side(table, only_group(component), rail_of);
      return fmt::format("{} of {}{}", kind, devices,
                         rail.empty() ? "" : " (rail " + rail[0] + ")");
    }
    case Part::cut: {
      const auto switches = value_of_each_side(table, *component.groups, switch_of);
      return fmt::format("{} into {}{}", kind,
                         count_of(members_of(*component.groups).size(), "group"),
                         switches.empty() ? "" : " (" + short_list(switches) + ")");
    }
    case Part::workload: return kind + " " + short_list(case_names(table, bad));
    default: return kind;
  }
}

Candidate candidate_of(const AttemptTable& table, const Component& component, const Results& bad) {
  const Way way = way_of_all(component, bad);
  std::vector<DeviceIndex> devices = component.members();
  if (component.part == Part::pair && way == Way::in) std::ranges::reverse(devices);
  return {kind_of(component.part, way), device_names(table, devices),
          component_name(table, component, bad)};
}

}  // namespace pairqual::diagnosis
