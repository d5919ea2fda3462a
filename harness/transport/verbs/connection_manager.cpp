#include "harness/transport/verbs/connection_manager.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <net/if.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "harness/system/call_deadline.hpp"
#include "harness/system/interfaces.hpp"
#include "harness/system/routes.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

constexpr int resolve_timeout_ms = 2000;
constexpr std::chrono::seconds handshake_timeout{10};
constexpr std::chrono::seconds longest_connect_call{1};

sockaddr_storage socket_address(const Address& address, const std::string& via,
                                std::uint16_t port) {
  const IpAddress ip = parse_address(address.gid).value();
  sockaddr_storage storage{};
  if (is_ipv4(ip)) {
    auto& v4 = reinterpret_cast<sockaddr_in&>(storage);
    v4.sin_family = AF_INET;
    v4.sin_port = htons(port);
    std::memcpy(&v4.sin_addr, &ip[12], 4);
  } else {
    auto& v6 = reinterpret_cast<sockaddr_in6&>(storage);
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(port);
    std::memcpy(&v6.sin6_addr, ip.data(), 16);
    if (is_link_local(ip)) v6.sin6_scope_id = if_nametoindex(via.c_str());
  }
  return storage;
}

sockaddr* plain(sockaddr_storage& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

Error unusable(std::string_view call) {
  return environment_error(call_failed(call, errno).message,
                           "rdma_cm needs the rdma_ucm module, /dev/infiniband/rdma_cm and an IP "
                           "address on the port; or leave out --rdma-cm");
}

Result<> move_to(ibv_qp_state state, ibv_qp* qp, rdma_cm_id* id, const Connection& connection) {
  ibv_qp_attr attributes{};
  attributes.qp_state = state;
  int mask = 0;
  if (rdma_init_qp_attr(id, &attributes, &mask) != 0)
    return call_failed("rdma_init_qp_attr", errno);
  const Limits& limits = connection.agreed.limits;
  // The mask says which of these apply to this transition on this transport.
  attributes.qp_access_flags = remote_access(limits);
  attributes.max_dest_rd_atomic = attributes.max_rd_atomic =
      static_cast<std::uint8_t>(limits.read_depth);
  attributes.timeout = connection.settings.qp_timeout;
  attributes.min_rnr_timer = 12;
  attributes.path_mtu = static_cast<ibv_mtu>(std::countr_zero(limits.mtu_bytes / 128));
  const int error = ibv_modify_qp(qp, &attributes, mask);
  if (error == 0) return {};
  return unreachable("ibv_modify_qp for rdma_cm", error, connection);
}

bool is_iwarp(const ibv_qp* qp) {
  return qp->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

// With iWARP the kernel itself takes the queue pair on to RTS.
Result<> make_ready(ibv_qp* qp, rdma_cm_id* id, const Connection& connection) {
  for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    if (state == IBV_QPS_RTS && is_iwarp(qp)) break;
    if (Result<> moved = move_to(state, qp, id, connection); !moved.ok()) return moved;
  }
  return {};
}

rdma_conn_param parameters(const ibv_qp* qp, const Connection& connection) {
  rdma_conn_param wanted{};
  wanted.responder_resources = static_cast<std::uint8_t>(connection.agreed.limits.read_depth);
  wanted.initiator_depth = wanted.responder_resources;
  wanted.retry_count = connection.settings.retry_count;
  wanted.rnr_retry_count = endless_rnr_retries;
  wanted.qp_num = qp->qp_num;
  return wanted;
}

// Binding to an address picks a device by itself. A pass through another would be of the wrong
// pair.
Result<> check_device(const rdma_cm_id* id, const ibv_qp* qp) {
  const std::string_view wanted = ibv_get_device_name(qp->context->device);
  const std::string_view chosen =
      id->verbs == nullptr ? "no device" : ibv_get_device_name(id->verbs->device);
  if (wanted == chosen) return {};
  return environment_error(
      fmt::format("rdma_cm routes this pair through {}, not {}", chosen, wanted),
      "give each RDMA interface its own routing table and source rule");
}

// siw uses the kernel's TCP, which joins two addresses of one host without either interface. Such a
// pair would pass with no cable.
Result<> check_leaves_the_host(const ibv_qp* qp, const Connection& connection) {
  const Address& near = connection.near();
  const Address& far = connection.far();
  if (!is_iwarp(qp) || near.gid == far.gid ||
      !is_delivered_locally(parse_address(near.gid).value(), parse_address(far.gid).value()) ||
      !provider_of(*qp->context).software)
    return {};
  return environment_error(
      fmt::format("this host would send from {} to {} through its loopback interface, so neither "
                  "port would be tested",
                  near.netdev, far.netdev),
      "give each interface its own routing table, with a source rule that comes before the rule "
      "for the local table; or test only between hosts with --pairs inter-host");
}

// Gives false if it must be called again. siw waits in this call for the peer's TCP, for minutes if
// the path is dead, and so long a silence would be taken for a hung device.
Result<bool> request_connection(ibv_qp* qp, rdma_cm_id* id, const Connection& connection) {
  rdma_conn_param wanted = parameters(qp, connection);
  const std::uint32_t asked_for = htobe32(connection.remote_qpn);
  wanted.private_data = &asked_for;
  wanted.private_data_len = sizeof asked_for;
  const CallDeadline deadline{longest_connect_call};
  if (rdma_connect(id, &wanted) == 0) return true;
  if (errno == EINTR) return false;
  return unreachable("rdma_connect", errno, connection);
}

Result<> accept_connection(ibv_qp* qp, rdma_cm_id* id, const Connection& connection) {
  if (Result<> right = check_device(id, qp); !right.ok()) return right;
  if (Result<> ready = make_ready(qp, id, connection); !ready.ok()) return ready;
  rdma_conn_param wanted = parameters(qp, connection);
  if (rdma_accept(id, &wanted) != 0) return unreachable("rdma_accept", errno, connection);
  return {};
}

Result<> destroy(rdma_cm_id* id) {
  if (id != nullptr && rdma_destroy_id(id) != 0) return call_failed("rdma_destroy_id", errno);
  return {};
}

}  // namespace

