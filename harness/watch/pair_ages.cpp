#include "harness/watch/pair_ages.hpp"

#include <algorithm>
#include <tuple>

#include "base/sorted.hpp"

namespace pairqual {

PairAges::PairAges(std::span<const PairTimes> times) {
  for (const PairTimes& one : times) times_[{one.initiator.str(), one.target.str()}] = one;
}

void PairAges::add(const StoredRun& run, Interned last_workload) {
  for (const Attempt& attempt : run.attempts) {
    if (attempt.case_name == device_check_case) continue;
    PairTimes& times = times_[{attempt.initiator.str(), attempt.target.str()}];
    times.initiator = attempt.initiator;
    times.target = attempt.target;
    const bool failed = attempt.outcome == Outcome::fail;
    // A control runs only one of the pair's cases.
    if (attempt.purpose != Purpose::planned && !failed) continue;
    if (!failed && attempt.workload != last_workload) continue;
    times.tried = attempt.time;
    if (!attempt.has_result() && attempt.outcome != Outcome::not_applicable) continue;
    times.tested = attempt.time;
    times.applicable = attempt.has_result();
  }
}

void PairAges::forget(const std::function<bool(const std::string&)>& is_changed_device) {
  std::erase_if(times_, [&](const auto& entry) {
    return is_changed_device(entry.second.initiator) || is_changed_device(entry.second.target);
  });
}

PairTimes PairAges::of(Interned initiator, Interned target, Timestamp now) const {
  const auto found = times_.find({initiator.str(), target.str()});
  if (found == times_.end() || found->second.tried > now) return {initiator, target};
  return found->second;
}

std::vector<PairTimes> PairAges::list() const {
  return transformed(times_, [](const auto& entry) { return entry.second; });
}

std::vector<Pair> PairAges::choose(std::span<const Interned> devices,
                                   std::span<const Pair> candidates, std::uint32_t each,
                                   Timestamp now) const {
  auto ranked = transformed(candidates, [&](Pair pair) {
    // Pairs that are equally far apart share few devices, so they can run at once.
    const std::size_t apart = (pair.target + devices.size() - pair.initiator) % devices.size();
    return std::tuple{of(devices[pair.initiator], devices[pair.target], now).tried, apart, pair};
  });
  std::ranges::sort(ranked);
  // A test of a device with itself is cheap, and must not push one of its peers out.
  std::vector<PerEnd<std::uint32_t>> turns(devices.size());
  std::vector<Pair> chosen;
  for (const auto& entry : ranked) {
    const Pair pair = std::get<Pair>(entry);
    if (pair.initiator != pair.target) {
      if (turns[pair.initiator].initiator == each || turns[pair.target].target == each) continue;
      ++turns[pair.initiator].initiator;
      ++turns[pair.target].target;
    }
    chosen.push_back(pair);
  }
  return chosen;
}

}  // namespace pairqual
