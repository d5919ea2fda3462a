// describe_plan(): what a dry run prints.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/conductor/preparation.hpp"

namespace pairqual {
namespace {

// A rough model: a fixed cost for setting up, memory filled, pinned and checked at 1 GB/s, and the
// payload at half the slowest port's rate.
Seconds estimate(const Case& workload, double gbps) {
  const std::uint64_t memory = memory_needed(workload);
  return Seconds{0.01 * static_cast<double>(workload.domains.size()) +
                 static_cast<double>(memory) / 1e9 +
                 static_cast<double>(payload_bytes(workload)) * 8e-9 / (gbps / 2)} +
         timed_duration(workload);
}

double slowest_gbps(const Fleet& fleet) {
  double slowest = 400;
  for (const Device& device : fleet.devices) {
    const DeviceInventory& facts = device.described.inventory;
    const double software_gbps = facts.link_layer == "sim" ? 40 : 1;
    slowest = std::min(slowest, facts.software ? software_gbps : facts.rate_gbps.value_or(10));
  }
  return slowest;
}

std::string pair_lines(const Preparation& prepared, const std::vector<Pair>& pairs) {
  constexpr std::size_t most_listed = 64;
  std::string lines;
  for (const Pair pair : std::span{pairs}.first(std::min(pairs.size(), most_listed))) {
    lines += fmt::format("  {} -> {}\n", prepared.fleet.devices[pair.initiator].name.full(),
                         prepared.fleet.devices[pair.target].name.full());
  }
  if (pairs.size() > most_listed)
    lines += fmt::format("  and {} more\n", pairs.size() - most_listed);
  return lines;
}

std::string case_lines(const RunOptions& options) {
  std::string lines = fmt::format("{:<32}{:>12}{:>20}\n", "Case", "Payload", "Memory per device");
  for (const Case& workload : options.cases) {
    lines +=
        fmt::format("{:<32}{:>12}{:>20}\n", workload.name, format_size(payload_bytes(workload)),
                    format_size(memory_needed(workload)));
  }
  return lines;
}

}  // namespace

std::string describe_plan(const Preparation& prepared, const RunOptions& options) {
  const Fleet& fleet = prepared.fleet;
  const std::vector<Pair> pairs = prepared.pairs.planned.list();
  std::string text =
      fmt::format("Dry run{}: nothing is sent.\n\n{} on {}, {}:\n{}\n",
                  options.synthetic() ? " (synthetic)" : "",
                  count_of(fleet.devices.size(), "device"), count_of(fleet.hosts.size(), "host"),
                  count_of(pairs.size(), "directed pair"), pair_lines(prepared, pairs));
  Seconds per_pair{};
  for (const Case& workload : options.cases) per_pair += estimate(workload, slowest_gbps(fleet));
  if (options.exec) per_pair = options.exec->timeout;
  text += options.exec ? fmt::format("Command: {}\n", join(options.exec->command, " "))
                       : case_lines(options);
  // Disjoint pairs run at once, so the busiest device sets the time.
  std::vector<std::size_t> turns(fleet.devices.size() + 1);
  for (const Pair pair : pairs) {
    ++turns[pair.initiator];
    turns[pair.target] += pair.target == pair.initiator ? 0 : 1;
  }
  const Seconds total = per_pair * static_cast<double>(std::ranges::max(turns)) * options.repeat;
  text += fmt::format("\n{}; estimated time {}: {}\n",
                      count_of(pairs.size() * options.cases.size() * options.repeat, "attempt"),
                      options.exec ? "at most" : "if all pass",
                      format_duration(std::max(total, options.duration.value_or(total))));
  for (const auto& [device, trouble] : prepared.set_aside)
    text += fmt::format("Untested: {}: {}\n", device, trouble.reason);
  for (const std::string& warning : prepared.warnings)
    text += fmt::format("Warning: {}\n", warning);
  return printable(text);
}

}  // namespace pairqual
