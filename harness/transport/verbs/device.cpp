#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/transport/verbs/gid_choice.hpp"
#include "harness/transport/verbs/steps.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

constexpr const char* sysfs_devices = "/sys/class/infiniband";

class DeviceList {
 public:
  DeviceList() : devices_{ibv_get_device_list(&count_), ibv_free_device_list}, error_{errno} {}

  [[nodiscard]] std::span<ibv_device*> devices() const {
    return {devices_.get(), devices_ ? static_cast<std::size_t>(count_) : 0};
  }
  [[nodiscard]] int error() const { return devices_ ? 0 : error_; }

 private:
  int count_ = 0;
  std::unique_ptr<ibv_device*[], void (*)(ibv_device**)> devices_;
  int error_;
};

std::string why_no_devices(int error) {
  constexpr std::string_view without_hardware =
      "To try pairqual with no RDMA hardware, add --backend sim to the command.";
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

std::string state_name(ibv_port_state state) {
  constexpr auto all = names("NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER");
  return std::string{state < all.size() ? all[state] : unknown_fact};
}

GidType gid_type(const ibv_context& context, const ibv_gid_entry& entry) {
  if (context.device->transport_type == IBV_TRANSPORT_IWARP) return GidType::iwarp;
  if (entry.gid_type == IBV_GID_TYPE_ROCE_V2) return GidType::roce_v2;
  return entry.gid_type == IBV_GID_TYPE_ROCE_V1 ? GidType::roce_v1 : GidType::infiniband;
}

Result<std::vector<GidEntry>> read_gid_table(ibv_context* context, std::uint32_t port,
                                             std::size_t largest) {
  // The call lists all ports and fails if they do not fit. Most tables are nearly empty.
  std::vector<ibv_gid_entry> entries(std::min<std::size_t>(largest, 32));
  ssize_t count = ibv_query_gid_table(context, entries.data(), entries.size(), 0);
  if (count < 0 && entries.size() < largest) {
    entries.resize(largest);
    count = ibv_query_gid_table(context, entries.data(), entries.size(), 0);
  }
  if (count < 0) return call_failed("ibv_query_gid_table", static_cast<int>(-count));
  std::vector<GidEntry> table;
  for (const ibv_gid_entry& entry : std::span{entries}.first(static_cast<std::size_t>(count))) {
    if (entry.port_num != port) continue;
    table.push_back({entry.gid_index, {}, gid_type(*context, entry), entry.ndev_ifindex});
    std::memcpy(table.back().gid.data(), entry.gid.raw, sizeof entry.gid.raw);
  }
  return table;
}

Limits limits_of(const ibv_device_attr& device, const ibv_port_attr& port, bool iwarp) {
  const auto positive = [](int value) { return static_cast<std::uint32_t>(std::max(value, 0)); };
  const int read_segments = device.max_sge_rd > 0 ? device.max_sge_rd : device.max_sge;
  return {
      .mtu_bytes = 128U << port.active_mtu,
      .message_bytes =
          port.max_msg_sz == 0 ? 1_GiB : std::min<std::uint64_t>(port.max_msg_sz, 1_GiB),
      .read_depth = positive(std::min({device.max_qp_rd_atom, device.max_qp_init_rd_atom, 128})),
      .queue_depth = positive(device.max_qp_wr),
      .segments = positive(device.max_sge),
      .read_segments = positive(std::min(read_segments, device.max_sge)),
      .atomics = device.atomic_cap != IBV_ATOMIC_NONE,
      .immediates = !iwarp,
      .waits_for_receives = !iwarp};
}

// What an event concerns decides which member of its union is valid.
enum class EventSubject { queue, port, other };

EventSubject subject_of(ibv_event_type type) {
  switch (type) {
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_PATH_MIG:
    case IBV_EVENT_PATH_MIG_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED: return EventSubject::queue;
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_SM_CHANGE:
    case IBV_EVENT_CLIENT_REREGISTER:
    case IBV_EVENT_GID_CHANGE: return EventSubject::port;
    default: return EventSubject::other;
  }
}

}  // namespace

PortList list_verbs_ports() {
  const DeviceList list;
  const std::vector<std::string> in_sysfs = list_folder(sysfs_devices);
  std::set<std::string> devices{in_sysfs.begin(), in_sysfs.end()};
  for (ibv_device* device : list.devices()) devices.insert(ibv_get_device_name(device));
  PortList found;
  for (const std::string& device : devices) {
    std::vector<std::string> ports = list_folder(fs::path{sysfs_devices} / device / "ports");
    if (ports.empty()) ports = {"1"};
    for (const std::string& port : ports) {
      found.ports.push_back(DeviceName::parse(fmt::format("{}:{}", device, port)).on_host());
    }
  }
  std::ranges::sort(found.ports, natural_less);
  if (found.ports.empty()) found.why_none = why_no_devices(list.error());
  return found;
}

