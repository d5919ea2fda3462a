#include "matrix/history/known_issue.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

bool matches(const std::string& pattern, const std::string& text) {
  return pattern.empty() || pattern == text || glob_matches(pattern, text);
}

bool names_device(const std::string& pattern, const std::string& host, const std::string& device) {
  const DeviceName wanted = DeviceName::parse(pattern);
  DeviceName name = DeviceName::parse(device);
  name.device = name.device.substr(0, name.device.rfind("@label"));
  if (!matches(wanted.host.empty() ? host : wanted.host, name.host)) return false;
  if (const auto number = to_number(wanted.device)) {
    return number == name.number() && wanted.port == name.port;
  }
  return matches(wanted.on_host(), name.on_host());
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
  return matches(cases, name);
}

std::string KnownIssue::description() const {
  return fmt::format("{}{}{}{}", host.empty() ? "" : host + ": ",
                     join(devices, directed ? " -> " : " <-> "), cases.empty() ? "" : ", " + cases,
                     note.empty() ? "" : " (" + note + ")");
}

}  // namespace pairqual
