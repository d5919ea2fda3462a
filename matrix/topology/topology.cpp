#include "matrix/topology/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "matrix/topology/rows_by_host.hpp"

namespace pairqual {
namespace {

using Rows = std::vector<const TopologyRow*>;

int precedence(const TopologyRow& row) {
  const std::string& host = row.devices.host;
  const int of_device = has_wildcard(row.devices.device) ? 0 : 3;
  if (host.empty() || host == "*") return of_device;
  if (!is_name_list(host)) return of_device + 1;
  return of_device + (names_in(host, 1) ? 6 : 2);
}

// `rows` cover the device, and are in the order of their precedence.
std::string value_for(const DeviceName& device, const Rows& rows, std::string TopologyRow::*value,
                      std::string_view what) {
  const TopologyRow* first = nullptr;
  for (const TopologyRow* row : rows) {
    if ((row->*value).empty()) continue;
    if (first == nullptr) first = row;
    if (precedence(*row) < precedence(*first)) break;
    if (row->*value == first->*value) continue;
    throw InputError(fmt::format("lines {} and {} give {} the {} '{}' and '{}'", first->line,
                                 row->line, device.full(), what, first->*value, row->*value));
  }
  return first == nullptr ? "" : first->*value;
}

// What is not known comes last.
bool label_less(std::string_view left, std::string_view right) {
  return left.empty() || right.empty() ? !left.empty() : natural_less(left, right);
}

}  // namespace

bool TopologyRow::is_about(const std::string& host) const {
  // A site's cabling is about the hosts of its jobs, also if they do not know their domain.
  const bool whole_site = devices.host.starts_with("*.") && host.find('.') == std::string::npos;
  return devices.host.empty() || whole_site || host_matches(devices.host, host);
}

bool TopologyRow::covers(const DeviceName& device) const {
  const bool any_port = has_wildcard(devices.device) && devices.port == 1;
  return device_matches({"", devices.device, devices.port},
                        {"", device.device, any_port ? 1 : device.port}) &&
         is_about(device.host);
}

bool TopologyRow::lists_devices() const {
  return !has_wildcard(devices.device) && is_name_list(devices.host);
}

std::string host_of(const Placement& placed) {
  return DeviceName::parse(placed.device).host;
}

std::string rail_of(const Placement& placed) {
  return placed.rail.empty() ? DeviceName::parse(placed.device).on_host() : placed.rail;
}

std::vector<Placement> place_devices(std::span<const TopologyRow> rows,
                                     std::span<const DeviceName> devices) {
  const RowsByHost index{rows};
  std::map<std::string, Rows> by_host;
  std::vector<Placement> placements;
  for (const DeviceName& device : devices) {
    const auto [host, added] = by_host.try_emplace(device.host);
    if (added) host->second = index.about(device.host);
    Rows own = host->second;
    std::erase_if(own, [&](const TopologyRow* row) { return !row->covers(device); });
    std::ranges::stable_sort(own, std::greater{},
                             [](const TopologyRow* row) { return precedence(*row); });
    placements.push_back({device.full(), value_for(device, own, &TopologyRow::rail, "rails"),
                          value_for(device, own, &TopologyRow::leaf_switch, "switches")});
  }
  return placements;
}

void sort_by_switch(std::vector<Placement>& placements) {
  std::map<std::string, std::string> first_rail;  // by switch
  for (const Placement& placed : placements) {
    std::string& rail = first_rail[placed.leaf_switch];
    if (label_less(placed.rail, rail)) rail = placed.rail;
  }
  const auto key = [&](const Placement& placed) {
    return std::array<std::string_view, 4>{
        placed.leaf_switch.empty() ? placed.rail : first_rail.at(placed.leaf_switch),
        placed.leaf_switch, placed.rail, placed.device};
  };
  std::ranges::stable_sort(placements, [&](const Placement& left, const Placement& right) {
    return std::ranges::lexicographical_compare(key(left), key(right), label_less);
  });
}

}  // namespace pairqual
