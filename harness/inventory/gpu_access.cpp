#include "harness/inventory/gpu_access.hpp"

#include <endian.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

// Only the words that are needed are read, since some devices do not survive a read of them all.
// The kernel gives a user other than root the first 64 bytes alone.
std::optional<bool> acs_redirects(const std::filesystem::path& config) {
  const FileDescriptor file{open(config.c_str(), O_RDONLY | O_CLOEXEC)};
  const auto word_at = [&](std::uint32_t place) -> std::optional<std::uint32_t> {
    std::uint32_t word = 0;
    const bool whole = file && std::cmp_equal(pread(file.get(), &word, 4, place), 4);
    return whole && word != UINT32_MAX ? std::optional{le32toh(word)} : std::nullopt;
  };
  std::uint32_t place = PCI_CFG_SPACE_SIZE;
  // The limit ends a list that runs in a circle.
  for (int left = PCI_CFG_SPACE_EXP_SIZE / 8; left > 0; --left) {
    const std::optional<std::uint32_t> header = word_at(place);
    if (!header) break;
    if (PCI_EXT_CAP_ID(*header) == PCI_EXT_CAP_ID_ACS) {
      const std::optional<std::uint32_t> registers = word_at(place + PCI_ACS_CAP);
      if (!registers) break;
      const std::uint32_t control = *registers >> 16U;
      // A host of virtual machines needs ACS, and lets translated requests go straight.
      return (control & (PCI_ACS_RR | PCI_ACS_CR)) != 0 && (control & PCI_ACS_DT) == 0;
    }
    place = PCI_EXT_CAP_NEXT(*header);
    if (place < PCI_CFG_SPACE_SIZE) return false;
  }
  return std::nullopt;
}

}  // namespace

std::optional<PciPath> read_pci_path(const std::filesystem::path& root,
                                     const std::string& address) {
  std::error_code error;
  const auto function = std::filesystem::canonical(root / "sys/bus/pci/devices" / address, error);
  if (error) return std::nullopt;
  PciPath path;
  for (auto above = function.parent_path(); glob_matches("*:??:??.?", above.filename().string());
       above = above.parent_path()) {
    path.bridges.push_back({above.filename(), acs_redirects(above / "config")});
  }
  std::ranges::reverse(path.bridges);
  path.slot_speed_gts = read_leading_number(function.parent_path() / "max_link_speed");
  path.iommu = std::filesystem::exists(function / "iommu_group", error)
                   ? read_first_line(function / "iommu_group/type").value_or("")
                   : "none";
  return path;
}

std::optional<PeerMemory> read_peer_memory(const std::filesystem::path& root) {
  std::error_code ignored;
  const auto is_loaded = [&](const char* module) {
    return std::filesystem::exists(root / "sys/module" / module, ignored);
  };
  if (!is_loaded("nvidia") && !is_loaded("amdgpu")) return std::nullopt;
  PeerMemory found;
  for (const char* module : {"nvidia_peermem", "nv_peer_mem"}) {
    if (is_loaded(module)) found.clients.emplace_back(module);
  }
  for (const char* folder : {"sys/kernel/mm", "sys/kernel", "sys"}) {
    for (const std::string& client : list_folder(root / folder / "memory_peers"))
      add_once(found.clients, client);
  }
  // A kernel's version does not tell, since distributions add these to old ones. The names of its
  // functions are readable by all.
  const std::string symbols = try_read_file(root / "proc/kallsyms").value_or("");
  if (symbols.find(" ib_umem_get") == std::string::npos) return found;  // the RDMA core is hidden
  found.dma_buf = symbols.find(" ib_umem_dmabuf_get") != std::string::npos;
  if (is_loaded("amdgpu") && symbols.find(" ib_register_peer_memory_client") != std::string::npos)
    add_once(found.clients, "amdkfd");
  return found;
}

}  // namespace pairqual
