#include "matrix/findings/missing_devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "matrix/topology/link_layers.hpp"

namespace pairqual::diagnosis {
namespace {

bool is_no_longer_missing(const MissingDevices& absent, const Inventory& later) {
  if (absent.host.empty()) {
    const std::uint64_t taking_part = std::ranges::count_if(
        later.hosts, [](const HostInventory& host) { return !host.devices.empty(); });
    return taking_part >= absent.expected;
  }
  const auto host = std::ranges::find(later.hosts, absent.host, &HostInventory::name);
  if (host == later.hosts.end()) return false;
  const std::optional<LinkLayer> layer = find_enum<LinkLayer>(absent.link_layer);
  const auto counts = [&](const auto& port) { return !layer || covers(*layer, port.link_layer); };
  return std::cmp_greater_equal(
      std::ranges::count_if(host->devices, counts) + std::ranges::count_if(host->left_out, counts),
      absent.expected);
}

// The devices that are there are not named, since nothing is known against them.
Finding finding_of(const MissingDevices& absent) {
  Finding finding{.kind = FindingKind::host, .summary = missing_devices_text(absent)};
  if (absent.host.empty()) {
    for (const std::string& host : absent.missing) finding.devices.push_back(host + "/*");
    finding.next_step = "compare the launcher's list of hosts with the hosts of this run";
    finding.not_ruled_out = {"several ranks on one host, or two hosts with one name"};
  } else {
    finding.devices = {absent.host + "/*"};
    finding.next_step =
        "on that host, use lspci to look for the card and dmesg to look for its driver's errors";
    finding.not_ruled_out = {
        "a device that --devices or a queue or a container hides from the run"};
  }
  return finding;
}

}  // namespace

std::string missing_devices_text(const MissingDevices& absent) {
  const bool hosts = absent.host.empty();
  const std::string kind = absent.link_layer.empty() ? "" : absent.link_layer + " ";
  const std::string noun = hosts ? "host" : kind + "device";
  return fmt::format("{}: {} of {}{}", hosts ? "hosts" : "host " + absent.host, absent.found,
                     count_of(absent.expected, "expected " + noun),
                     absent.missing.empty() ? "" : "; missing " + short_list(absent.missing));
}

std::vector<Finding> missing_device_findings(std::span<const StoredRun> runs) {
  using ByHost =
      std::map<std::string, const MissingDevices*, bool (*)(std::string_view, std::string_view)>;
  // Labels are only typed, so they do not show that a card is back.
  ByHost cards{natural_less};
  ByHost labels{natural_less};
  for (const StoredRun& run : runs) {
    if (run.record.inventories.empty() || run.record.is_imported()) continue;
    ByHost& standing = run.record.names_labels() ? labels : cards;
    // A resume keeps its plan, so what has come back by then is still untested.
    const Inventory& first = run.record.inventories.front();
    std::erase_if(standing, [&](const auto& entry) {
      return !run.dated_ahead && is_no_longer_missing(*entry.second, first);
    });
    for (const Inventory& inventory : run.record.inventories) {
      for (const MissingDevices& absent : inventory.missing_devices) {
        const MissingDevices*& known = standing[absent.host + " " + absent.link_layer];
        if (known == nullptr || absent.expected >= known->expected) known = &absent;
      }
    }
  }
  cards.merge(labels);
  std::vector<Finding> findings;
  findings.reserve(cards.size());
  for (const auto& entry : cards) findings.push_back(finding_of(*entry.second));
  return findings;
}

}  // namespace pairqual::diagnosis
