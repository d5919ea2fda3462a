// What decides whether a card can reach a GPU's memory directly: ACS, the IOMMU and the drivers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace pairqual {

struct PciBridge {
  std::string address;
  // Whether ACS sends traffic between devices up to the processor. Only root can read it.
  std::optional<bool> acs_redirects;

  void fields(auto& field) { BY_NAME(field, address, acs_redirects); }
};

// The way from the processor to one PCI function.
struct PciPath {
  std::vector<PciBridge> bridges;        // the root port first
  std::optional<double> slot_speed_gts;  // the most that the last bridge supports
  std::string iommu;  // its group's type: identity, DMA, DMA-FQ... "none" with no group

  [[nodiscard]] bool iommu_translates() const { return iommu.starts_with("DMA"); }

  void fields(auto& field) {
    BY_NAME(field, bridges, slot_speed_gts);
    field.unless_empty("iommu", iommu);
  }
};

struct PeerMemory {
  std::vector<std::string> clients;  // nvidia_peermem, nv_mem, amdkfd...
  std::optional<bool> dma_buf;       // whether the kernel's RDMA core can register one

  void fields(auto& field) { BY_NAME(field, clients, dma_buf); }
};

// `root` holds proc/ and sys/. Nothing if there is no such function.
std::optional<PciPath> read_pci_path(const std::filesystem::path& root, const std::string& address);
// Nothing without NVIDIA's or AMD's GPU driver. Other accelerators have ways of their own.
std::optional<PeerMemory> read_peer_memory(const std::filesystem::path& root);

}  // namespace pairqual
