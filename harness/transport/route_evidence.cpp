#include "harness/transport/route_evidence.hpp"

#include "harness/system/routes.hpp"

namespace pairqual {
namespace {

// An IPv4 address without the prefix that makes it a GID.
std::string usual_form(const IpAddress& address) {
  const std::string text = format_address(address);
  return is_ipv4(address) ? text.substr(text.rfind(':') + 1) : text;
}

}  // namespace

bool lacks_route(const Address& near, const Address& far) {
  const std::optional<IpAddress> destination = parse_address(far.gid);
  if (near.netdev.empty() || !destination || is_link_local(*destination) || near.gid == far.gid)
    return false;
  const auto routed = subnets_routed_by(near.netdev);
  return routed && !is_in_any(*routed, *destination);
}

void capture_route(const Address& near, const Address& far, EndEvidence& into) {
  const std::optional<IpAddress> source = parse_address(near.gid);
  const std::optional<IpAddress> destination = parse_address(far.gid);
  if (near.netdev.empty() || !source || !destination) return;
  const NextHop hop = next_hop(near.netdev, *source, *destination);
  if (!hop.problem.empty()) into.unavailable["route"] = hop.problem;
  into.route = {.source = usual_form(*source),
                .destination = usual_form(*destination),
                .netdev = near.netdev,
                .found = !lacks_route(near, far),
                .gateway = hop.gateway ? usual_form(*hop.gateway) : "",
                .neighbour_mac = hop.mac,
                .neighbour_state = hop.state,
                .peer_mac = far.mac,
                .neighbour_is_not_the_peer = hop.problem.empty() && !hop.gateway &&
                                             !hop.mac.empty() && !far.mac.empty() &&
                                             hop.mac != far.mac};
}

}  // namespace pairqual
