#include "reports/text/versions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace pairqual {
namespace {

using Names = std::vector<std::string>;

struct Component {
  std::string_view noun;  // host or device
  std::map<std::string, Names> holders;
};
using Components = std::map<std::string, Component>;

// When each inventory last applied. An imported one has no time but that of its attempts.
auto inventories_oldest_first(std::span<const StoredRun> runs) {
  std::vector<std::pair<std::optional<Timestamp>, const Inventory*>> dated;
  for (const StoredRun& run : runs) {
    const std::size_t first = dated.size();
    for (const Inventory& inventory : run.record.inventories) {
      dated.emplace_back(inventory.time, &inventory);
    }
    for_each_attempt(run, [&](const Attempt& attempt) {
      if (first + attempt.inventory >= dated.size()) return;
      auto& time = dated[first + attempt.inventory].first;
      time = std::max(time, attempt.time);
    });
  }
  std::ranges::stable_sort(dated, {}, [](const auto& entry) { return entry.first; });
  return dated;
}

void add(Components& components, const std::string& name, std::string_view noun,
         const std::string& value, const std::string& holder) {
  Component& component = components[name];
  component.noun = noun;
  component.holders[value].push_back(holder);
}

void add_hosts(Components& components, const std::map<std::string, const HostInventory*>& hosts) {
  std::map<std::string, std::map<std::string, std::string>> values;  // by component, then host
  for (const auto& [name, host] : hosts) {
    values["kernel"][name] = host->kernel;
    values["os"][name] = host->os;
    for (const auto& [what, version] : host->versions) values[what][name] = version;
    for (const auto& [what, version] : host->packages) values["package " + what][name] = version;
  }
  for (auto& [what, by_host] : values) {
    for (const auto& host : hosts) {
      add(components, what, "host", by_host.try_emplace(host.first, "absent").first->second,
          host.first);
    }
  }
}

void add_device(Components& components, const DeviceInventory& device) {
  const std::string& model = device.board == unknown_fact ? device.driver : device.board;
  const auto among = [](std::string_view what, const std::string& like) {
    return like == unknown_fact ? std::string{what} : fmt::format("{} ({})", what, like);
  };
  add(components, among("firmware", model), "device", device.firmware, device.name);
  add(components, among("driver", device.driver), "device", device.driver_version, device.name);
  add(components, among("provider", device.driver), "device", device.provider, device.name);
  if (const auto runtime = device.facts.find("runtime_version"); runtime != device.facts.end())
    add(components, among("runtime", device.driver), "device", runtime->second, device.name);
}

std::string where(Names holders, const Component& component) {
  constexpr std::size_t max_names = 8;
  const std::size_t count = holders.size();
  if (component.holders.size() == 1 && count > 1) return "all " + count_of(count, component.noun);
  std::ranges::sort(holders, natural_less);
  if (count <= max_names) return join(holders, ", ");
  holders.resize(max_names / 2);
  return fmt::format("{}: {}...", count_of(count, component.noun), join(holders, ", "));
}

std::vector<VersionRow> rows_of(const std::string& name, const Component& component) {
  std::vector<std::size_t> counts;
  for (const auto& [value, holders] : component.holders) {
    if (value != unknown_fact) counts.push_back(holders.size());
  }
  std::ranges::sort(counts, std::greater{});
  std::vector<VersionRow> rows;
  for (const auto& [value, holders] : component.holders) {
    // Where two values tie, neither is the usual one.
    const bool odd = value != unknown_fact && counts.size() > 1 && holders.size() <= counts[1];
    rows.push_back({name, value, where(holders, component), odd});
  }
  std::ranges::stable_sort(rows, std::greater{}, &VersionRow::odd);
  return rows;
}

}  // namespace

std::vector<VersionRow> version_rows(std::span<const StoredRun> runs) {
  std::map<std::string, const HostInventory*> hosts;
  std::map<std::string, const DeviceInventory*> devices;
  for (const auto& [time, inventory] : inventories_oldest_first(runs)) {
    for (const HostInventory& host : inventory->hosts) {
      hosts[host.name] = &host;
      for (const DeviceInventory& device : host.devices) devices[device.name] = &device;
    }
  }
  Components components;
  add_hosts(components, hosts);
  for (const auto& device : devices) add_device(components, *device.second);
  std::vector<VersionRow> differing;
  std::vector<VersionRow> alike;
  for (const auto& [name, component] : components) {
    const std::vector<VersionRow> rows = rows_of(name, component);
    auto& into = rows.front().odd ? differing : alike;
    into.insert(into.end(), rows.begin(), rows.end());
  }
  differing.insert(differing.end(), alike.begin(), alike.end());
  return differing;
}

}  // namespace pairqual
