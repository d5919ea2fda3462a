#include <fmt/format.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "harness/system/interfaces.hpp"
#include "harness/transport/route_evidence.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

// Linux drops an ARP request that comes from one of its own addresses unless it is told otherwise,
// so two healthy ports of one host cannot find each other.
std::optional<Error> own_settings_in_the_way(const Address& near, const Address& far) {
  const IpAddress address = parse_address(far.gid).value();
  if (!is_ipv4(address) || near.gid == far.gid) return std::nullopt;
  const auto accepts_own_packets = [](const std::string& interface) {
    return ipv4_setting(interface, "accept_local") == 1 &&
           ipv4_setting(interface, "rp_filter") != 1;
  };
  if (accepts_own_packets(near.netdev) && accepts_own_packets(far.netdev)) return std::nullopt;
  const auto holder = interface_holding(address);
  if (!holder || *holder == near.netdev) return std::nullopt;
  return environment_error(
      fmt::format("this host's own settings keep {} from reaching {}: it drops packets, ARP "
                  "included, that come from its own addresses",
                  near.netdev, *holder),
      "set the sysctls accept_local and arp_ignore to 1, arp_announce to 2, and rp_filter to 0 or "
      "2 on the RDMA interfaces; or test only between hosts with --pairs inter-host",
      "sysctl -w net.ipv4.conf.all.accept_local=1 net.ipv4.conf.all.arp_ignore=1 "
      "net.ipv4.conf.all.arp_announce=2");
}

// A software device's packets go through the IP stack, which drops them for the same reason even
// when the peer's address is resolved. In a VRF the other port does not count as this host's own.
Result<> check_software_path(const ibv_qp& qp, const Connection& connection) {
  const Address& near = connection.near();
  std::error_code ignored;
  if (!std::filesystem::exists(std::filesystem::path{qp.context->device->ibdev_path} / "parent",
                               ignored))
    return {};
  const auto error = own_settings_in_the_way(near, connection.far());
  if (!error || std::filesystem::exists("/sys/class/net/" + near.netdev + "/master", ignored))
    return {};
  return *error;
}

ibv_ah_attr address_vector(std::uint8_t port, const Connection& connection) {
  const Address& near = connection.near();
  const Address& far = connection.far();
  ibv_ah_attr vector{};
  vector.dlid = static_cast<std::uint16_t>(far.lid);
  vector.sl = connection.settings.service_level;
  vector.port_num = port;
  if (!connection.agreed.grh) return vector;
  vector.is_global = 1;
  std::memcpy(vector.grh.dgid.raw, parse_address(far.gid).value().data(),
              sizeof vector.grh.dgid.raw);
  vector.grh.sgid_index = static_cast<std::uint8_t>(near.gid_index);
  vector.grh.hop_limit = 64;
  vector.grh.traffic_class = connection.settings.traffic_class;
  return vector;
}

}  // namespace

unsigned remote_access(const Limits& limits) {
  const unsigned always = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
  return limits.atomics ? always | IBV_ACCESS_REMOTE_ATOMIC : always;
}

Error unreachable(std::string_view call, int error_number, const Connection& connection) {
  Error error = call_failed(call, error_number);
  if (error_number == ENODEV || error_number == ENODATA || error_number == EADDRNOTAVAIL) {
    return environment_error(
        error.message,
        "the GID changed or is not usable here: check the port's addresses, and run again",
        "pairqual doctor");
  }
  if (error_number == ETIMEDOUT || error_number == EHOSTUNREACH || error_number == ENETUNREACH) {
    const Address& near = connection.near();
    const Address& far = connection.far();
    if (lacks_route(near, far)) {
      return environment_error(
          fmt::format("there is no route through {} to {}", near.netdev, far.subnet),
          "add the routes between these subnets; or, if they are not meant to meet, use --groups, "
          "--subnet, --pairs rail or --pairs loopback",
          "ip route show table all");
    }
    if (auto own = own_settings_in_the_way(near, far)) return *own;
    error.message += "; the peer's address could not be resolved, so no RDMA packet was sent";
  }
  error.blame = Error::Blame::path;
  return error;
}

Result<> connect_directly(ibv_qp* qp, std::uint8_t port, const Connection& connection) {
  const LinkSettings& settings = connection.settings;
  const Limits& limits = connection.agreed.limits;
  if (Result<> path = check_software_path(*qp, connection); !path.ok()) return path;
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_INIT;
  if (connection.agreed.pkeys)
    attributes.pkey_index = (*connection.agreed.pkeys)[connection.end].index;
  attributes.port_num = port;
  attributes.qp_access_flags = remote_access(limits);
  if (const int error = ibv_modify_qp(
          qp, &attributes, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)) {
    return call_failed("ibv_modify_qp to INIT", error);
  }

  attributes.qp_state = IBV_QPS_RTR;
  attributes.ah_attr = address_vector(port, connection);
  attributes.path_mtu = static_cast<ibv_mtu>(std::countr_zero(limits.mtu_bytes / 128));
  attributes.dest_qp_num = connection.remote_qpn;
  attributes.rq_psn = connection.remote_psn;
  attributes.max_dest_rd_atomic = static_cast<std::uint8_t>(limits.read_depth);
  attributes.min_rnr_timer = 12;  // 0.64 ms
  if (const int error =
          ibv_modify_qp(qp, &attributes,
                        IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                            IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)) {
    return unreachable("ibv_modify_qp to RTR", error, connection);
  }

  attributes.qp_state = IBV_QPS_RTS;
  attributes.timeout = settings.qp_timeout;
  attributes.retry_cnt = settings.retry_count;
  attributes.rnr_retry = endless_rnr_retries;
  attributes.sq_psn = connection.local_psn;
  attributes.max_rd_atomic = static_cast<std::uint8_t>(limits.read_depth);
  const int error = ibv_modify_qp(qp, &attributes,
                                  IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                      IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  if (error == 0) return {};
  const Error refused = call_failed("ibv_modify_qp to RTS", error);
  if (error != EINVAL || settings.qp_timeout == LinkSettings{}.qp_timeout) return refused;
  return environment_error(refused.message,
                           "the device refuses this --qp-timeout value; try a lower one");
}

}  // namespace pairqual