Result<> ConnectionManager::open_channel() {
  if (channel_ != nullptr) return {};
  channel_ = rdma_create_event_channel();
  if (channel_ == nullptr) return unusable("rdma_create_event_channel");
  if (fcntl(channel_->fd, F_SETFL, O_NONBLOCK) != 0) return unusable("fcntl");
  return {};
}

Result<std::uint16_t> ConnectionManager::listen(const Address& local) {
  if (local.kind == AddressKind::infiniband) {
    return unsupported(
        "--rdma-cm on InfiniBand needs IPoIB addresses, which pairqual does not use");
  }
  if (const Result<> opened = open_channel(); !opened.ok()) return opened.error();
  rdma_cm_id*& id = listeners_[local.gid];
  if (id == nullptr) {
    sockaddr_storage address = socket_address(local, local.netdev, 0);
    if (rdma_create_id(channel_, &id, nullptr, RDMA_PS_TCP) != 0) return unusable("rdma_create_id");
    if (rdma_bind_addr(id, plain(address)) != 0) return unusable("rdma_bind_addr");
    if (rdma_listen(id, 1024) != 0) return unusable("rdma_listen");
  }
  return ntohs(rdma_get_src_port(id));
}

Result<bool> ConnectionManager::connect(ibv_qp* qp, const Connection& connection) {
  const auto now = std::chrono::steady_clock::now();
  const auto [entry, first_call] =
      links_.try_emplace(qp->qp_num, Link{qp, connection, now + handshake_timeout});
  Link& link = entry->second;
  if (first_call) {
    Result<> begun = check_leaves_the_host(qp, connection);
    if (begun.ok() && connection.end == End::initiator) begun = resolve(link);
    if (!begun.ok()) return begun.error();
  }
  if (const Result<> taken = take_events(); !taken.ok()) return taken.error();
  if (const auto request = requests_.extract(qp->qp_num)) {
    link.id = request.mapped();
    link.id->context = &link;
    if (const Result<> accepted = accept_connection(qp, link.id, connection); !accepted.ok()) {
      return accepted.error();
    }
  }
  if (link.error) return *link.error;
  if (!link.established && now > link.deadline) {
    return Error{fmt::format("rdma_cm: the handshake did not finish in {}",
                             format_duration(handshake_timeout)),
                 Error::Blame::path};
  }
  if (link.request_is_due) {
    const Result<bool> sent = request_connection(qp, link.id, connection);
    if (!sent.ok()) return sent.error();
    link.request_is_due = !*sent;
  }
  return link.established;
}

