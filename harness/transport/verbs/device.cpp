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
#include "harness/system/routes.hpp"
#include "harness/transport/verbs/device_list.hpp"
#include "harness/transport/verbs/gid_choice.hpp"
#include "harness/transport/verbs/library.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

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

// Says whether it left out a routable address.
bool keep_chosen_networks(const NetworkChoice& choice, GidChoice& gids) {
  bool routable = false;
  std::erase_if(gids.usable, [&](const Address& address) {
    const char* const flag = choice.leaves_out(address);
    if (flag == nullptr) return false;
    gids.rejected.push_back(
        {address.gid_index, address.gid, fmt::format("{} leaves it out", flag)});
    routable = routable || !stays_on_its_link(address.kind);
    return true;
  });
  return routable;
}

// Each entry can cost a command to the firmware, so all are read only if a known one has changed.
std::vector<PartitionKey> read_partition_keys(ibv_context* context, std::uint8_t port,
                                              std::span<const PartitionKey> known) {
  const auto entry_at = [&](std::uint16_t index) -> std::optional<PartitionKey> {
    __be16 key = 0;
    if (ibv_query_pkey(context, port, index, &key) != 0) return std::nullopt;  // past the end
    return PartitionKey{index, be16toh(key)};
  };
  const auto is_unchanged = [&](PartitionKey key) { return entry_at(key.index) == key; };
  if (!known.empty() && std::ranges::all_of(known, is_unchanged))
    return {known.begin(), known.end()};
  constexpr std::uint16_t longest_table = 4096;
  std::vector<PartitionKey> table;
  for (std::uint16_t index = 0; index < longest_table; ++index) {
    const std::optional<PartitionKey> entry = entry_at(index);
    if (!entry) break;
    if (entry->partition() != 0) table.push_back(*entry);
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
      .waits_for_receives = !iwarp,
      .reports_refusals = !iwarp};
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
  if (list.error() == no_verbs_library)
    return environment_error(verbs_module().problem(), verbs_library_remedy);
  ibv_device* const found = list.find(name);
  if (found == nullptr) {
    if (std::error_code ignored; !fs::exists(fs::path{sysfs_devices} / name, ignored)) {
      return Error{.message = "the device has disappeared"};
    }
    return environment_error(
        "sysfs shows the device, but verbs does not",
        "install its verbs provider (ibverbs-providers), load ib_uverbs, and make its "
        "/dev/infiniband/uverbs* node available");
  }
  ibv_context* const context = ibv_open_device(found);
  if (context == nullptr) {
    if (errno == EAGAIN) return cgroup_limit_error("ibv_open_device");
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

Result<PortOffer> query_offer(ibv_context* context, const PortSpec& spec,
                              std::span<const PartitionKey> known_keys,
                              WatchedInterfaces& interfaces) {
  const ibv_transport_type transport = context->device->transport_type;
  if (transport != IBV_TRANSPORT_IB && transport != IBV_TRANSPORT_IWARP) {
    return unsupported(
        "unsupported: the device has no RC queue pairs (EFA and usNIC have none; --backend "
        "libfabric may test it)");
  }
  ibv_device_attr device{};
  if (const int error = ibv_query_device(context, &device)) {
    return call_failed("ibv_query_device", error);
  }
  if (spec.port > UINT8_MAX) return unsupported("unsupported: verbs has no port over 255");
  const auto number = static_cast<std::uint8_t>(spec.port);
  ibv_port_attr port{};
  if (const int error = ibv_query_port(context, number, &port)) {
    return call_failed("ibv_query_port", error);
  }
  const bool ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;
  if (ethernet && port.gid_tbl_len == 0)
    return PortOffer{.state = state_name(port.state),
                     .not_for_data = std::string{representor_reason}};
  // Other ports' tables may be longer than this one's; no driver's is over 1,024.
  const auto table = read_gid_table(
      context, spec.port, std::size_t{device.phys_port_cnt} * std::max(port.gid_tbl_len, 1024));
  if (!table.ok()) return table.error();
  GidChoice gids = choose_gids(*table, interfaces.current(), spec.gid_index);
  const bool has_unchosen_network = keep_chosen_networks(spec.networks, gids);
  for (Address& address : gids.usable) address.lid = port.lid;
  const bool iwarp = transport == IBV_TRANSPORT_IWARP;
  return PortOffer{
      .state = state_name(port.state),
      .limits = limits_of(device, port, iwarp),
      .addresses = std::move(gids.usable),
      .pkeys = read_partition_keys(context, number, known_keys),
      .needs_grh = ethernet || (port.flags & IBV_QPF_GRH_REQUIRED) != 0 || spec.gid_index,
      .needs_rdma_cm = iwarp,
      .rejected = std::move(gids.rejected),
      .sm_lid =
          ethernet || port.sm_lid == 0 ? std::nullopt : std::optional<std::uint32_t>{port.sm_lid},
      .has_unchosen_network = has_unchosen_network};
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

Error cgroup_limit_error(std::string_view call) {
  return environment_error(
      call_failed(call, EAGAIN).message + "; a cgroup limits how many RDMA objects it may have",
      "raise hca_handle and hca_object in the rdma.max file of this job's or container's cgroup");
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
