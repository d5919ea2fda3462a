#include "matrix/history/known_issue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

DeviceName on_default_host(const std::string& pattern, const std::string& host) {
  DeviceName wanted = DeviceName::parse(pattern);
  if (wanted.host.empty()) wanted.host = host;
  return wanted;
}

bool names_device(const std::string& pattern, const std::string& host, const std::string& device) {
  DeviceName name = DeviceName::parse(device);
  name.device = name.device.substr(0, name.device.rfind("@label"));
  return device_matches(on_default_host(pattern, host), name);
}

}  // namespace

bool KnownIssue::covers(const std::string& initiator, const std::string& target,
                        bool has_direction) const {
  const auto in_order = [&](const std::string& first, const std::string& second) {
    return names_device(devices.front(), host, first) &&
           (devices.size() == 1 || names_device(devices.back(), host, second));
  };
  return in_order(initiator, target) ||
         (!(directed && has_direction) && in_order(target, initiator));
}

bool KnownIssue::covers_case(const std::string& name) const {
  return cases.empty() || cases == name || glob_matches(cases, name);
}

bool KnownIssue::is_about_any_of(std::span<const std::string> hosts) const {
  return std::ranges::all_of(devices, [&](const std::string& device) {
    const std::string wanted = on_default_host(device, host).host;
    return wanted.empty() || std::ranges::any_of(hosts, [&](const std::string& name) {
             return host_matches(wanted, name);
           });
  });
}

std::string KnownIssue::description() const {
  return fmt::format("{}{}{}{}", host.empty() ? "" : host + ": ",
                     join(devices, directed ? " -> " : " <-> "), cases.empty() ? "" : ", " + cases,
                     note.empty() ? "" : " (" + note + ")");
}

}  // namespace pairqual
