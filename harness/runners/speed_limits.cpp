#include "harness/runners/speed_limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "matrix/speed/port_limits.hpp"

namespace pairqual {
namespace {

// A label's inventory has no rate, because nothing says that a user's program should fill the link.
const DeviceInventory& port_behind(const Device& device, const Fleet& fleet) {
  if (device.label && !fleet.free_labels && device.host < fleet.hosts.size()) {
    const auto& known = fleet.hosts[device.host].survey.labelled.facts;
    if (const auto port = known.find(device.name.on_host()); port != known.end())
      return port->second;
  }
  return device.described.inventory;
}

std::optional<double> rate_of(const Attempt& attempt) {
  return attempt.extras->limits ? attempt.extras->limits->rate_gbps : std::nullopt;
}

std::string no_limit_for(std::string_view flag, std::optional<double> rate) {
  return rate ? fmt::format("{} has no limit for ports of {:g} Gb/s", flag, *rate)
              : fmt::format("{} depends on the port's rate, which is not known", flag);
}

std::string for_its_rate(const RateLimit& limit, std::optional<double> rate) {
  return rate && limit.depends_on_rate() ? fmt::format(", the limit for ports of {:g} Gb/s", *rate)
                                         : "";
}

}  // namespace

PairSpeedLimits::PairSpeedLimits(SpeedLimits limits, const Fleet& fleet)
    : limits_{std::move(limits)} {
  if (!limits_.min_gbps.depends_on_rate() && !limits_.max_latency_us.depends_on_rate()) return;
  HostInventory all;
  for (const Device& device : fleet.devices) all.devices.push_back(port_behind(device, fleet));
  const PortModels models{std::span{&all, 1}};
  for (const DeviceInventory& port : all.devices) {
    rates_.push_back(usual_rate_gbps(port, models.usual_for(port), spreads_over_bonds(port)));
  }
}

std::optional<LimitsAtRate> PairSpeedLimits::of(Pair pair) const {
  if (rates_.empty()) return std::nullopt;
  // An unknown rate is the least.
  const std::optional<double> rate = std::min(rates_[pair.initiator], rates_[pair.target]);
  return LimitsAtRate{rate, limits_.min_gbps.at(rate), limits_.max_latency_us.at(rate)};
}

std::vector<std::string> PairSpeedLimits::warnings(const Fleet& fleet) const {
  std::vector<std::string> warnings;
  const auto check = [&](std::string_view flag, const RateLimit& limit) {
    if (!limit.depends_on_rate()) return;
    std::map<std::optional<double>, std::vector<std::string>> uncovered;
    bool any_covered = false;
    for (std::size_t index = 0; index < rates_.size(); ++index) {
      if (!fleet.devices[index].usable()) continue;
      if (limit.at(rates_[index])) {
        any_covered = true;
      } else {
        uncovered[rates_[index]].push_back(fleet.devices[index].name.full());
      }
    }
    for (const auto& [rate, devices] : uncovered) {
      const std::string problem = no_limit_for(flag, rate) + ": " + short_list(devices);
      const char* const remedy = rate                ? "Add a limit for that rate"
                                 : fleet.free_labels ? "Give a plain number, or add --verbs-devices"
                                                     : "Give a plain number";
      if (!any_covered) throw InputError(fmt::format("{}. {}", problem, remedy));
      warnings.push_back(problem + ". A figure with no limit counts as skipped");
    }
  };
  check("--min-gbps", limits_.min_gbps);
  check("--max-latency-us", limits_.max_latency_us);
  return warnings;
}

std::optional<Fault> below_limits(const SpeedLimits& limits, const Attempt& attempt) {
  const std::optional<double> rate = rate_of(attempt);
  const std::optional<double> least = limits.min_gbps.at(rate);
  const std::optional<double> most = limits.max_latency_us.at(rate);
  Fault fault{.kind = FaultKind::slow, .phase = Phase::poll, .time = now_utc()};
  if (attempt.gbps && !attempt.load_round && least && *attempt.gbps < *least) {
    fault.summary = fmt::format("{:.3g} Gb/s is under --min-gbps {:g}{}", *attempt.gbps, *least,
                                for_its_rate(limits.min_gbps, rate));
  } else if (attempt.latency && most && attempt.latency->p50_us > *most) {
    fault.summary =
        fmt::format("a median of {:.1f} us is over --max-latency-us {:g}{}",
                    attempt.latency->p50_us, *most, for_its_rate(limits.max_latency_us, rate));
  } else {
    return std::nullopt;
  }
  return fault;
}

void skip_if_not_judged(const SpeedLimits& limits, Attempt& attempt) {
  const std::optional<double> rate = rate_of(attempt);
  const auto check = [&](std::string_view flag, const RateLimit& limit) {
    if (attempt.outcome != Outcome::pass || !limit || limit.at(rate)) return;
    attempt.outcome = Outcome::skip;
    attempt.reason = no_limit_for(flag, rate);
  };
  if (attempt.gbps && !attempt.load_round) check("--min-gbps", limits.min_gbps);
  if (attempt.latency) check("--max-latency-us", limits.max_latency_us);
}

}  // namespace pairqual
