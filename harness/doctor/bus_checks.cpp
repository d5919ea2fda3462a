#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/doctor/checks.hpp"

namespace pairqual::doctor {
namespace {

// `link` names it, and `ends` what supports more than it runs at.
void check_link(const DeviceInventory& device, const PcieLink& link, std::string_view name,
                std::string_view ends, const char* remedy, Complaints& found) {
  if (!trained_low(link)) return;
  const double gbps = pcie_gbps(link.speed_gts, link.width);
  const std::optional<double> rate = data_rate_gbps(device);
  const bool limits_port = rate && gbps < *rate;
  std::string summary =
      fmt::format("{} runs at {}, but {} {}", name, pcie_text(link.speed_gts, link.width), ends,
                  pcie_text(link.max_speed_gts, link.max_width));
  if (rate) summary += fmt::format(": {:.0f} Gb/s for a port of {:g} Gb/s", gbps, *rate);
  found.push_back(about(device.name, limits_port ? Severity::problem : Severity::warning,
                        Check::pcie, summary, remedy, "lspci -vv"));
}

// A card that is newer than its host can do no better there, unless its like have faster slots.
bool is_as_fast_as_its_slot(const PcieLink& link, const PciPath* path, const UsualLinks& usual) {
  return path != nullptr && path->slot_speed_gts && link.speed_gts >= *path->slot_speed_gts &&
         link.width >= link.max_width && pcie_gbps(link.speed_gts, link.width) >= usual.pcie_gbps;
}

void check_links(const DeviceInventory& device, const PciPath* path, const UsualLinks& usual,
                 Complaints& found) {
  if (device.pcie && !is_as_fast_as_its_slot(*device.pcie, path, usual)) {
    check_link(device, *device.pcie, "PCIe", "the card supports",
               "check that the slot supports those lanes and that PCIe generation, and check its "
               "BIOS setting; then take out the card and its riser and put them back in",
               found);
  }
  if (device.pcie_upstream) {
    check_link(device, device.pcie_upstream->link,
               "the PCIe link above it at " + device.pcie_upstream->pci_address,
               "both its ends support",
               "check that link's BIOS setting, and the riser or cable between the PCIe switch and "
               "the processor",
               found);
  }
}

// Only behind one PCIe switch can a card and a GPU talk without the processor.
void check_way_to_gpu(const DeviceInventory& device, const PciPath& card, const PciPath& gpu,
                      Complaints& found) {
  const auto [own, its] = std::ranges::mismatch(card.bridges, gpu.bridges, {}, &PciBridge::address,
                                                &PciBridge::address);
  if (own == card.bridges.begin()) return;
  std::vector<std::string> redirecting;
  for (const auto& side : {std::span{own, card.bridges.end()}, std::span{its, gpu.bridges.end()}}) {
    for (const PciBridge& bridge : side) {
      if (bridge.acs_redirects.value_or(false)) redirecting.push_back(bridge.address);
    }
  }
  if (!redirecting.empty()) {
    found.push_back(
        about(device.name, Severity::warning, Check::acs,
              fmt::format(
                  "ACS on {} sends its traffic with GPU {} through the processor, which is slower",
                  list_in_words(redirecting, 4), device.nearest_gpu),
              "turn ACS off in the BIOS, unless virtual machines or the host's maker need it",
              "lspci -vv -s " + shell_word(redirecting.front())));
  }
  if (card.iommu_translates()) {
    found.push_back(about(
        device.name, Severity::warning, Check::iommu,
        fmt::format("the IOMMU translates its addresses ({}), which can slow or stop direct access "
                    "to the GPU beside it",
                    card.iommu),
        "boot with iommu=pt, unless the host's maker says otherwise"));
  }
}

}  // namespace

void check_bus(const HostFacts& host, const PortModels& models, Complaints& found) {
  for (const DeviceInventory& device : host.inventory.devices) {
    const PciPath* const card = host.pci_path(device.pci_address);
    const PciPath* const gpu = host.pci_path(device.nearest_gpu);
    check_links(device, card, models.usual_for(device), found);
    if (card != nullptr && gpu != nullptr) check_way_to_gpu(device, *card, *gpu, found);
  }
  if (host.of_cards || !host.health || !host.health->peer_memory) return;
  const PeerMemory& support = *host.health->peer_memory;
  if (!support.clients.empty() || support.dma_buf.value_or(true)) return;
  found.push_back(about(host.inventory.name, Severity::warning, Check::peer_memory,
                        "its cards cannot use GPU memory: no peer-memory module is loaded, and the "
                        "kernel has no dma-buf support for RDMA",
                        "load the GPU driver's peer-memory module, such as nvidia_peermem; or use "
                        "Linux 5.12 or later"));
}

}  // namespace pairqual::doctor
