#include "harness/system/pci.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

// Empty if it is not there.
fs::path real_path(const fs::path& link) {
  std::error_code ignored;
  return fs::canonical(link, ignored);
}

bool is_pci_function(const fs::path& folder) {
  return real_path(folder / "subsystem").filename() == "pci";
}

std::optional<PcieLink> link_of(const fs::path& function) {
  const auto speed = read_leading_number(function / "current_link_speed");
  const auto width = read_number(function / "current_link_width");
  constexpr std::uint64_t widest = 32;  // a function with no link may read as 0, 63 or 255
  if (!speed || width.value_or(0) == 0 || width > widest) return std::nullopt;
  const double best_speed = read_leading_number(function / "max_link_speed").value_or(0);
  const std::uint64_t best_width = read_number(function / "max_link_width").value_or(0);
  // A device inside the processor has no link, and claims the least that there is.
  if (best_speed == 2.5 && best_width == 1) return std::nullopt;
  return PcieLink{*speed, static_cast<std::uint32_t>(*width), best_speed,
                  static_cast<std::uint32_t>(best_width)};
}

double trained_gbps(const PcieLink& link) {
  return pcie_gbps(link.speed_gts, link.width);
}

// Above a card is the port that it is plugged into. If that is a switch's, the switch's upstream
// port comes next, which is the lower end of the next link; and so on to the root.
std::optional<UpstreamLink> slowest_link_above(const fs::path& function, const PcieLink& own) {
  std::optional<UpstreamLink> slowest;
  for (fs::path lower = function; is_pci_function(lower.parent_path());) {
    lower = lower.parent_path().parent_path();
    std::optional<PcieLink> link = is_pci_function(lower) ? link_of(lower) : std::nullopt;
    const std::optional<PcieLink> upper = link ? link_of(lower.parent_path()) : std::nullopt;
    if (!upper || trained_gbps(*link) >= trained_gbps(slowest ? slowest->link : own)) continue;
    link->max_speed_gts = std::min(link->max_speed_gts, upper->max_speed_gts);
    link->max_width = std::min(link->max_width, upper->max_width);
    slowest = {lower.filename(), *link};
  }
  return slowest;
}

bool is_accelerator(const fs::path& function) {
  const std::string kind = read_first_line(function / "class").value_or("");
  if (!kind.starts_with("0x0300")) {
    return kind.starts_with("0x0302") || kind.starts_with("0x0380") || kind.starts_with("0x12");
  }
  // A server's management controller has a VGA function too.
  const std::optional<std::string> vendor = read_first_line(function / "vendor");
  return vendor == "0x10de" || vendor == "0x1002";
}

// The one that shares the most bridges with the function, or else the first of its NUMA node.
std::string nearest_gpu_to(const fs::path& function) {
  const fs::path bus = real_path(function / "subsystem") / "devices";
  const auto node = read_first_line(function / "numa_node");
  std::string nearest;
  std::ptrdiff_t most_shared = 0;
  for (const std::string& address : list_folder(bus)) {
    if (!is_accelerator(bus / address) || read_first_line(bus / address / "numa_node") != node)
      continue;
    const fs::path gpu = real_path(bus / address);
    const std::ptrdiff_t shared =
        std::distance(function.begin(), std::ranges::mismatch(function, gpu).in1);
    if (shared <= most_shared) continue;
    most_shared = shared;
    nearest = address;
  }
  return nearest;
}

}  // namespace

std::optional<fs::path> pci_function_of(const fs::path& device) {
  for (fs::path folder = real_path(device); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (is_pci_function(folder)) return folder;
  }
  return std::nullopt;
}

fs::path physical_function_of(const fs::path& function) {
  const fs::path parent = real_path(function / "physfn");
  return parent.empty() ? function : parent;
}

void add_pci_facts(const fs::path& function, DeviceInventory& facts) {
  const fs::path physical = physical_function_of(function);
  facts.pci_address = function.filename();
  const auto vendor = read_first_line(function / "vendor");
  const auto device = read_first_line(function / "device");
  if (vendor && device && vendor->size() > 2 && device->size() > 2)
    facts.pci_id = fmt::format("{}:{}", vendor->substr(2), device->substr(2));
  facts.pcie = link_of(physical);
  if (facts.pcie) facts.pcie_upstream = slowest_link_above(physical, *facts.pcie);
  if (const auto node = read_number(function / "numa_node"))
    facts.numa_node = static_cast<std::uint32_t>(*node);
  facts.near_cpus = read_first_line(function / "local_cpulist").value_or("");
  facts.nearest_gpu = nearest_gpu_to(physical);
}

}  // namespace pairqual
