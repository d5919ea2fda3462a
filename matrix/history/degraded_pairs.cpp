// Which degraded pairs have recovered, and whether the others fail the check.
#include <algorithm>

#include "base/sorted.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/speed/degradation.hpp"

namespace pairqual::diagnosis {
namespace {

class DegradedPairs {
 public:
  DegradedPairs(const AttemptTable& table, const Chronology& order, const Standings& standings,
                std::uint64_t passes_to_clear)
      : table_{table}, order_{order}, standings_{standings}, passes_to_clear_{passes_to_clear} {
    const std::vector<Series> all = judged_series(table);
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (all[index].reading == Reading::degraded) add_slow(std::span{all}.subspan(index));
    }
    for (const Cell& cell : Prefetched{table.cells()}) add_flaps(cell);
    add_congested();
    const ListedPorts ports{table};
    for (const auto& port : ports.weak()) add_weak(port.second);
  }

  [[nodiscard]] bool fail_the_check() const { return fail_the_check_; }
  void note_recoveries(Summary& summary) const {
    for (const auto& [cell, standing] : cells_) {
      CaseHealth* health = cell == nullptr ? nullptr : health_of(*cell, table_, summary);
      if (health == nullptr || !health->slow || standing == Standing::failing) continue;
      health->slow = false;
      health->standing = std::min(health->standing, standing);
    }
  }
  [[nodiscard]] bool have_recovered(const Finding& finding) const {
    const auto is_in = [&](const std::set<std::string_view>& devices) {
      return finding.devices.empty()
                 ? !devices.empty()
                 : std::ranges::any_of(finding.devices, [&](const std::string& device) {
                     return devices.contains(device);
                   });
    };
    return is_in(recovered_) && !is_in(still_degraded_);
  }

 private:
  [[nodiscard]] const RunRecord& record_of(const Row& row) const {
    return table_.runs()[row.run].record;
  }

  [[nodiscard]] std::uint64_t passes_after(const Row& bad, std::span<const Row> rows) const {
    std::uint64_t passes = 0;
    for (const Row& row : rows) {
      if (row.attempt->outcome == Outcome::pass && order_.follows(row, bad) &&
          is_same_workload({table_, bad}, {table_, row}))
        passes += row.attempt->weight;
    }
    return passes;
  }

  void add(const Row& bad, bool strict, std::uint64_t passes) {
    Standing& standing =
        cells_.try_emplace(table_.find_cell(bad.link(), bad.workload), Standing::replaced)
            .first->second;
    if (standings_.is_replaced(bad.pair.initiator) || standings_.is_replaced(bad.pair.target))
      return;
    const bool recovered = passes >= passes_to_clear_;
    standing = std::min(standing, recovered ? Standing::cleared : Standing::failing);
    for (const End end : both_ends)
      (recovered ? recovered_ : still_degraded_).insert(table_.device(bad.pair[end]));
    fail_the_check_ = fail_the_check_ || (strict && !recovered);
  }

  // The first is degraded. A later run shows that this is over only if it could have found it.
  void add_slow(std::span<const Series> series) {
    const Series& slow = series.front();
    const Row& bad = slow.rows.front();
    const DegradationLimits& limits = record_of(bad).degradation;
    std::uint64_t passes = 0;
    for (const Series& later : series.subspan(1)) {
      if (later.cell != slow.cell) break;
      const Row& row = later.rows.front();
      const DegradationLimits& own = record_of(row).degradation;
      if (later.reading == Reading::degraded && is_same_workload({table_, bad}, {table_, row})) {
        passes = 0;
      } else if (later.reading == Reading::fine && (later.has_peers || !slow.has_peers) &&
                 own.of_median >= limits.of_median && own.of_link >= limits.of_link) {
        passes += passes_after(bad, later.rows);
      }
    }
    add(bad, record_of(bad).strict, passes);
  }

  void add_flaps(const Cell& cell) {
    const Row* last = nullptr;
    bool strict = false;
    for (const Row& row : cell.rows) {
      if (row.attempt->extras->link_flaps.empty()) continue;
      last = &row;
      strict = strict || record_of(row).strict;
    }
    if (last != nullptr) add(*last, strict, passes_after(*last, cell.rows));
  }

  // No number of passes makes up for it. Only a later inventory can.
  void add_weak(const WeakPort& port) {
    if (port.put_right) return;
    const bool gone = standings_.is_replaced(port.device);
    (gone ? recovered_ : still_degraded_).insert(table_.device(port.device));
    fail_the_check_ = fail_the_check_ || (port.strict && !gone);
  }

  // Only the latest measurement under load counts, so these have not recovered.
  void add_congested() {
    DegradedReasons congested;
    Summary unused;
    review_load(table_, {}, congested, unused);
    for (const auto& entry : congested) {
      for (const Row& row : entry.first->rows) add(row, record_of(row).strict, 0);
    }
  }

  const AttemptTable& table_;
  const Chronology& order_;
  const Standings& standings_;
  std::uint64_t passes_to_clear_;
  std::map<const Cell*, Standing> cells_;  // `failing` for those that are still degraded
  std::set<std::string_view> recovered_;   // the devices at their ends
  std::set<std::string_view> still_degraded_;
  bool fail_the_check_ = false;
};

}  // namespace

void judge_degraded_pairs(Summary& summary, const AttemptTable& table, const Chronology& order,
                          const Standings& standings, std::uint64_t passes_to_clear) {
  // Slowness that comes with failures is told in their finding.
  const bool has_finding = contains(summary.findings, Severity::degraded, &Finding::severity);
  const auto is_fine = [](const PairHealth& pair) { return pair.degraded.empty(); };
  if (!has_finding && std::ranges::all_of(summary.pairs, is_fine)) return;
  const DegradedPairs pairs{table, order, standings, passes_to_clear};
  pairs.note_recoveries(summary);
  if (!has_finding) return;
  for (Finding& finding : summary.findings) {
    if (finding.severity == Severity::degraded && pairs.have_recovered(finding))
      finding.excuse = "passing again";
  }
  std::stable_partition(summary.findings.begin(), summary.findings.end(),
                        [](const Finding& one) { return one.excuse.empty(); });
  if (pairs.fail_the_check()) ++summary.failures;
  summary.decide();
}

}  // namespace pairqual::diagnosis
