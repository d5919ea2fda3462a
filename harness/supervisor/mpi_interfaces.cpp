#include "harness/supervisor/mpi_interfaces.hpp"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <map>

#include "base/enum_names.hpp"
#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

constexpr const char* rdma_class_folder = "/sys/class/infiniband";

std::map<std::string, std::vector<std::string>> rdma_devices_by_interface() {
  std::map<std::string, std::vector<std::string>> devices;
  for (const std::string& device : rdma_device_names()) {
    const fs::path folder = fs::path{rdma_class_folder} / device;
    for (const std::string& name : list_folder(folder / "device/net"))
      add_once(devices[name], device);
    for (const std::string& port : list_folder(folder / "ports")) {
      const fs::path table = folder / "ports" / port / "gid_attrs/ndevs";
      for (int index = 0; index < 16; ++index) {  // past the port's own come its VLANs
        if (const auto name = read_first_line(table / std::to_string(index)))
          add_once(devices[*name], device);
      }
    }
  }
  return devices;
}

bool has_link(const std::string& name) {
  const FileDescriptor any{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return ioctl(any.get(), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING) != 0;
}

// The kernel lists the routes to one destination best first.
std::string default_route_interface() {
  constexpr std::size_t mask = 7;
  for (const std::string& line : read_lines("/proc/net/route")) {
    const std::vector<std::string> columns = split(line, '\t');
    if (columns.size() > mask && columns[mask] == "00000000" && has_link(columns[0]))
      return columns[0];
  }
  return {};
}

// Itself, or through the bonds, VLANs and bridges below it.
bool rests_on_a_card(const fs::path& interface) {
  return std::ranges::any_of(list_folder(interface), [&](const std::string& entry) {
    return entry == "device" || (entry.starts_with("lower_") && rests_on_a_card(interface / entry));
  });
}

bool ends_in_this_host(const MpiInterface& interface) {
  constexpr auto prefixes = names("docker", "virbr", "cni", "flannel", "tunl", "kube-",
                                  "nodelocaldns", "vboxnet", "vmnet", "tmfifo_net");
  const fs::path folder = fs::path{"/sys/class/net"} / interface.name;
  std::error_code absent;
  return interface.name == "lo" ||
         std::ranges::any_of(
             prefixes, [&](std::string_view start) { return interface.name.starts_with(start); }) ||
         std::ranges::all_of(interface.addresses, is_link_local, &InterfaceAddress::address) ||
         fs::read_symlink(folder / "device/subsystem", absent).filename() == "usb" ||
         (fs::exists(folder / "bridge", absent) && !rests_on_a_card(folder));
}

bool has_private_address(const MpiInterface& interface) {
  return std::ranges::any_of(interface.addresses, [](const InterfaceAddress& held) {
    const auto within = [&](std::uint32_t bits, std::string_view subnet) {
      return InterfaceAddress{held.address, 96 + bits}.subnet() == subnet;
    };
    return within(8, "10.0.0.0/8") || within(12, "172.16.0.0/12") || within(16, "192.168.0.0/16");
  });
}

}  // namespace

std::vector<std::string> rdma_device_names() {
  return list_folder(rdma_class_folder);
}

std::vector<MpiInterface> mpi_interfaces() {
  auto devices = rdma_devices_by_interface();
  const std::string default_route = default_route_interface();
  std::vector<MpiInterface> found;
  for (Interface& interface : local_interfaces()) {
    std::erase_if(interface.addresses,
                  [](const InterfaceAddress& held) { return !is_ipv4(held.address); });
    if (interface.addresses.empty()) continue;
    MpiInterface one{interface.name, interface.addresses, devices[interface.name],
                     interface.name == default_route};
    one.leads_nowhere = !one.has_default_route && (!has_link(one.name) || ends_in_this_host(one));
    found.push_back(std::move(one));
  }
  return found;
}

// Open MPI uses every interface that it is given, and hangs on one that does not reach the peer.
// So it gets as few as will do.
std::vector<std::string> management_interfaces(std::span<const MpiInterface> allowed,
                                               bool is_first_rank) {
  std::vector<MpiInterface> chosen{allowed.begin(), allowed.end()};
  std::erase_if(chosen, [](const MpiInterface& one) { return one.leads_nowhere; });
  const auto routed = std::ranges::find_if(allowed, &MpiInterface::has_default_route);
  const auto is_rdma = [](const MpiInterface& one) { return !one.rdma_devices.empty(); };
  if (routed != allowed.end()) {
    // A login node's default route leaves the cluster. Open MPI never pairs a public address with a
    // private one, so its private networks do no harm if the other hosts are public too.
    const bool faces_outside = is_first_rank && !has_private_address(*routed);
    std::erase_if(chosen, [&](const MpiInterface& one) {
      return !one.has_default_route &&
             (!faces_outside || is_rdma(one) || !has_private_address(one));
    });
  } else if (!std::ranges::all_of(chosen, is_rdma)) {
    std::erase_if(chosen, is_rdma);
  }
  return transformed(chosen, &MpiInterface::name);
}

}  // namespace pairqual
