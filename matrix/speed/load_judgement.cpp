// Which flows suffer from the load, and which runs would settle the doubtful ones.
#include <algorithm>
#include <limits>
#include <map>

#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {
namespace {

// A flow is slow only if it is in so many trials. Software devices' figures vary far more.
constexpr std::uint32_t trials_on_hardware = 2;
constexpr std::uint32_t trials_on_software = 3;

// Flows should be equally fast if all of this is equal.
struct FlowKind {
  bool software = false;
  bool within_host = false;
  bool may_collide = false;
  double rated_gbps = 0;

  auto operator<=>(const FlowKind&) const = default;
};

// What the software devices of a round moved together.
struct RoundTotals {
  CaseIndex workload = 0;
  std::uint32_t trials = 0;
  double best_gbps = 0;
  double worst_gbps = std::numeric_limits<double>::infinity();
};

class Judge {
 public:
  Judge(const AttemptTable& table, const ListedPorts& ports, std::uint32_t run)
      : table_{table},
        ports_{ports},
        fraction_{table.runs()[run].record.degradation.of_median},
        result_{read_load_results(table, run)} {
    for (const Trial& trial : result_.trials) add_to_totals(trial);
  }

  LoadResults judge() {
    std::map<FlowKind, std::vector<Flow*>> by_kind;
    for (Flow& flow : result_.flows) by_kind[flow_kind(*flow.witness)].push_back(&flow);
    for (const auto& [kind, like] : by_kind) judge_like_flows(like, kind.software);
    return std::move(result_);
  }

 private:
  [[nodiscard]] FlowKind flow_kind(const Row& row) const {
    const PairLimits limits = ports_.limits_of(row);
    if (limits.software) return {.software = true};
    return {false, table_.within_host(row.pair), limits.may_collide, limits.rated_gbps};
  }

  void add_to_totals(const Trial& trial) {
    double sum = 0;
    double passed = 0;
    for (const Row* row : trial.rows) {
      if (row->attempt->outcome != Outcome::pass) continue;
      ++passed;
      if (ports_.limits_of(*row).software) sum += row->attempt->gbps.value_or(0);
    }
    // A round does not look held back for having lost some of its pairs.
    const double if_whole = sum * static_cast<double>(trial.rows.size()) / std::max(passed, 1.0);
    RoundTotals& totals = totals_[trial.round];
    totals.workload = trial.rows.front()->workload;
    ++totals.trials;
    totals.best_gbps = std::max(totals.best_gbps, if_whole);
    totals.worst_gbps = std::min(totals.worst_gbps, sum);
  }

  void judge_like_flows(const std::vector<Flow*>& like, bool software) {
    double best_gbps = 0;
    bool has_baseline = false;
    const Flow* fastest_untried = nullptr;
    for (const Flow* flow : like) {
      best_gbps = std::max({best_gbps, flow->gbps.value_or(0), flow->unloaded.gbps.value_or(0)});
      if (flow->failed() || flow->unloaded.fails) continue;
      has_baseline = has_baseline || flow->unloaded.tried_alone;
      if (fastest_untried == nullptr || flow->gbps > fastest_untried->gbps) fastest_untried = flow;
    }
    // Where every pair is held back alike, only a run alone shows it.
    if (!has_baseline && fastest_untried != nullptr)
      result_.baselines.push_back(fastest_untried->witness);
    for (Flow* flow : like) flow->state = state_of(*flow, best_gbps, software);
  }

  FlowState state_of(const Flow& flow, double like_gbps, bool software) {
    const std::optional<double> alone = flow.unloaded.gbps;
    const FlowState suffering = flow.unloaded.passes ? FlowState::congested : FlowState::suffers;
    if (flow.unloaded.fails) return FlowState::bad_alone;
    if (flow.failed()) return suffering;
    const PairLimits ports = ports_.limits_of(*flow.witness);
    if (*flow.gbps >= fraction_ * ports.without_luck(alone.value_or(like_gbps))) {
      // A software device's figure may halve by chance.
      const double limit = fraction_ * ports.without_luck(like_gbps) / (software ? 4 : 1);
      const bool always_slow = alone && std::max(*alone, *flow.gbps) < limit;
      return always_slow ? FlowState::bad_alone : FlowState::fine;
    }
    const std::uint32_t needed = software ? trials_on_software : trials_on_hardware;
    if (!software) {
      if (flow.tries >= needed) return suffering;
    } else if (const auto proof = round_that_outdoes(flow.round, 1); !proof) {
      return FlowState::fine;
    } else if (flow.tries >= needed && round_that_outdoes(flow.round, needed)) {
      return suffering;
    } else {
      ask_for_trials(*proof, needed);
    }
    ask_for_trials(flow.round, needed);
    return FlowState::unrepeated;
  }

  // Software devices share their CPUs, so under load they all slow down. The CPUs are not the limit
  // of a round only if they moved much more in every trial of another.
  [[nodiscard]] std::optional<RoundIndex> round_that_outdoes(RoundIndex round,
                                                             std::uint32_t least_trials) const {
    if (!totals_.contains(round)) return std::nullopt;  // a damaged journal has no trial of it
    const RoundTotals& own = totals_.at(round);
    std::optional<RoundIndex> best;
    for (const auto& [index, totals] : totals_) {
      if (totals.workload != own.workload || totals.trials < least_trials) continue;
      if (own.best_gbps >= fraction_ * totals.worst_gbps) continue;
      if (!best || totals.worst_gbps > totals_.at(*best).worst_gbps) best = index;
    }
    return best;
  }

  void ask_for_trials(RoundIndex round, std::uint32_t needed) {
    if (totals_.contains(round) && totals_.at(round).trials < needed)
      result_.to_repeat.insert(round);
  }

  const AttemptTable& table_;
  const ListedPorts& ports_;
  double fraction_;
  std::map<RoundIndex, RoundTotals> totals_;
  LoadResults result_;
};

}  // namespace

LoadResults judge_load(const AttemptTable& table, const ListedPorts& ports, std::uint32_t run) {
  return Judge{table, ports, run}.judge();
}

}  // namespace pairqual::diagnosis
