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
  std::set<std::string> boards;
  std::map<std::string, std::string> slots;  // the device at each PCI address and port

  [[nodiscard]] const Names& devices() const { return host->selected; }
  [[nodiscard]] bool all_slots_known() const {
    return !slots.empty() && slots.size() == devices().size();
  }
  // A host without devices is like any.
  [[nodiscard]] bool is_like(const Equipment& other) const {
    return std::ranges::includes(other.boards, boards);
  }
};

std::vector<Equipment> equipment_of(const Fleet& fleet) {
  auto all = transformed(fleet.hosts, [](const Host& host) { return Equipment{&host}; });
  for (const Device& device : fleet.devices) {
    if (device.host >= all.size() || device.described.error) continue;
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

std::optional<std::string> warning_about(const Equipment& own, std::span<const Equipment> all,
                                         std::span<const TopologyRow> topology) {
  const std::vector<const Equipment*> like = usual_like(own, all, 1);
  // One that has none is listed as untested, and one that --devices cut short lacks nothing.
  if (own.devices().empty() || own.devices().size() >= like.front()->devices().size() ||
      own.host->survey.ports.ports.size() >= like.front()->host->survey.ports.ports.size())
    return std::nullopt;
  const Names missing = what_is_missing(own, like, topology);
  return fmt::format(
      "{} has {}, compared with {} on {}{}; --expect-devices {} makes that a failure",
      own.host->name, count_of(own.devices().size(), "device"), like.front()->devices().size(),
      count_of(like.size(), "similar host"),
      missing.empty() ? "" : "; it lacks " + short_list(missing), like.front()->devices().size());
}

}  // namespace

std::vector<std::string> check_expected_devices(Fleet& fleet, const FleetOptions& options,
                                                std::span<const TopologyRow> topology) {
  const std::vector<Equipment> all = equipment_of(fleet);
  if (all.size() < options.expected_hosts) {
    fleet.missing_devices.push_back({"", options.expected_hosts, all.size(),
                                     missing_hosts(all, topology, options.expected_hosts)});
  }
  std::vector<std::string> warnings;
  for (const Equipment& own : all) {
    if (own.devices().size() < options.expected_devices) {
      fleet.missing_devices.push_back(
          {own.host->name, options.expected_devices, own.devices().size(),
           what_is_missing(own, usual_like(own, all, options.expected_devices), topology)});
    } else if (auto warning =
                   options.labels_only() ? std::nullopt : warning_about(own, all, topology)) {
      warnings.push_back(std::move(*warning));
    }
  }
  return warnings;
}

}  // namespace pairqual
