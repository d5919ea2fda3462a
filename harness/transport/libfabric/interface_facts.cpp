#include "harness/transport/libfabric/interface_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/system/interfaces.hpp"
#include "harness/system/pci.hpp"

namespace pairqual {
namespace {

// /sys shows the namespace of whoever mounted it, which may have another interface of that name.
std::optional<std::filesystem::path> folder_of_interface(const std::string& name) {
  const auto folder = std::filesystem::path{"/sys/class/net"} / name;
  for (const Interface& interface : local_interfaces()) {
    const std::string mac = fmt::format("{:02x}", fmt::join(interface.mac, ":"));
    if (interface.name == name && read_number(folder / "ifindex") == interface.index &&
        read_first_line(folder / "address").value_or("").starts_with(mac))
      return folder;
  }
  return std::nullopt;
}

}  // namespace

std::optional<InterfaceState> state_of_interface(const std::string& name) {
  const FileDescriptor asking{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request{};
  name.copy(std::data(request.ifr_name), IFNAMSIZ - 1);
  if (ioctl(asking.get(), SIOCGIFFLAGS, &request) != 0) return std::nullopt;
  InterfaceState state{
      .running = (request.ifr_flags & IFF_RUNNING) != 0,
      .loopback = (request.ifr_flags & IFF_LOOPBACK) != 0,
      .has_neighbours = (request.ifr_flags & (IFF_LOOPBACK | IFF_NOARP | IFF_POINTOPOINT)) == 0};
  if (ioctl(asking.get(), SIOCGIFMTU, &request) == 0) state.mtu_bytes = request.ifr_mtu;
  return state;
}

void add_interface_facts(const std::string& name, DeviceInventory& facts) {
  const auto folder = folder_of_interface(name);
  if (!folder) return;
  std::error_code none;
  const auto driver = std::filesystem::read_symlink(*folder / "device/driver", none);
  if (none) return;  // with no card behind it, its speed is made up
  facts.parent_driver = driver.filename();
  if (const auto mbps = read_number(*folder / "speed"); mbps > 0 && mbps < UINT32_MAX)
    facts.rate_gbps = static_cast<double>(*mbps) / 1000;
  if (const auto function = pci_function_of(*folder / "device")) add_pci_facts(*function, facts);
}

Counts interface_counters(const std::string& name) {
  constexpr auto columns =
      names("rx_bytes", "rx_packets", "rx_errors", "rx_dropped", "rx_fifo_errors",
            "rx_frame_errors", "", "", "tx_bytes", "tx_packets", "tx_errors", "tx_dropped",
            "tx_fifo_errors", "", "tx_carrier_errors");
  Counts counts;
  for (const std::string& line : read_lines("/proc/self/net/dev")) {
    if (!trim(line).starts_with(name + ":")) continue;
    std::vector<std::string> values = split(line.substr(line.find(':') + 1), ' ');
    std::erase(values, "");
    for (std::size_t column = 0; column < std::min(columns.size(), values.size()); ++column) {
      if (!columns[column].empty())
        counts[std::string{columns[column]}] = to_number(values[column]).value_or(0);
    }
  }
  const auto folder = folder_of_interface(name);
  if (const auto downs = folder ? read_number(*folder / "carrier_down_count") : std::nullopt)
    counts["link_downed"] = *downs;
  return counts;
}

}  // namespace pairqual
