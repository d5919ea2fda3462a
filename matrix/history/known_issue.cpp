#include "matrix/history/known_issue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/records/inventory.hpp"
#include "matrix/records/variant.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

// A row whose host is not known is about results whose host is not known.
bool is_among(const std::string& hosts, const std::string& host) {
  return hosts.empty() || host_matches(hosts, host) || (hosts == unknown_fact && host.empty());
}

std::string hosts_of(const std::string& pattern, const std::string& default_hosts) {
  const std::string own = DeviceName::parse(pattern).host;
  return own.empty() ? default_hosts : own;
}

bool names_device(const std::string& pattern, const std::string& host, const std::string& device) {
  DeviceName name = DeviceName::parse(device);
  name.device = name.device.substr(0, name.device.rfind("@label"));
  return device_matches(DeviceName::parse(pattern), name) &&
         is_among(hosts_of(pattern, host), name.host);
}

}  // namespace

bool KnownIssue::covers(const std::string& initiator, const std::string& target,
                        bool has_direction) const {
  const auto in_order = [&](const std::string& first, const std::string& second) {
    const auto on_host = [&](const std::string& device) {
      return is_among(host, DeviceName::parse(device).host);
    };
    if (!names_device(devices.front(), host, first)) return false;
    if (devices.size() == 1) return on_host(first);
    return names_device(devices.back(), host, second) && (on_host(first) || on_host(second));
  };
  return in_order(initiator, target) ||
         (!(directed && has_direction) && in_order(target, initiator));
}

bool KnownIssue::covers_case(const std::string& name) const {
  return cases.empty() || case_matches(cases, name);
}

bool KnownIssue::is_about_any_of(std::span<const std::string> hosts) const {
  const auto is_there = [&](const std::string& wanted) {
    return wanted.empty() || std::ranges::any_of(hosts, [&](const std::string& name) {
             return is_among(wanted, name);
           });
  };
  return is_there(host) && std::ranges::all_of(devices, [&](const std::string& device) {
           return is_there(hosts_of(device, host));
         });
}

std::string KnownIssue::description() const {
  return fmt::format("{}{}{}{}", host.empty() ? "" : host + ": ",
                     join(devices, directed ? " -> " : " <-> "), cases.empty() ? "" : ", " + cases,
                     note.empty() ? "" : " (" + note + ")");
}

}  // namespace pairqual
