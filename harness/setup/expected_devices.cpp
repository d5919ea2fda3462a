#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

using Names = std::vector<std::string>;

struct Equipment {
  const Host* host = nullptr;
  Names ports;  // the chosen ones that carry data
  std::set<std::string> boards;
  std::map<std::string, std::string> slots;  // the device at each PCI address and port

  [[nodiscard]] const Names& devices() const { return ports; }
  [[nodiscard]] bool all_slots_known() const {
    return !slots.empty() && slots.size() == devices().size();
  }
  // A host without devices is like any.
  [[nodiscard]] bool is_like(const Equipment& other) const {
    return std::ranges::includes(other.boards, boards);
  }
};

std::vector<Equipment> equipment_of(const Fleet& fleet, std::optional<LinkLayer> layer) {
  auto all = transformed(fleet.hosts, [&](const Host& host) {
    Equipment own{&host, host.selected};
    const PortList& list = host.survey.ports;
    std::erase_if(own.ports, [&](const std::string& port) {
      const auto its = list.link_layers.find(port);
      return list.not_for_data.contains(port) ||
             (layer && (its == list.link_layers.end() || !covers(*layer, its->second)));
    });
    return own;
  });
  for (const Device& device : fleet.devices) {
    if (device.host >= all.size() || device.described.error ||
        !contains(all[device.host].ports, device.name.on_host()))
      continue;
    const DeviceInventory& facts = device.described.inventory;
    all[device.host].boards.insert(facts.board);
    if (facts.pci_address == unknown_fact) continue;
    const std::string port = device.name.port == 1 ? "" : fmt::format(" port {}", device.name.port);
    all[device.host].slots[facts.pci_address + port] = device.name.on_host();
  }
  std::erase_if(all, [](const Equipment& one) { return one.host->left_out; });
  return all;
}

// The similar hosts that have the most usual number of devices among them, from `least` up. In a
// tie the larger number is the usual one.
std::vector<const Equipment*> usual_like(const Equipment& own, std::span<const Equipment> all,
                                         std::size_t least) {
  std::map<std::size_t, std::vector<const Equipment*>> by_count;
  for (const Equipment& other : all) {
    if (own.is_like(other) && other.devices().size() >= least)
      by_count[other.devices().size()].push_back(&other);
  }
  std::vector<const Equipment*> usual;
  for (const auto& entry : by_count) {
    if (entry.second.size() >= usual.size()) usual = entry.second;
  }
  return usual;
}

// Slots say more than names, which shift when a card drops off the bus.
Names missing_slots(const Equipment& own, const Equipment& model) {
  const auto in_model = [&](const auto& slot) { return model.slots.contains(slot.first); };
  if (!own.all_slots_known() || !model.all_slots_known() ||
      !std::ranges::all_of(own.slots, in_model))
    return {};
  Names missing;
  for (const auto& [slot, name] : model.slots) {
    if (!own.slots.contains(slot))
      missing.push_back(fmt::format("PCI {} ({} on {})", slot, name, model.host->name));
  }
  return missing;
}

Names missing_names(const Equipment& own, const Equipment& model) {
  Names missing = model.devices();
  const std::size_t shared = std::erase_if(
      missing, [&](const std::string& name) { return contains(own.devices(), name); });
  return shared == own.devices().size() ? missing : Names{};
}

Names what_is_missing(const Equipment& own, std::span<const Equipment* const> models,
                      std::span<const TopologyRow> topology) {
  for (const auto compare : {missing_slots, missing_names}) {
    for (const Equipment* model : models) {
      if (Names missing = compare(own, *model); !missing.empty()) return missing;
    }
  }
  return listed_but_not_among(own.devices(), own.host->name, topology);
}

// A file about a whole site does not say which of its hosts this job should have had.
Names missing_hosts(std::span<const Equipment> all, std::span<const TopologyRow> topology,
                    std::size_t expected) {
  std::set<std::string> seen;
  Names missing;
  for (const TopologyRow& row : topology) {
    if (!is_name_list(row.devices.host) || !seen.insert(lower_case(row.devices.host)).second)
      continue;
    const std::optional<Names> listed = names_in(row.devices.host, expected);
    if (!listed) return {};
    for (const std::string& host : *listed) {
      const auto is_it = [&](const std::string& other) { return host_matches(host, other); };
      if (std::ranges::none_of(all, [&](const Equipment& one) { return is_it(one.host->name); }) &&
          std::ranges::none_of(missing, is_it))
        missing.push_back(host);
      if (all.size() + missing.size() > expected) return {};
    }
  }
  return all.size() + missing.size() == expected ? missing : Names{};
}

