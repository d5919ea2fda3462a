#include "matrix/speed/load_follow_ups.hpp"

#include <algorithm>
#include <map>

#include "matrix/outcomes/device_labels.hpp"
#include "matrix/speed/load.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

constexpr std::size_t max_run_alone = 32;

// Spreads the runs over switches or hosts, so that one bottleneck cannot use them all up.
class Spreader {
 public:
  explicit Spreader(const AttemptTable& table) : table_{table} {}

  void count(const Flow& flow) {
    ++total;
    for (const End end : both_ends) ++runs_at(flow, end);
  }

  std::size_t runs_near(const Flow& flow) {
    return runs_at(flow, End::initiator) + runs_at(flow, End::target);
  }

  std::size_t total = 0;

 private:
  std::size_t& runs_at(const Flow& flow, End end) {
    const DeviceIndex device = flow.witness->pair[end];
    const std::string leaf = switch_of(table_, device);
    return runs_[{leaf, leaf.empty() ? table_.host_of(device) : 0}];
  }

  const AttemptTable& table_;
  std::map<std::pair<std::string, HostIndex>, std::size_t> runs_;
};

// Of the flows that failed, or of those that did not.
std::vector<const Row*> sufferers_to_run_alone(const AttemptTable& table,
                                               const LoadResults& results, bool failed) {
  Spreader spreader{table};
  std::vector<const Flow*> open;
  for (const Flow& flow : results.flows) {
    if (flow.failed() != failed) continue;
    if (flow.unloaded.tried_alone) {
      spreader.count(flow);
    } else if (flow.state == FlowState::suffers) {
      open.push_back(&flow);
    }
  }
  std::vector<const Row*> chosen;
  while (!open.empty() && spreader.total < max_run_alone) {
    const auto next = std::ranges::min_element(open, {}, [&](const Flow* flow) {
      return std::pair{spreader.runs_near(*flow), flow->gbps.value_or(0)};
    });
    spreader.count(**next);
    chosen.push_back((*next)->witness);
    open.erase(next);
  }
  return chosen;
}

}  // namespace

LoadFollowUps load_follow_ups(const StoredRun& run) {
  if (run.record.plan.load.empty()) return {};
  const AttemptTable table{{&run, 1}};
  const LoadResults results = judge_load(table, ListedPorts{table}, 0);
  std::vector<const Row*> alone = sufferers_to_run_alone(table, results, true);
  alone.insert(alone.end(), results.baselines.begin(), results.baselines.end());
  // One more trial of a round clears all the flows in it that were slow by chance.
  if (alone.empty() && !results.to_repeat.empty())
    return {.rounds = {results.to_repeat.begin(), results.to_repeat.end()}};
  if (alone.empty()) alone = sufferers_to_run_alone(table, results, false);
  LoadFollowUps wanted;
  for (const Row* row : alone) {
    const Attempt& attempt = *row->attempt;
    wanted.alone.push_back({{attempt.initiator, attempt.target}, attempt.case_name});
  }
  return wanted;
}

}  // namespace pairqual
