// Facts that doctor shows whether or not they are wrong.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "harness/transport/counters.hpp"
#include "matrix/topology/device_name.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual::doctor {
namespace {

// Each of these gives an empty text if it has nothing to say of the port.

std::string fabric_setting(const HostFacts& host, const DeviceInventory& device) {
  return host.of_cards ? "" : device.fabric;
}

std::string pkey_setting(const HostFacts& /*host*/, const DeviceInventory& device) {
  if (device.link_layer != "InfiniBand") return {};
  const auto entry = [](const PartitionKey& key) {
    return fmt::format("{} ({}) at index {}", key.text(), key.full_member() ? "full" : "limited",
                       key.index);
  };
  return short_list(texts_of(device.pkeys, entry), 8);
}

std::string bond_setting(const HostFacts& /*host*/, const DeviceInventory& device) {
  const auto state = [](const BondMember& member) {
    if (!member.up) return member.netdev + " down";
    return member.netdev +
           (member.rate_gbps ? fmt::format(" {:g} Gb/s", *member.rate_gbps) : " up");
  };
  return join(texts_of(device.bond_members, state), ", ");
}

// The table has the card's own link, which needs no more words if it is the least and is enough.
std::string pcie_setting(const HostFacts& /*host*/, const DeviceInventory& device) {
  const std::optional<double> limit = pcie_limit_gbps(device);
  const double rate = device.port_state == "ACTIVE" ? data_rate_gbps(device).value_or(0) : 0;
  const std::optional<UpstreamLink>& above = device.pcie_upstream;
  if (!device.pcie || !limit || (!above && *limit >= rate)) return {};
  const PcieLink& link = above ? above->link : *device.pcie;
  return fmt::format("{} ({}) allows {:.0f} Gb/s to and from host memory{}",
                     above ? "the link at " + above->pci_address : "its own link",
                     pcie_text(link.speed_gts, link.width), *limit,
                     *limit < rate ? fmt::format(", less than the port's {:g}", rate) : "");
}

std::string near_setting(const HostFacts& /*host*/, const DeviceInventory& device) {
  std::vector<std::string> parts;
  if (!device.nearest_gpu.empty()) parts.push_back("GPU " + device.nearest_gpu);
  if (!device.near_cpus.empty()) parts.push_back("cores " + device.near_cpus);
  return join(parts, ", ");
}

template <std::string (*TextOf)(const FlowControl&)>
std::string flow_setting(const HostFacts& host, const DeviceInventory& device) {
  std::vector<std::string> distinct;
  for (const FlowControl& flow : host.flow_control(device)) {
    const std::string text = TextOf(flow);
    add_once(distinct, text == unknown_fact ? "its driver does not show it" : text);
  }
  return join(distinct, "; ");
}

std::string acs_setting(const HostFacts& host, const DeviceInventory& device) {
  const PciPath* const path = host.pci_path(device.pci_address);
  if (path == nullptr || path->bridges.empty()) return {};
  const auto& bridges = path->bridges;
  const auto redirecting = static_cast<std::size_t>(
      std::ranges::count(bridges, std::optional{true}, &PciBridge::acs_redirects));
  if (redirecting > 0)
    return fmt::format("redirects on {} above it", count_of(redirecting, "bridge"));
  return contains(bridges, std::optional<bool>{}, &PciBridge::acs_redirects)
             ? "not readable (it needs root)"
             : "does not redirect";
}

std::string iommu_setting(const HostFacts& host, const DeviceInventory& device) {
  const PciPath* const path = host.pci_path(device.pci_address);
  if (path == nullptr) return {};
  if (path->iommu.empty()) return "on, in a mode that this kernel does not show";
  if (path->iommu == "identity") return "passthrough";
  return path->iommu_translates() ? "translates (" + path->iommu + ")" : path->iommu;
}

std::string gpu_memory_setting(const HostFacts& host, const DeviceInventory& device) {
  if (device.nearest_gpu.empty() || !host.health || !host.health->peer_memory) return {};
  const PeerMemory& support = *host.health->peer_memory;
  std::vector<std::string> ways = support.clients;
  if (ways.empty()) ways.emplace_back("no peer-memory module");
  if (support.dma_buf)
    ways.emplace_back(*support.dma_buf ? "the kernel has dma-buf" : "the kernel has no dma-buf");
  return join(ways, ", ");
}

std::string request_setting(const HostFacts& host, const DeviceInventory& device) {
  const PortCounters* const counters = host.counters(device);
  if (counters == nullptr) return {};
  Counts zeros = counters->values;
  for (auto& counter : zeros) counter.second = 0;
  std::vector<std::string> raised;
  for (const CounterChange& change : counter_changes(zeros, counters->values)) {
    if (change.meaning == CounterClass::failure && !is_link_error(change.name))
      raised.push_back(fmt::format("{} {}", change.name, change.after));
  }
  if (raised.empty()) return {};
  return join(raised, ", ") + "; any program can cause failed requests on a healthy link";
}

std::string rule_setting(const HostFacts& host, const DeviceInventory& device) {
  const PortCounters* const counters = host.counters(device);
  if (host.of_cards || counters == nullptr || !counters->unread.empty() ||
      counts_retries(counters->values))
    return {};
  return "retransmissions are not judged, because it has no counter for them";
}

struct Setting {
  const char* label;
  std::string (*text_of)(const HostFacts&, const DeviceInventory&);
};

constexpr std::array shown_settings{
    Setting{"fabric", fabric_setting},      Setting{"P_Keys", pkey_setting},
    Setting{"bond", bond_setting},          Setting{"PFC", flow_setting<pfc_text>},
    Setting{"ECN", flow_setting<ecn_text>}, Setting{"PCIe limit", pcie_setting},
    Setting{"nearest", near_setting},       Setting{"ACS", acs_setting},
    Setting{"IOMMU", iommu_setting},        Setting{"GPU memory", gpu_memory_setting},
    Setting{"requests", request_setting},   Setting{"rule off", rule_setting}};

// One paragraph for each distinct text, with the ports that it holds for. `are_all` if `ports` are
// those of the table.
template <class Port>
std::string ports_by_text(const char* label, const std::vector<Port>& ports, const auto& text_of,
                          bool are_all, std::size_t width) {
  std::vector<std::string> texts;
  std::map<std::string, std::vector<std::string>> holders;
  for (const Port& port : ports) {
    const std::string text = std::invoke(text_of, port);
    if (text.empty()) continue;
    add_once(texts, text);
    holders[text].push_back(DeviceName::parse(port.name).on_host());
  }
  std::string all;
  for (const std::string& text : texts) {
    const bool everywhere = are_all && ports.size() > 2 && holders[text].size() == ports.size();
    all += paragraph("  " + pad_right(all.empty() ? label : "", 12),
                     (everywhere ? "all ports" : join(holders[text], ", ")) + ": " + text, width);
  }
  return all;
}

std::string priorities_text(std::uint32_t mask) {
  constexpr std::uint32_t priorities = 8;
  std::vector<std::string> on;
  for (std::uint32_t priority = 0; priority < priorities; ++priority) {
    if ((mask >> priority & 1U) != 0) on.push_back(std::to_string(priority));
  }
  if (on.empty()) return "off";
  if (on.size() == priorities) return "on for all priorities";
  return (on.size() == 1 ? "on for priority " : "on for priorities ") + join(on, ",");
}

}  // namespace

std::string pfc_text(const FlowControl& flow) {
  return flow.pfc ? priorities_text(*flow.pfc) : unknown_fact;
}

std::string ecn_text(const FlowControl& flow) {
  if (!flow.ecn_reacts || !flow.ecn_notifies) return unknown_fact;
  if (flow.ecn_reacts == flow.ecn_notifies) return priorities_text(*flow.ecn_reacts);
  return fmt::format("{} as a sender and {} as a receiver", priorities_text(*flow.ecn_reacts),
                     priorities_text(*flow.ecn_notifies));
}

std::string settings_text(const HostFacts& host, std::size_t width) {
  std::string text =
      ports_by_text("left out", host.inventory.left_out, &LeftOutPort::reason, false, width);
  for (const Setting& setting : shown_settings) {
    text += ports_by_text(
        setting.label, host.inventory.devices,
        [&](const DeviceInventory& device) { return setting.text_of(host, device); }, true, width);
  }
  return text;
}

}  // namespace pairqual::doctor
