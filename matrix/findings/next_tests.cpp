#include "matrix/findings/next_tests.hpp"

#include <algorithm>
#include <map>

#include "matrix/causes/controls.hpp"
#include "matrix/outcomes/host_controls.hpp"
#include "matrix/speed/degradation.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

// Controls are repeated for this long, or for this share of the plan's time if that is more.
constexpr Seconds time_for_controls{60};
constexpr double share_of_the_plan = 0.25;

// What one question may take of it now.
Seconds time_to_repeat_controls(const StoredRun& run) {
  // By start or resume, the first and the last moment of the controls, and of the other attempts.
  std::map<std::pair<std::uint32_t, bool>, std::pair<Timestamp, Timestamp>> spans;
  for_each_attempt(run, [&](const Attempt& attempt) {
    if (!attempt.time) return;
    const Timestamp end =
        *attempt.time + std::chrono::duration_cast<Timestamp::duration>(attempt.seconds);
    auto& span = spans
                     .try_emplace({attempt.inventory, attempt.purpose == Purpose::control},
                                  *attempt.time, end)
                     .first->second;
    span.second = std::max(span.second, end);
  });
  Seconds plan{};
  Seconds controls{};
  for (const auto& [key, span] : spans) (key.second ? controls : plan) += span.second - span.first;
  return std::max(Seconds{},
                  (std::max(time_for_controls, share_of_the_plan * plan) - controls) / 4);
}

// Turns the table's numbers back into the plan's.
class Requests {
 public:
  Requests(const AttemptTable& table, const Plan& plan, const PairSet& allowed)
      : table_{table}, allowed_{allowed}, in_plan_(table.devices().size(), UINT32_MAX) {
    DeviceIndex index = 0;
    for (const DeviceIndex device : table.devices_of(plan)) in_plan_[device] = index++;
  }

  [[nodiscard]] bool allows(Pair pair) const {
    const Pair planned = as_planned(pair);
    return std::max(planned.initiator, planned.target) < allowed_.device_count() &&
           allowed_.contains(planned);
  }

  // `time` is as for ControlChooser.
  void add_controls(const Diagnosis& diagnosis, Seconds time, bool alone) {
    const ControlChooser chooser{diagnosis, [this](Pair pair) { return allows(pair); }, time};
    for (const Control& control : chooser.all_controls()) {
      list_.push_back({as_planned(control.pair), table_.cases()[control.like->workload],
                       Purpose::control, alone});
    }
  }

  void add_lone_runs(const std::vector<LoneRun>& runs) {
    for (const LoneRun& run : runs) {
      if (!allows(run.pair)) continue;

      list_.push_back({as_planned(run.pair), table_.cases()[run.workload], run.purpose, true});
    }
  }

  void add_memory_controls(const std::vector<MemoryControl>& controls) {
    for (const MemoryControl& control : controls) {
      if (!allows(control.pair)) continue;
      list_.push_back({as_planned(control.pair), table_.cases()[control.workload], Purpose::control,
                       false, control.in_host_memory});
    }
  }

  std::vector<FollowUp> take() { return std::move(list_); }

 private:
  [[nodiscard]] Pair as_planned(Pair pair) const {
    return {in_plan_[pair.initiator], in_plan_[pair.target]};
  }

  const AttemptTable& table_;
  const PairSet& allowed_;
  std::vector<DeviceIndex> in_plan_;

  std::vector<FollowUp> list_;
};

}  // namespace

std::vector<FollowUp> next_tests(const StoredRun& run, const PairSet& allowed) {
  const AttemptTable table{{&run, 1}};
  Requests requests{table, run.record.plan, allowed};
  Degradation degradation = find_degradation(table);
  requests.add_lone_runs(degradation.lone_runs);
  const auto ask_about_all_but = [&](const RowSet& left_out) {
    const Outcomes failures{table, passes_and_failures(table, degradation.slow, left_out)};
    if (failures.bad().empty()) return;
    requests.add_controls(Diagnosis{failures, devices_with_own_faults(table)},
                          time_to_repeat_controls(run), false);
  };
  const HostControls memory{table};
  requests.add_memory_controls(memory.wanted);
  // While host memory is still being tried, it is too early to ask which NIC is at fault.
  RowSet not_the_nics = memory.only_in_gpu;
  if (!memory.wanted.empty()) not_the_nics.insert(memory.undecided.begin(), memory.undecided.end());
  ask_about_all_but(not_the_nics);
  if (!memory.only_in_gpu.empty()) ask_about_all_but(rows_beside_gpu_faults(table, memory));
  // While slow results are still being confirmed, it is too early to ask what they have in common.
  if (degradation.lone_runs.empty() && !degradation.results.whole.empty()) {
    const Outcomes speeds{table, std::move(degradation.results)};
    requests.add_controls(Diagnosis{speeds}, {}, true);
  }
  return requests.take();
}

}  // namespace pairqual
