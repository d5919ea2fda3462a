#include "matrix/findings/next_tests.hpp"

#include <set>

#include "matrix/causes/controls.hpp"
#include "matrix/speed/degradation.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

// Turns the table's numbers back into the plan's, and asks for no control twice.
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

  void add_controls(const OutcomeMatrix& matrix) {
    const Diagnosis diagnosis = diagnose(matrix);
    if (diagnosis.causes.empty()) return;
    const ControlChooser chooser{matrix, diagnosis, [this](Pair pair) { return allows(pair); }};
    for (const Cause& cause : diagnosis.causes) {
      for (const Control& control : chooser.controls_for(cause)) {
        if (!asked_.emplace(control.pair, control.workload).second) continue;
        list_.push_back({as_planned(control.pair), table_.cases()[control.workload],
                         Purpose::control, matrix.severity() == Severity::degraded});
      }
    }
  }

  void add_lone_runs(const std::vector<LoneRun>& runs) {
    for (const LoneRun& run : runs) {
      if (!allows(run.pair)) continue;
      asked_.emplace(run.pair, run.workload);
      list_.push_back({as_planned(run.pair), table_.cases()[run.workload], run.purpose, true});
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
  std::set<std::pair<Pair, CaseIndex>> asked_;
  std::vector<FollowUp> list_;
};

}  // namespace

std::vector<FollowUp> next_tests(const StoredRun& run, const PairSet& allowed) {
  const AttemptTable table{{&run, 1}};
  Requests requests{table, run.record.plan, allowed};
  Degradation degradation = find_degradation(table);
  requests.add_lone_runs(degradation.lone_runs);
  requests.add_controls(failure_matrix(table));
  // While slow results are still being confirmed, it is too early to ask what they have in common.
  if (degradation.lone_runs.empty()) {
    requests.add_controls({table, std::move(degradation.entries), Severity::degraded});
  }
  return requests.take();
}

}  // namespace pairqual
