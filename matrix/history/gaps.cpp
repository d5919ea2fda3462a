// What runs left undone, and no later run has tested.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/records/round_counts.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_gap_sentences = 10;

// A watcher is nearly always in a round, and takes up the pairs of one that was killed by itself.
bool is_open_round(const StoredRun& run) {
  return run.record.state == RunState::running && run.record.labels.contains(watch_label) &&
         !run.lost.any() && run.record.untested_devices.empty();
}

bool has_ended(const Row& row) {
  return row.attempt->outcome != Outcome::skip && row.attempt->outcome != Outcome::error;
}

class GapFinder {
 public:
  GapFinder(const AttemptTable& table, const Chronology& order, const Standings& standings)
      : table_{table}, order_{order}, standings_{standings}, no_result_(table.runs().size()) {
    gaps_.links.fill(PairSet{table.devices().size()});
    for (const Row* row : standings.no_result) no_result_[row->run].push_back(row);
    for (std::uint32_t run = 0; run < table.runs().size(); ++run) {
      const StoredRun& one = table.runs()[run];
      if (order.is_future(one.record) || is_open_round(one)) continue;
      newest_ = run;
      any_closed_ = true;
    }
  }

  HistoryGaps find() {
    for (auto run = static_cast<std::uint32_t>(table_.runs().size()); run-- > 0;) add_run(run);
    if (const std::size_t count = gaps_.sentences.size(); count > max_gap_sentences + 1) {
      gaps_.sentences.resize(max_gap_sentences);
      gaps_.sentences.push_back(
          fmt::format("{} earlier runs also left tests undone.", count - max_gap_sentences));
    }
    return std::move(gaps_);
  }

 private:
  void note(Link link) { gaps_.links[link.undirected ? 1 : 0].insert(link.pair); }

  [[nodiscard]] bool is_settled(Link link, CaseIndex workload, std::uint32_t run) const {
    const Cell* cell = table_.find_cell(link, workload);
    if (cell == nullptr) return false;
    for (auto row = std::ranges::lower_bound(cell->rows, run, {}, &Row::run);
         row != cell->rows.end(); ++row) {
      if (has_ended(*row) &&
          (row->run == run ||
           standings_.makes_up_for({table_.runs()[run].record, row->attempt->case_name}, *row))) {
        return true;
      }
    }
    return false;
  }

  // Open rounds alone never pass.
  [[nodiscard]] bool may_stay_open(std::uint32_t run) const {
    return any_closed_ && is_open_round(table_.runs()[run]);
  }

  [[nodiscard]] bool was_tested_before(Link link, CaseIndex workload, std::uint32_t run) const {
    const Cell* cell = table_.find_cell(link, workload);
    if (cell == nullptr) return false;
    const TestedAs planned{table_.runs()[run].record, table_.cases()[workload]};
    const auto end = std::ranges::lower_bound(cell->rows, run, {}, &Row::run);
    return std::any_of(std::make_reverse_iterator(end), cell->rows.rend(), [&](const Row& row) {
      return has_ended(row) && standings_.makes_up_for(planned, row);
    });
  }

  // Whether the run ended only some of its repetitions there, and no later run has a result.
  [[nodiscard]] bool lacks_repetitions(Link link, CaseIndex workload, std::uint32_t run) const {
    const std::uint32_t planned = table_.runs()[run].record.plan.repeat;
    const Cell* cell = planned > 1 ? table_.find_cell(link, workload) : nullptr;
    if (cell == nullptr) return false;
    std::uint32_t ended = 0;
    for (auto row = std::ranges::lower_bound(cell->rows, run, {}, &Row::run);
         row != cell->rows.end() && ended < planned; ++row) {
      const Attempt& attempt = *row->attempt;
      if (attempt.outcome == Outcome::skip || attempt.outcome == Outcome::error) continue;
      if (row->run > run) {
        if (standings_.makes_up_for({table_.runs()[run].record, attempt.case_name}, *row))
          return false;
      } else if (attempt.purpose == Purpose::planned) {
        ++ended;
      }
    }
    return ended > 0 && ended < planned;
  }

  // Returns whether the run's planned case has yet to run on that pair, and if so notes the gap.
  bool note_if_open(Pair pair, CaseIndex workload, std::uint32_t run) {
    const Link both_ways{unordered(pair), true};
    if (may_stay_open(run) &&
        (was_tested_before({pair}, workload, run) || was_tested_before(both_ways, workload, run)))
      return false;
    if (is_settled({pair}, workload, run) || is_settled(both_ways, workload, run)) {
      // The pair keeps the status of the results that it has.
      return (lacks_repetitions({pair}, workload, run) ||
              lacks_repetitions(both_ways, workload, run)) &&
             !standings_.is_waived({pair}, table_.cases()[workload]);
    }
    if (standings_.is_waived({pair}, table_.cases()[workload])) return false;
    note({pair});
    note(both_ways);
    return true;
  }

  // For an example of a gap: why the last result of a later run did not fill it, if there is one.
  void explain(Link link, CaseIndex workload, std::uint32_t run, const TestedAs& undone) {
    const Cell* cell = table_.find_cell(link, workload);
    if (cell == nullptr) cell = table_.find_cell({unordered(link.pair), true}, workload);
    if (cell == nullptr || !explanation_.empty()) return;
    const auto last = std::find_if(cell->rows.rbegin(), cell->rows.rend(), [&](const Row& row) {
      return row.run > run && row.attempt->has_result() && !order_.is_future(row);
    });
    if (last == cell->rows.rend() || standings_.makes_up_for(undone, *last)) return;
    explanation_ = fmt::format(" {} has run since {}.", table_.cases()[workload],
                               why_it_clears_nothing(undone, {table_, *last}));
  }