std::size_t data_ports_of(const Host& host) {
  return host.survey.ports.ports.size() - host.survey.ports.not_for_data.size();
}

// The value of --expect-devices that fits the host as it is.
std::string exact_expectation(const Host& host) {
  std::map<LinkLayer, std::size_t> counts;
  for (const auto& [port, its] : host.survey.ports.link_layers) {
    if (!contains(host.selected, port) || host.survey.ports.not_for_data.contains(port)) continue;
    for (const LinkLayer layer : {LinkLayer::infiniband, LinkLayer::ethernet}) {
      if (covers(layer, its)) ++counts[layer];
    }
  }
  if (counts.empty() || counts.begin()->second == host.selected.size())
    return std::to_string(host.selected.size());
  return join(texts_of(counts,
                       [](const auto& entry) {
                         return fmt::format("{}={}", name_of(entry.first), entry.second);
                       }),
              ",");
}

void check_count(Fleet& fleet, ExpectedDevices expected, std::span<const TopologyRow> topology,
                 Names& warnings) {
  const std::vector<Equipment> all = equipment_of(fleet, expected.link_layer);
  const std::string layer{expected.link_layer ? name_of(*expected.link_layer) : ""};
  std::map<std::string, Names> surplus;  // by the flag's better value
  for (const Equipment& own : all) {
    const std::size_t found = (expected.link_layer ? own.devices() : own.host->selected).size();
    if (found > expected.count) surplus[exact_expectation(*own.host)].push_back(own.host->name);
    if (found >= expected.count) continue;
    const std::size_t least = own.devices().size() + expected.count - found;
    fleet.missing_devices.push_back(
        {own.host->name, expected.count, found,
         what_is_missing(own, usual_like(own, all, least),
                         expected.link_layer ? std::span<const TopologyRow>{} : topology),
         layer});
  }
  for (const auto& [exact, hosts] : surplus) {
    warnings.push_back(
        fmt::format("more devices than the {} expected on {}, so a card can go missing there and "
                    "the run still pass; --expect-devices {} counts them all",
                    layer.empty() ? std::to_string(expected.count)
                                  : fmt::format("{} {} ones", expected.count, layer),
                    short_list(hosts), exact));
  }
}

std::optional<std::string> warning_about(const Equipment& own, std::span<const Equipment> all,
                                         std::span<const TopologyRow> topology) {
  const std::vector<const Equipment*> like = usual_like(own, all, 1);
  // One that has none is listed as untested, and one that --devices cut short lacks nothing.
  if (own.devices().empty() || own.devices().size() >= like.front()->devices().size() ||
      data_ports_of(*own.host) >= data_ports_of(*like.front()->host))
    return std::nullopt;
  const Names missing = what_is_missing(own, like, topology);
  return fmt::format(
      "{} has {}, compared with {} on {}{}; --expect-devices {} makes that a failure",
      own.host->name, count_of(own.devices().size(), "device"), like.front()->devices().size(),
      count_of(like.size(), "similar host"),
      missing.empty() ? "" : "; it lacks " + short_list(missing),
      exact_expectation(*like.front()->host));
}

}  // namespace

std::vector<std::string> check_expected_devices(Fleet& fleet, const FleetOptions& options,
                                                std::span<const TopologyRow> topology) {
  const std::vector<Equipment> all = equipment_of(fleet, std::nullopt);
  if (all.size() < options.expected_hosts) {
    fleet.missing_devices.push_back({"", options.expected_hosts, all.size(),
                                     missing_hosts(all, topology, options.expected_hosts)});
  }
  std::vector<std::string> warnings;
  for (const ExpectedDevices expected : options.expected_devices)
    check_count(fleet, expected, topology, warnings);
  for (const Equipment& own : all) {
    if (options.labels_only() ||
        contains(fleet.missing_devices, own.host->name, &MissingDevices::host))
      continue;
    if (auto warning = warning_about(own, all, topology)) warnings.push_back(std::move(*warning));
  }
  return warnings;
}

}  // namespace pairqual
