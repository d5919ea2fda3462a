// The calls that list, open and query devices.
#include <arpa/inet.h>
#include <net/if.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <vector>

#include "tests/made_up_hosts/stand_in.hpp"

#undef ibv_query_port

namespace made_up {
namespace {

namespace fs = std::filesystem;

std::string line_in(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream{file}, line);
  return line;
}

template <class Number>
Number number_in(const fs::path& file) {
  return static_cast<Number>(std::strtoul(line_in(file).c_str(), nullptr, 0));
}

int entries_in(const fs::path& folder) {
  std::error_code none;
  return static_cast<int>(std::distance(fs::directory_iterator{folder, none}, {}));
}

__be64 guid_in(const fs::path& file) {
  std::string text = line_in(file);
  std::erase(text, ':');
  return htobe64(std::stoull(text, nullptr, 16));
}

// As in rdma-core, a device without a uverbs node is not listed.
std::vector<Device>& devices() {
  static std::vector<Device> all = [] {
    std::vector<Device> found;
    for (const fs::path& node : fs::directory_iterator{"/sys/class/infiniband_verbs"}) {
      const std::string name = line_in(node / "ibdev");
      if (name.empty()) continue;
      Device& device = found.emplace_back();
      device.verbs.node_type = IBV_NODE_CA;
      device.verbs.transport_type = IBV_TRANSPORT_IB;
      name.copy(device.verbs.name, IBV_SYSFS_NAME_MAX - 1);
      ("/sys/class/infiniband/" + name).copy(device.verbs.ibdev_path, IBV_SYSFS_PATH_MAX - 1);
      device.provider_operations = reinterpret_cast<std::uintptr_t>(&queue_operations);
      Wiring& wiring = device.wiring;
      std::ifstream{host_folder() / "wiring" / name} >> wiring.fabric >> wiring.members >>
          wiring.member_gbps >> wiring.pcie_gbps >> wiring.strict_gbps >>
          wiring.timeouts_to_give_up >> wiring.least_timeout >> wiring.inline_bytes >>
          wiring.segments;
    }
    return found;
  }();
  return all;
}

}  // namespace

fs::path host_folder() {
  const char* const folder = std::getenv("MADE_UP_HOST");
  if (folder == nullptr) std::abort();
  return folder;
}

fs::path Device::port(std::uint32_t number) const {
  return fs::path{verbs.ibdev_path} / "ports" / std::to_string(number);
}

bool Device::is_ethernet() const {
  return line_in(port(1) / "link_layer") == "Ethernet";
}

std::uint16_t Device::lid() const {
  return number_in<std::uint16_t>(port(1) / "lid");
}

std::optional<ibv_gid_entry> Device::gid(std::uint32_t index) const {
  const std::string name = std::to_string(index);
  const std::string type = line_in(port(1) / "gid_attrs/types" / name);
  ibv_gid_entry entry{.gid_index = index, .port_num = 1, .gid_type = IBV_GID_TYPE_IB};
  if (type.empty() ||
      inet_pton(AF_INET6, line_in(port(1) / "gids" / name).c_str(), &entry.gid) != 1)
    return std::nullopt;
  if (!is_ethernet()) return entry;
  entry.gid_type = type == "RoCE v2" ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
  entry.ndev_ifindex = if_nametoindex(line_in(port(1) / "gid_attrs/ndevs" / name).c_str());
  return entry;
}

bool Device::resolves(const ibv_gid& address) const {
  // Linux drops a request that comes from one of its own IPv4 addresses, unless it is told not to.
  const bool is_dropped = address.global.subnet_prefix == 0 &&
                          line_in("/proc/sys/net/ipv4/conf/all/accept_local") != "1";
  return std::ranges::any_of(devices(), [&](const Device& other) {
    if (other.wiring.fabric != wiring.fabric || (is_dropped && &other != this)) return false;
    for (std::uint32_t index = 0; const auto entry = other.gid(index); ++index) {
      if (std::ranges::equal(entry->gid.raw, address.raw)) return true;
    }
    return false;
  });
}

}  // namespace made_up