  // Returns an example, or nothing if the plan's every case has a result on every pair.
  std::string find_in_plan(std::uint32_t run) {
    const Plan& plan = table_.runs()[run].record.plan;
    const std::vector<DeviceIndex> devices = table_.devices_of(plan);
    std::vector<CaseIndex> cases;
    for (const std::string& name : plan.cases) cases.push_back(*table_.find_case(name));
    std::string example;
    std::uint64_t count = 0;
    for (const Pair planned : plan.pairs.list()) {
      const Pair pair{devices[planned.initiator], devices[planned.target]};
      const auto open = std::ranges::find_if(
          cases, [&](CaseIndex workload) { return note_if_open(pair, workload, run); });
      if (open == cases.end()) continue;
      if (count++ > 0) continue;
      example = table_.cases()[*open] + " on " + link_name(table_, {pair});
      explain({pair}, *open, run, {table_.runs()[run].record, table_.cases()[*open]});
    }
    if (count == 0) return {};
    return fmt::format("left {} unfinished, {} {}", count_pairs(count, true),
                       count == 1 ? "at" : "such as", example);
  }

  std::string find_in_load_rounds(std::uint32_t run) {
    std::uint64_t count = 0;
    for (const LoadRound& round : table_.runs()[run].record.plan.load) {
      const CaseIndex workload = *table_.find_case(round.case_name);
      for (const NamedPair& pair : round.pairs) {
        const Pair indexes = table_.find_pair(pair.initiator, pair.target).value();
        if (note_if_open(indexes, workload, run) && count++ == 0)
          explain({indexes}, workload, run, {table_.runs()[run].record, round.case_name});
      }
    }
    return count == 0 ? "" : fmt::format("left {} untested under load", count_pairs(count, true));
  }

  std::string find_in_attempts(std::uint32_t run) {
    if (no_result_[run].empty()) return {};
    for (const Row* row : no_result_[run]) note(row->link());
    const Row& row = *no_result_[run].front();
    if (row.attempt->case_name != device_check_case)
      explain(row.link(), row.workload, run, {table_, row});
    return fmt::format("has {} with no result, such as {} on {} ({}: {})",
                       count_of(no_result_[run].size(), "attempt"), row.attempt->case_name,
                       link_name(table_, row.link()), name_of(row.attempt->outcome),
                       row.attempt->reason);
  }

  // One that is in no planned pair shows as no gap in the plan.
  [[nodiscard]] bool leaves_a_device_out(const RunRecord& record) const {
    const std::vector<Pair> pairs =
        record.untested_devices.empty() ? std::vector<Pair>{} : record.plan.pairs.list();
    return std::ranges::any_of(record.untested_devices, [&](const UntestedDevice& untested) {
      const auto planned = static_cast<DeviceIndex>(
          std::ranges::find(record.plan.devices, untested.device) - record.plan.devices.begin());
      const auto device = table_.find_device(untested.device);
      return std::ranges::none_of(pairs, [&](Pair pair) { return touches(pair, planned); }) &&
             !(device &&
               standings_.is_waived({{*device, *device}}, std::string{device_check_case}));
    });
  }

  void add_run(std::uint32_t index) {
    const StoredRun& run = table_.runs()[index];
    explanation_.clear();
    std::vector<std::string> problems{find_in_plan(index), find_in_load_rounds(index),
                                      find_in_attempts(index)};
    std::erase(problems, "");
    // Older runs must not pass in the place of one that has just broken off.
    const bool is_newest = index >= newest_ && !may_stay_open(index);
    const RunRecord& record = run.record;
    // No later run can make up for a failure that an import could not match to a pair.
    const bool unmatched = record.is_imported() && record.state != RunState::complete;
    if (problems.empty() && !is_newest && !unmatched) return;
    if (problems.empty() && leaves_a_device_out(record))
      problems.emplace_back("left a device untested");
    if (run.damaged) problems.insert(problems.begin(), "is damaged");
    if (record.state != RunState::complete) {
      problems.insert(problems.begin(),
                      record.state_reason.empty()
                          ? "has not finished"
                          : fmt::format("is incomplete ({})", record.state_reason));
    }
    if (problems.empty() && run.attempts.empty()) problems.emplace_back("tested nothing");
    if (problems.empty()) return;
    gaps_.sentences.push_back(fmt::format("{} {}. No later run has tested what is missing.{}",
                                          run.path, list_in_words(problems, problems.size()),
                                          explanation_));
  }

  const AttemptTable& table_;
  const Chronology& order_;
  const Standings& standings_;
  std::vector<std::vector<const Row*>> no_result_;  // by run
  std::uint32_t newest_ = 0;  // of the runs that are neither dated in the future nor open rounds
  bool any_closed_ = false;   // whether there is such a run
  std::string explanation_;   // for the run at hand
  HistoryGaps gaps_;
};

}  // namespace

HistoryGaps find_history_gaps(const AttemptTable& table, const Chronology& order,
                              const Standings& standings) {
  return GapFinder{table, order, standings}.find();
}

}  // namespace pairqual::diagnosis
