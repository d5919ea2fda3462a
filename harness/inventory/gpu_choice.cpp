#include "harness/inventory/gpu_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/inventory/gpu_access.hpp"
#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

// Empty if there is no such function.
std::filesystem::path function_folder(const std::filesystem::path& root,
                                      const std::string& address) {
  std::error_code ignored;
  return std::filesystem::canonical(root / "sys/bus/pci/devices" / address, ignored);
}

// Less is nearer.
std::pair<GpuVia, std::ptrdiff_t> distance_between(const std::filesystem::path& nic,
                                                   const std::filesystem::path& gpu) {
  if (nic.empty() || gpu.empty()) return {GpuVia::unknown, 0};
  const auto fork = std::ranges::mismatch(nic, gpu).in1;
  const std::ptrdiff_t shared = std::distance(nic.begin(), fork);
  if (glob_matches("*:??:??.?", std::prev(fork)->string())) return {GpuVia::pcie_switch, -shared};
  const bool same_node = read_first_line(nic / "numa_node") == read_first_line(gpu / "numa_node");
  return {same_node ? GpuVia::processor : GpuVia::two_processors, -shared};
}

void add_the_way(const std::filesystem::path& root, const std::string& nic_address, GpuPath& gpu) {
  if (const auto support = read_peer_memory(root)) gpu.peer_memory = support->clients;
  const std::optional<PciPath> up = read_pci_path(root, nic_address);
  const std::optional<PciPath> down = read_pci_path(root, gpu.pci_address);
  if (!up || !down) return;
  gpu.iommu = up->iommu;
  const auto [own, its] = std::ranges::mismatch(up->bridges, down->bridges, {}, &PciBridge::address,
                                                &PciBridge::address);
  std::vector<PciBridge> between{up->bridges.rbegin(), std::make_reverse_iterator(own)};
  between.insert(between.end(), its, down->bridges.end());
  gpu.acs_redirects.emplace();
  for (const PciBridge& bridge : between) {
    gpu.bridges.push_back(bridge.address);
    if (!bridge.acs_redirects) gpu.acs_redirects.reset();
    if (gpu.acs_redirects && *bridge.acs_redirects) gpu.acs_redirects->push_back(bridge.address);
  }
}

Error no_such_gpu(const std::string& choice, std::span<const GpuPath> usable) {
  const auto card = [](const GpuPath& gpu) {
    return fmt::format("{} ({})", gpu.number, gpu.pci_address);
  };
  return environment_error(
      fmt::format(
          "--memory {}: this job may use {}", choice,
          usable.empty() ? "no card" : "only the cards " + join(texts_of(usable, card), ", ")),
      "name a card that CUDA_VISIBLE_DEVICES and the queue's grant allow, or give the job one");
}

}  // namespace

Result<GpuPath> choose_gpu(const std::filesystem::path& root, const std::string& nic_name,
                           const std::string& nic_address, const std::string& choice,
                           std::vector<GpuPath> usable) {
  std::ranges::sort(usable, {}, &GpuPath::pci_address);
  const std::size_t colon = choice.find(':');
  const std::string named = colon == std::string::npos ? "" : choice.substr(colon + 1);
  const std::filesystem::path nic = function_folder(root, nic_address);
  std::map<std::pair<GpuVia, std::ptrdiff_t>, std::vector<GpuPath>> by_distance;
  for (const GpuPath& gpu : usable) {
    if (named.empty() || named == gpu.pci_address || named == std::to_string(gpu.number))
      by_distance[distance_between(nic, function_folder(root, gpu.pci_address))].push_back(gpu);
  }
  if (by_distance.empty()) return no_such_gpu(choice, usable);
  // NICs that are side by side have numbers that follow each other, and so take different cards.
  const auto& [distance, nearest] = *by_distance.begin();
  const std::string digits = nic_name.substr(nic_name.find_last_not_of("0123456789") + 1);
  GpuPath chosen = nearest[to_number(digits).value_or(0) % nearest.size()];
  chosen.via = distance.first;
  add_the_way(root, nic_address, chosen);
  return chosen;
}

}  // namespace pairqual
