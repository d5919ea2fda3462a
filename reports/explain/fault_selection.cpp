#include "reports/explain/fault_selection.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

// At most one device on each host.
std::set<std::string> devices_named(const std::vector<std::string>& devices,
                                    const std::string& text) {
  if (text.empty()) return {devices.begin(), devices.end()};
  const DeviceName wanted = DeviceName::parse(text);
  std::map<std::string, std::vector<std::string>> by_name;
  std::map<std::string, std::vector<std::string>> by_number;
  for (const std::string& device : devices) {
    const DeviceName name = DeviceName::parse(device);
    if (!wanted.host.empty() && !host_matches(wanted.host, name.host)) continue;
    if (name.on_host() == wanted.on_host()) by_name[name.host].push_back(device);
    const auto number = to_number(wanted.on_host());
    if (number && name.number() == number) by_number[name.host].push_back(device);
  }
  std::set<std::string> matches;
  for (const auto& [host, found] : by_name.empty() ? by_number : by_name) {
    if (found.size() > 1) {
      throw InputError(fmt::format("'{}' could be any of {}; name one", text, join(found, ", ")));
    }
    matches.insert(found.front());
  }
  if (matches.empty()) refuse_unknown("device", text, devices);
  return matches;
}

}  // namespace

void refuse_unknown(std::string_view what, const std::string& name,
                    const std::vector<std::string>& valid) {
  throw InputError(
      fmt::format("this run has no {} '{}'{}; it has: {}", what, name,
                  did_you_mean(name, std::vector<std::string_view>{valid.begin(), valid.end()}),
                  valid.empty() ? "none" : short_list(valid, 32)));
}

AttemptMatcher::AttemptMatcher(const std::vector<std::string>& devices, FaultSelection wanted)
    : wanted_{std::move(wanted)},
      from_{devices_named(devices, wanted_.from)},
      to_{devices_named(devices, wanted_.to)} {}

bool AttemptMatcher::is_on_the_pair(const std::string& initiator, const std::string& target,
                                    bool directed) const {
  return (wanted_.from.empty() && wanted_.to.empty()) ||
         (from_.contains(initiator) && to_.contains(target)) ||
         ((wanted_.both_ways || !directed) && from_.contains(target) && to_.contains(initiator));
}

bool AttemptMatcher::matches(const Attempt& attempt) const {
  return is_on_the_pair(attempt.initiator, attempt.target, attempt.directed) &&
         wanted_.has_case_of(attempt) &&
         (wanted_.attempt.empty() || attempt.id.str() == wanted_.attempt);
}

bool AttemptMatcher::shares_a_device(const Attempt& attempt) const {
  const auto is_one = [&](const std::string& device) {
    return from_.contains(device) || to_.contains(device);
  };
  return is_one(attempt.initiator) || is_one(attempt.target);
}

}  // namespace pairqual