Result<> ConnectionManager::resolve(Link& link) {
  if (Result<> opened = open_channel(); !opened.ok()) return opened;
  if (rdma_create_id(channel_, &link.id, &link, RDMA_PS_TCP) != 0)
    return unusable("rdma_create_id");
  std::uint8_t traffic_class = link.connection.settings.traffic_class;
  if (traffic_class != 0 &&
      rdma_set_option(link.id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &traffic_class, 1) != 0) {
    return unusable("rdma_set_option");
  }
  const PerEnd<Address>& addresses = link.connection.agreed.addresses;
  const std::string& via = addresses.initiator.netdev;
  sockaddr_storage from = socket_address(addresses.initiator, via, 0);
  sockaddr_storage to = socket_address(addresses.target, via, link.connection.listening_port);
  if (rdma_resolve_addr(link.id, plain(from), plain(to), resolve_timeout_ms) != 0) {
    return unreachable("rdma_resolve_addr", errno, link.connection);
  }
  return {};
}

Result<> ConnectionManager::take_events() {
  rdma_cm_event* event = nullptr;
  while (rdma_get_cm_event(channel_, &event) == 0) {
    const rdma_cm_event copy = *event;
    std::uint32_t asked_for = 0;
    if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST && copy.param.conn.private_data_len >= 4) {
      std::memcpy(&asked_for, copy.param.conn.private_data, sizeof asked_for);
    }
    if (rdma_ack_cm_event(event) != 0) return call_failed("rdma_ack_cm_event", errno);
    if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
      rdma_cm_id* const replaced = std::exchange(requests_[be32toh(asked_for)], copy.id);
      if (Result<> destroyed = destroy(replaced); !destroyed.ok()) return destroyed;
    } else if (auto* const link = static_cast<Link*>(copy.id->context);
               link && !link->established) {
      const Result<> advanced = advance(*link, copy.event, copy.status);
      if (!advanced.ok() && !link->error) link->error = advanced.error();
    }
  }
  if (errno != EAGAIN) return call_failed("rdma_get_cm_event", errno);
  return {};
}

Result<> ConnectionManager::advance(Link& link, rdma_cm_event_type event, int status) {
  switch (event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      if (Result<> right = check_device(link.id, link.qp); !right.ok()) return right;
      if (rdma_resolve_route(link.id, resolve_timeout_ms) == 0) return {};
      return unreachable("rdma_resolve_route", errno, link.connection);
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
      link.request_is_due = true;
      return is_iwarp(link.qp) ? make_ready(link.qp, link.id, link.connection) : Result<>{};
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
      if (!is_iwarp(link.qp)) {
        if (Result<> ready = make_ready(link.qp, link.id, link.connection); !ready.ok())
          return ready;
        if (rdma_establish(link.id) != 0)
          return unreachable("rdma_establish", errno, link.connection);
      }
      [[fallthrough]];
    case RDMA_CM_EVENT_ESTABLISHED: link.established = true; return {};
    default:
      if (status < 0) return unreachable(rdma_event_str(event), -status, link.connection);
      return Error{fmt::format("{}, status {}", rdma_event_str(event), status), Error::Blame::path};
  }
}

Result<> ConnectionManager::forget(ibv_qp* qp) {
  const auto link = links_.extract(qp->qp_num);
  return link ? destroy(link.mapped().id) : Result<>{};
}

Result<> ConnectionManager::close() {
  for (const auto& request : std::exchange(requests_, {})) {
    if (Result<> destroyed = destroy(request.second); !destroyed.ok()) return destroyed;
  }
  for (const auto& listener : std::exchange(listeners_, {})) {
    if (Result<> destroyed = destroy(listener.second); !destroyed.ok()) return destroyed;
  }
  if (channel_ != nullptr) rdma_destroy_event_channel(std::exchange(channel_, nullptr));
  return {};
}

}  // namespace pairqual
