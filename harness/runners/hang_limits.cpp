#include "harness/runners/hang_limits.hpp"

#include <algorithm>

namespace pairqual {

// A busy host can hold up even the shortest program for seconds.
HangLimits::HangLimits(const StoredRun& run, Seconds time_limit)
    : shortest_{std::clamp(time_limit / 5, Seconds{2}, Seconds{10})} {
  learn_from(run, run.record.workloads);
}

void HangLimits::learn_from(const StoredRun& earlier, std::span<const Workload> workloads) {
  for (const Workload& workload : workloads) learn_workload(earlier, workload);
}

void HangLimits::learn_workload(const StoredRun& earlier, const Workload& workload) {
  // Commands that share a --name are one test, but need not take the same time.
  const auto is_same = [&](const Workload& other) {
    return other.digest == workload.digest && other.named_parts == workload.named_parts;
  };
  if (!earlier.record.made_by("exec") || std::ranges::none_of(earlier.record.workloads, is_same))
    return;
  for (const Attempt& attempt : earlier.attempts) {
    if (attempt.outcome != Outcome::pass || attempt.variant != workload.variant) continue;
    Passes& passes = passes_[attempt.case_name];
    ++passes.count;
    passes.longest = std::max(passes.longest, attempt.seconds);
  }
}

void HangLimits::learn(const std::string& program, std::size_t host, Seconds pass) {
  Passes& passes = passes_[program];
  ++passes.count;
  passes.longest = std::max(passes.longest, pass);
  passes.warm_hosts.insert(host);
}

std::optional<HangLimits::Limit> HangLimits::limit(const std::string& program, std::size_t host,
                                                   Seconds time_left) const {
  constexpr std::uint64_t enough_passes = 3;
  const auto found = passes_.find(program);
  if (found == passes_.end()) return std::nullopt;
  const Passes& passes = found->second;
  const Seconds usual = std::max(3 * passes.longest, shortest_);
  // More patience where less is known, but the other pairs keep half of the time. A first start
  // may have to load or compile much that later ones find ready.
  Seconds patient = time_left / 2;
  if (passes.warm_hosts.contains(host))
    patient = std::min(patient, passes.count < enough_passes ? 2 * usual : usual);
  return Limit{std::max(usual, patient), passes.longest};
}

}  // namespace pairqual
