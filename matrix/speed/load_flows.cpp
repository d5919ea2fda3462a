// What one run measured under load, gathered by round and by target.
#include <algorithm>
#include <map>

#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {
namespace {

// With --rdma-cm a pair's attempts are undirected, and lie among those of its reverse.
void for_rows_of(const AttemptTable& table, std::uint32_t run, Pair pair, const auto& visit) {
  for (const Link link : {Link{pair}, Link{unordered(pair), true}}) {
    for (const Cell& cell : table.cells_of(link)) {
      for (const Row& row : cell.rows) {
        if (row.run == run && row.pair == pair) visit(row);
      }
    }
  }
}

bool is_shared_failure(const Row* row) {
  return row->attempt->outcome == Outcome::fail && !row->attempt->failed_end;
}

double gbps_of(const Row* row) {
  return row->attempt->gbps.value_or(0);
}

bool has_bandwidth(const Row* row) {
  return row->attempt->outcome == Outcome::pass && row->attempt->gbps;
}

class Reader {
 public:
  Reader(const AttemptTable& table, std::uint32_t run) : table_{table}, run_{run} {}

  LoadResults read() {
    const std::vector<LoadRound>& rounds = table_.runs()[run_].record.plan.load;
    for (RoundIndex index = 0; index < rounds.size(); ++index) read_round(index, rounds[index]);
    read_unplanned_failures();
    for (auto& entry : trials_) results_.trials.push_back(std::move(entry.second));
    return std::move(results_);
  }

 private:
  void read_round(RoundIndex index, const LoadRound& round) {
    const auto workload = table_.find_case(round.case_name);
    if (!workload) return;
    std::map<DeviceIndex, Flow> flows;
    for (const NamedPair& named : round.pairs) {
      const auto pair = table_.find_pair(named.initiator, named.target);
      if (!pair) continue;
      Flow& flow =
          flows.try_emplace(pair->target, Flow{index, *workload, pair->target}).first->second;
      flow.senders.push_back(pair->initiator);
      for_rows_of(table_, run_, *pair, [&](const Row& row) {
        if (row.workload != *workload || !row.attempt->load_round) return;
        const std::uint32_t number = *row.attempt->load_round;
        trials_.try_emplace(number, Trial{number, index}).first->second.rows.push_back(&row);
        flow.rows.push_back(&row);
        planned_.insert(row.attempt);
      });
    }
    for (auto& entry : flows) add(std::move(entry.second));
  }

  void read_unplanned_failures() {
    for (const Attempt& attempt : table_.runs()[run_].attempts) {
      if (attempt.outcome != Outcome::fail || !attempt.load_round || planned_.contains(&attempt))
        continue;
      const auto pair = table_.find_pair(attempt.initiator, attempt.target);
      if (!pair) continue;
      for_rows_of(table_, run_, *pair, [&](const Row& row) {
        if (row.attempt != &attempt) return;
        add({.round = unplanned_round,
             .workload = row.workload,
             .target = pair->target,
             .senders = {pair->initiator},
             .rows = {&row}});
      });
    }
  }

  void add(Flow flow) {
    sum_senders(flow);
    if (const auto failure = std::ranges::find_if(flow.rows, is_shared_failure);
        failure != flow.rows.end()) {
      flow.witness = *failure;
    } else if (flow.gbps) {
      flow.witness = std::ranges::max(
          flow.rows, {}, [](const Row* row) { return has_bandwidth(row) ? gbps_of(row) : -1; });
    } else {
      return;
    }
    flow.unloaded = unloaded(*flow.witness);
    results_.flows.push_back(std::move(flow));
  }

  static void sum_senders(Flow& flow) {
    std::map<std::uint32_t, std::vector<const Row*>> by_trial;
    for (const Row* row : flow.rows) by_trial[*row->attempt->load_round].push_back(row);
    for (auto& [number, rows] : by_trial) {
      // A run that was killed has journalled only some of a trial's senders.
      if (rows.size() < flow.senders.size() || std::ranges::none_of(rows, has_bandwidth)) continue;
      double sum = 0;
      for (const Row* row : rows) sum += has_bandwidth(row) ? gbps_of(row) : 0;
      flow.gbps = std::max(sum, flow.gbps.value_or(0));
      ++flow.tries;
    }
  }

  [[nodiscard]] Unloaded unloaded(const Row& witness) const {
    Unloaded found;
    for_rows_of(table_, run_, witness.pair, [&](const Row& row) {
      if (row.attempt->load_round) return;
      found.fails = found.fails || row.attempt->outcome == Outcome::fail;
      if (row.workload != witness.workload || !row.attempt->alone) return;
      found.tried_alone = true;
      found.passes = found.passes || row.attempt->outcome == Outcome::pass;
      if (has_bandwidth(&row)) found.gbps = std::max(found.gbps, row.attempt->gbps);
    });
    return found;
  }

  const AttemptTable& table_;
  std::uint32_t run_;
  std::map<std::uint32_t, Trial> trials_;
  std::set<const Attempt*> planned_;
  LoadResults results_;
};

}  // namespace

LoadResults read_load_results(const AttemptTable& table, std::uint32_t run) {
  return Reader{table, run}.read();
}

}  // namespace pairqual::diagnosis
