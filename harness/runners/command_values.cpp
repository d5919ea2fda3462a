#include "harness/runners/command_values.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace pairqual {
namespace {

// What a program inside the queue's job calls the card.
std::string logical_name(const Device& device, const Host& host) {
  for (std::size_t index = 0; host.grant && index < host.grant->cards.size(); ++index) {
    if (std::to_string(host.grant->cards[index]) == device.name.device)
      return std::to_string(host.grant->logical[index]);
  }
  return device.name.on_host();
}

}  // namespace

std::map<std::string, std::string> placeholders_of(const Fleet& fleet, Pair pair) {
  const std::string initiator = fleet.devices[pair.initiator].name.on_host();
  const std::string target = fleet.devices[pair.target].name.on_host();
  const bool falls = natural_less(target, initiator);
  std::map<std::string, std::string> values{
      {"cards", falls ? target + "," + initiator : initiator + "," + target}};
  for (const End end : both_ends) {
    const Device& device = fleet.devices[pair[end]];
    const std::string role{name_of(end)};
    values.insert({{role, device.name.on_host()},
                   {role + "_host", device.name.host},
                   {role + "_logical", logical_name(device, fleet.hosts[device.host])},
                   {role + "_position", (end == End::initiator) == falls ? "1" : "0"},
                   {role + "_device", device.name.device},
                   {role + "_device_port", std::to_string(device.name.port)}});
    if (!device.address.empty()) values[role + "_ip"] = device.address;
  }
  return values;
}

std::vector<Attempt> attempts_of_rows(std::span<const SizeRow> rows, const ExecOptions& exec,
                                      const Attempt& whole, std::size_t earlier_parts) {
  std::vector<Attempt> parts;
  if (rows.size() == 1) return parts;  // it would only repeat the whole
  for (const SizeRow& row : rows) {
    // Tools print 0 for a figure that is too small for their format.
    const double gbps = row.bandwidth.value_or(0) * exec.gbps_per_unit;
    const double us = row.latency.value_or(0);
    const bool has_bandwidth = gbps > 0 && std::isfinite(gbps);
    if (!has_bandwidth && us <= 0) continue;
    Attempt& part = parts.emplace_back(whole);
    part.id = fmt::format("{}.{}", whole.id.str(), earlier_parts + parts.size());
    part.case_name = fmt::format("{}/{}", whole.case_name.str(), row.bytes);
    part.seconds = {};
    part.request_bytes = row.bytes;
    part.gbps = has_bandwidth ? std::optional{gbps} : std::nullopt;
    part.latency.reset();
    if (us > 0) part.latency = Latency{us, us, us};
  }
  return parts;
}

}  // namespace pairqual