// libibverbs loads every installed provider, and no public call says which one took a device short
// of opening it. In rdma-core an ibv_device is followed by a pointer to its provider's table of
// operations. That layout is private, so the word is only ever compared with the memory map.
std::vector<std::uint64_t> provider_addresses() {
  const DeviceList list;
  return transformed(list.devices(), [](const ibv_device* device) {
    std::uintptr_t operations = 0;
    std::memcpy(&operations, device + 1, sizeof operations);
    return std::uint64_t{operations};
  });
}

Result<ibv_context*> open_verbs_device(const std::string& name) {
  // Raising the soft limit needs no privilege. If it fails, pinning_error() tells the limit in
  // force.
  if (rlimit limit{}; getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
  }
  const DeviceList list;
  const auto found = std::ranges::find_if(
      list.devices(), [&](ibv_device* device) { return name == ibv_get_device_name(device); });
  if (found == list.devices().end()) {
    if (std::error_code ignored; !fs::exists(fs::path{sysfs_devices} / name, ignored)) {
      return Error{.message = "the device has disappeared"};
    }
    return environment_error(
        "sysfs shows the device, but verbs does not",
        "install its verbs provider (ibverbs-providers), load ib_uverbs, and make its "
        "/dev/infiniband/uverbs* node available");
  }
  ibv_context* const context = ibv_open_device(*found);
  if (context == nullptr) {
    const Error error = call_failed("ibv_open_device", errno);
    const std::set<int> of_the_host{EACCES, EPERM, ENOENT, EMFILE, ENFILE, ENOMEM};
    if (!of_the_host.contains(error.number)) return error;
    return environment_error(
        error.message, "give this user access to /dev/infiniband/uverbs*, and check its limits");
  }
  if (fcntl(context->async_fd, F_SETFL, O_NONBLOCK) == 0) return context;
  Error error = call_failed("fcntl on the event descriptor", errno);
  if (ibv_close_device(context) != 0) error.message += "; ibv_close_device failed too";
  return error;
}

Result<PortOffer> query_offer(ibv_context* context, const PortSpec& spec) {
  const ibv_transport_type transport = context->device->transport_type;
  if (transport != IBV_TRANSPORT_IB && transport != IBV_TRANSPORT_IWARP) {
    return unsupported("unsupported: the device has no RC queue pairs (EFA and usNIC have none)");
  }
  ibv_device_attr device{};
  if (const int error = ibv_query_device(context, &device)) {
    return call_failed("ibv_query_device", error);
  }
  ibv_port_attr port{};
  if (const int error = ibv_query_port(context, static_cast<std::uint8_t>(spec.port), &port)) {
    return call_failed("ibv_query_port", error);
  }
  // Other ports' tables may be longer than this one's; no driver's is over 1,024.
  const auto table = read_gid_table(
      context, spec.port, std::size_t{device.phys_port_cnt} * std::max(port.gid_tbl_len, 1024));
  if (!table.ok()) return table.error();
  GidChoice gids = choose_gids(*table, local_interfaces(), spec.gid_index);
  for (Address& address : gids.usable) address.lid = port.lid;
  const bool iwarp = transport == IBV_TRANSPORT_IWARP;
  return PortOffer{.state = state_name(port.state),
                   .limits = limits_of(device, port, iwarp),
                   .addresses = std::move(gids.usable),
                   .rejected = std::move(gids.rejected),
                   .needs_grh = port.link_layer == IBV_LINK_LAYER_ETHERNET ||
                                (port.flags & IBV_QPF_GRH_REQUIRED) != 0 || spec.gid_index,
                   .needs_rdma_cm = iwarp};
}

Result<std::vector<AsyncEvent>> take_async_events(ibv_context* context, std::uint32_t port) {
  constexpr int max_at_once = 4096;
  std::vector<AsyncEvent> events;
  for (int taken = 0; taken < max_at_once; ++taken) {
    ibv_async_event event{};
    if (ibv_get_async_event(context, &event) != 0) {
      if (errno == EAGAIN || !events.empty()) break;
      return call_failed("ibv_get_async_event", errno);
    }
    const EventSubject subject = subject_of(event.event_type);
    if (subject != EventSubject::port || std::cmp_equal(event.element.port_num, port)) {
      events.push_back({.time = now_utc(), .event = ibv_event_type_str(event.event_type)});
      if (subject == EventSubject::queue) events.back().qpn = event.element.qp->qp_num;
    }
    ibv_ack_async_event(&event);  // at once: destroying its subject would wait for this for ever
  }
  return events;
}

Error pinning_error(std::string_view call, std::uint64_t wanted_bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return environment_error(call_failed(call, ENOMEM).message,
                             "free some memory or device resources, or choose smaller cases");
  }
  return environment_error(
      fmt::format("{}: cannot pin memory: {}the memlock limit allows {}", call,
                  wanted_bytes == 0 ? "" : format_size(wanted_bytes) + " is needed and ",
                  format_size(limit.rlim_cur)),
      memlock_remedy, memlock_command);
}

}  // namespace pairqual