using namespace made_up;

// libibverbs chooses these names, and its parameters' too.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

ibv_device** ibv_get_device_list(int* num_devices) {
  auto** const list = new ibv_device* [devices().size() + 1] {};
  std::ranges::transform(devices(), list, [](Device& device) { return &device.verbs; });
  if (num_devices != nullptr) *num_devices = static_cast<int>(devices().size());
  return list;
}

void ibv_free_device_list(ibv_device** list) {
  delete[] list;
}

const char* ibv_get_device_name(ibv_device* device) {
  return device->name;
}

int ibv_get_device_index(ibv_device* /*device*/) {
  return -1;  // the real kernel's netlink knows nothing of these devices
}

bool mlx5dv_is_supported(ibv_device* /*device*/) {
  return false;  // there are no rings to read
}

int numa_available() {
  return -1;  // the host's NUMA nodes are not the real machine's
}

ibv_context* ibv_open_device(ibv_device* device) {
  return new ibv_context{
      .device = device, .ops = queue_operations(), .async_fd = eventfd(0, EFD_CLOEXEC)};
}

int ibv_close_device(ibv_context* context) {
  const int result = close(context->async_fd);
  delete context;
  return result;
}

int ibv_get_async_event(ibv_context* /*context*/, ibv_async_event* /*event*/) {
  errno = EAGAIN;
  return -1;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  const fs::path folder = context->device->ibdev_path;
  ibv_device_attr& found = *device_attr = {};
  line_in(folder / "fw_ver").copy(found.fw_ver, sizeof found.fw_ver - 1);
  found.node_guid = guid_in(folder / "node_guid");
  found.sys_image_guid = guid_in(folder / "sys_image_guid");
  found.vendor_id = number_in<std::uint32_t>(folder / "device/vendor");
  found.vendor_part_id = number_in<std::uint32_t>(folder / "device/device");
  found.phys_port_cnt = static_cast<std::uint8_t>(entries_in(folder / "ports"));
  found.max_pkeys = static_cast<std::uint16_t>(entries_in(folder / "ports/1/pkeys"));
  found.max_qp_wr = 32768;
  found.max_sge = found.max_sge_rd = device_of(context).wiring.segments;
  found.max_qp_rd_atom = found.max_qp_init_rd_atom = 16;
  found.atomic_cap = IBV_ATOMIC_HCA;
  return 0;
}

int ibv_query_port(ibv_context* context, uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  const fs::path port = device_of(context).port(port_num);
  if (!fs::exists(port)) return EINVAL;
  auto& found = *reinterpret_cast<ibv_port_attr*>(port_attr);
  found.state = number_in<ibv_port_state>(port / "state");
  found.phys_state = number_in<std::uint8_t>(port / "phys_state");
  found.max_mtu = found.active_mtu = IBV_MTU_4096;
  found.max_msg_sz = 1U << 30U;
  found.gid_tbl_len = entries_in(port / "gids");
  found.pkey_tbl_len = static_cast<std::uint16_t>(entries_in(port / "pkeys"));
  found.lid = number_in<std::uint16_t>(port / "lid");
  found.sm_lid = number_in<std::uint16_t>(port / "sm_lid");
  const bool ethernet = device_of(context).is_ethernet();
  found.link_layer = ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
  found.flags = ethernet ? IBV_QPF_GRH_REQUIRED : 0;
  return 0;
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, size_t max_entries,
                             uint32_t /*flags*/, size_t /*entry_size*/) {
  std::uint32_t count = 0;
  for (; const auto entry = device_of(context).gid(count); ++count) {
    if (count == max_entries) return -EINVAL;
    entries[count] = *entry;
  }
  return count;
}

int ibv_query_pkey(ibv_context* context, uint8_t port_num, int index, __be16* pkey) {
  const fs::path file = device_of(context).port(port_num) / "pkeys" / std::to_string(index);
  if (!fs::exists(file)) return -1;
  *pkey = htobe16(number_in<std::uint16_t>(file));
  return 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
