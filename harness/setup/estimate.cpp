#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/setup/preparation.hpp"

namespace pairqual {
namespace {

constexpr Seconds long_run{60};
// Rank 0's own work for an attempt, which a large plan cannot outrun (docs/performance.md).
constexpr Seconds conducting_an_attempt{40e-6};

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
    slowest = std::min(slowest, facts.software ? backend_named(device.port.backend).software_gbps
                                               : facts.rate_gbps.value_or(10));
  }
  return slowest;
}

// Disjoint pairs run at once, so the busiest device sets the time.
std::size_t busiest_device_turns(const PairSet& pairs) {
  std::vector<std::size_t> turns(pairs.device_count() + 1);
  for (const Pair pair : pairs.list()) {
    ++turns[pair.initiator];
    turns[pair.target] += pair.target == pair.initiator ? 0 : 1;
  }
  return std::ranges::max(turns);
}

// One repetition of some cases.
struct Work {
  Seconds per_pair{};
  std::size_t cases = 0;
  Seconds under_load{};
};

Work work_of(bool only_quick, const Preparation& prepared, const PlanOptions& options) {
  if (options.command)
    return {options.command->timeout * options.cases.size(), options.cases.size()};
  const double gbps = slowest_gbps(prepared.fleet);
  const auto counts = [&](const Case& workload) {
    return !only_quick || workload.level == Level::quick;
  };
  Work work;
  for (const Case& workload : options.pair_cases()) {
    if (!counts(workload)) continue;
    work.per_pair += estimate(workload, gbps);
    ++work.cases;
  }
  for (const LoadRound& round : prepared.load) {
    const Case& workload = options.cases[options.index_of_case(round.case_name).value()];
    // Its pairs also send while the queues fill, and then until the last has measured.
    if (round.pairs.size() > 1 && counts(workload))
      work.under_load += estimate(workload, gbps) + timed_duration(workload) / 2;
  }
  return work;
}

}  // namespace

Estimate estimate_run(const Preparation& prepared, const PlanOptions& options) {
  const auto time_of = [&](const Work& work, std::size_t turns, std::size_t pairs) {
    const Seconds sweeps =
        std::max(work.per_pair * turns, conducting_an_attempt * pairs * work.cases);
    const Seconds time = (sweeps + work.under_load) * options.repeat;
    return std::max(time, options.duration.value_or(time));
  };
  const Work work = work_of(/*only_quick=*/false, prepared, options);
  const PairSet& planned = prepared.pairs.planned;
  const std::size_t turns = busiest_device_turns(planned);
  Estimate result{.total = time_of(work, turns, planned.size())};
  const auto offer = [&](std::string_view flags, Seconds time) {
    if (time > Seconds{} && 2 * time <= result.total)
      result.quicker.push_back(fmt::format("{} with {}", format_duration(time), flags));
  };
  const auto with_targets = [&](std::size_t each) {
    return time_of(work, 2 * each, each * planned.device_count());
  };
  if (const std::size_t hosts = prepared.fleet.hosts.size(); hosts > 1 && !options.pairs.modes.rail)
    offer("--pairs rail", with_targets(options.pairs.undirected ? hosts / 2 : hosts - 1));
  offer("--pairs sample:4", with_targets(4));
  if (!options.cases_named)
    offer("--level quick",
          time_of(work_of(/*only_quick=*/true, prepared, options), turns, planned.size()));
  return result;
}

std::optional<std::string> long_run_notice(const Preparation& prepared,
                                           const PlanOptions& options) {
  // A command's timeout says little of its usual length.
  if (options.command) return std::nullopt;
  const Estimate forecast = estimate_run(prepared, options);
  if (forecast.total < long_run) return std::nullopt;
  return fmt::format("estimated time if all pass: {}{}{}", format_duration(forecast.total),
                     forecast.quicker.empty() ? "" : "; it would take ",
                     join(forecast.quicker, " or "));
}

}  // namespace pairqual
