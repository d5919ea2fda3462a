// list_verbs_ports(): the ports of this host, and which of them carry no data. It reads only what
// the kernel can answer without a card's firmware, which may be stuck.
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/transport/verbs/device_list.hpp"
#include "harness/transport/verbs/library.hpp"
#include "harness/transport/verbs/steps.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

std::string why_no_devices(int error) {
  constexpr std::string_view without_hardware =
      "To try pairqual with no RDMA hardware, add --backend sim to the command.";
  if (error == no_verbs_library) {
    return fmt::format("{}. To use RDMA devices, {}. {}", verbs_module().problem(),
                       verbs_library_remedy, without_hardware);
  }
  if (error == ENOSYS) {
    return fmt::format(
        "the kernel has no RDMA support loaded. Use modprobe to load the card's driver (such as "
        "mlx5_ib) and ib_uverbs; a container also needs /dev/infiniband from its host. {}",
        without_hardware);
  }
  if (error != 0)
    return fmt::format("ibv_get_device_list: {}. {}", error_text(error), without_hardware);
  return fmt::format(
      "no driver has registered a device. Check that lspci shows the card, and that dmesg and the "
      "rdma tool show its driver. {}",
      without_hardware);
}

std::string link_layer_of(const fs::path& device, const std::string& port) {
  if (read_first_line(device / "node_type").value_or("").ends_with("RNIC")) return "iWARP";
  return read_first_line(device / "ports" / port / "link_layer").value_or(unknown_fact);
}

// The kernel gives it no verbs node, while the card's main device, on the same function, has one.
// Its name is the choice of whoever added it.
bool is_smi_device(const fs::path& device) {
  const std::vector<std::string> nodes = list_folder(device / "device/infiniband_verbs");
  const auto is_its_own = [&](const std::string& node) {
    return read_first_line(device / "device/infiniband_verbs" / node / "ibdev") ==
           device.filename().string();
  };
  return std::ranges::none_of(nodes, is_its_own) &&
         (device.filename().string().starts_with("smi") ||
          (!nodes.empty() && list_folder(device / "device/infiniband").size() > 1));
}

// Only some of the bridge's PCI functions carry the mark, and only root can read it.
bool manages_nvswitches(const fs::path& device) {
  std::error_code no_such_link;
  fs::path sibling = fs::canonical(device / "device", no_such_link);
  for (int function = 0; function < 8 && !no_such_link; ++function) {
    const auto vpd = try_read_file(sibling.replace_extension(std::to_string(function)) / "vpd");
    if (vpd && vpd->find("SMDL=SW_MNG") != std::string::npos) return true;
  }
  return false;
}

bool has_no_gid_table(const fs::path& port) {
  std::error_code unreadable;
  return !fs::exists(port / "gids/0", unreadable) && !unreadable;
}

std::string why_not_for_data(const fs::path& device, const std::string& port,
                             const std::string& link_layer, bool has_verbs) {
  if (link_layer == "Ethernet" && has_no_gid_table(device / "ports" / port))
    return std::string{representor_reason};
  if (link_layer != "InfiniBand") return {};
  if (!has_verbs && is_smi_device(device)) return "an smi device, which only manages the subnet";
  return manages_nvswitches(device) ? "a function that only manages the NVSwitches" : "";
}

}  // namespace

PortList list_verbs_ports() {
  const DeviceList list;
  const std::vector<std::string> in_sysfs = list_folder(sysfs_devices);
  std::set<std::string> devices{in_sysfs.begin(), in_sysfs.end()};
  for (ibv_device* device : list.devices()) devices.insert(ibv_get_device_name(device));
  PortList found;
  for (const std::string& device : devices) {
    const fs::path folder = fs::path{sysfs_devices} / device;
    std::vector<std::string> ports = list_folder(folder / "ports");
    if (ports.empty()) ports = {"1"};
    for (const std::string& port : ports) {
      const std::string name = DeviceName::parse(fmt::format("{}:{}", device, port)).on_host();
      found.ports.push_back(name);
      const std::string& link_layer = found.link_layers[name] = link_layer_of(folder, port);
      std::string why = why_not_for_data(folder, port, link_layer, list.find(device) != nullptr);
      if (!why.empty()) found.not_for_data[name] = std::move(why);
    }
  }
  std::ranges::sort(found.ports, natural_less);
  if (found.ports.empty()) found.why_none = why_no_devices(list.error());
  return found;
}

}  // namespace pairqual
