// What diagnosis reasons over: for each link and case, how often it went well and how often not.
// Failures make one such matrix, and degradation another.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/statistics.hpp"
#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/finding.hpp"

namespace pairqual::diagnosis {

struct Entry {
  Link link;
  CaseIndex workload = 0;
  bool reproduced = false;  // a retest failed too
  Tally all;
  Tally planned;  // rates use these alone, since retests and controls go where the failures are
  const Cell* cell = nullptr;

  [[nodiscard]] bool failing() const { return all.failed > 0; }
  // It fails as a rule, not now and then.
  [[nodiscard]] bool firm() const { return failing() && all.failed >= 2 * all.passed; }
};

using EntryIndex = std::uint32_t;
using EntryList = std::vector<EntryIndex>;  // ascending

// Each device's side of a partition.
using Sides = std::vector<std::uint32_t>;
inline constexpr std::uint32_t no_side = UINT32_MAX;

inline bool crosses(const Sides& sides, Pair pair) {
  const std::uint32_t from = sides[pair.initiator];
  const std::uint32_t to = sides[pair.target];
  return from != to && from != no_side && to != no_side;
}

struct Leaf {
  std::string name;
  std::vector<DeviceIndex> members;
  std::vector<bool> holds;  // by device
};

// The links that a cause would act on.
struct Scope {
  FindingKind kind = FindingKind::workload;
  Pair pair;  // of a path or a pair; the kinds with one device hold it twice
  HostIndex host = 0;
  std::shared_ptr<const Sides> sides;
  std::shared_ptr<const Leaf> leaf;  // of a switch
  bool uplinks_only = false;         // the switch's devices still reach each other

  static Scope of_device(FindingKind kind, DeviceIndex device) { return {kind, {device, device}}; }
  static Scope of_role(End role, DeviceIndex device) {
    return of_device(role == End::initiator ? FindingKind::initiator : FindingKind::target, device);
  }

  [[nodiscard]] bool is_one_pair() const {
    return kind == FindingKind::path || kind == FindingKind::pair;
  }
  [[nodiscard]] bool is_one_role() const {
    return kind == FindingKind::initiator || kind == FindingKind::target;
  }
  [[nodiscard]] bool is_one_device() const { return is_one_role() || kind == FindingKind::device; }
  [[nodiscard]] bool is_directed() const { return is_one_role() || kind == FindingKind::path; }
  [[nodiscard]] DeviceIndex device() const { return pair.initiator; }
  [[nodiscard]] End role() const {
    return kind == FindingKind::initiator ? End::initiator : End::target;
  }
};

class OutcomeMatrix {
 public:
  // `entries` are in the order of the table's cells, and `severity` says what "failed" means.
  OutcomeMatrix(const AttemptTable& table, std::vector<Entry> entries, Severity severity);

  [[nodiscard]] const AttemptTable& table() const { return table_; }
  [[nodiscard]] Severity severity() const { return severity_; }
  [[nodiscard]] bool of_failures() const { return severity_ == Severity::fail; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  const Entry& operator[](EntryIndex index) const { return entries_[index]; }

  // An undirected link lies in every scope that holds either of its directions.
  [[nodiscard]] bool contains(const Scope& scope, Link link) const;
  [[nodiscard]] EntryList entries_in(const Scope& scope) const;
  [[nodiscard]] EntryList entries_of(Link link) const;
  // Those that a finding names: none for a case.
  [[nodiscard]] std::vector<DeviceIndex> devices_of(const Scope& scope) const;
  // The scopes of all hosts that have a name and several devices.
  [[nodiscard]] std::vector<Scope> host_scopes() const;

  // The distinct pairs of some entries, without direction.
  [[nodiscard]] std::vector<Pair> pairs_of(const EntryList& list) const;
  [[nodiscard]] std::vector<CaseIndex> cases_of(const EntryList& list) const;
  [[nodiscard]] bool share_a_device(const EntryList& list) const;
  // Whether any case passes without fail between two devices.
  [[nodiscard]] bool anything_passes() const;

 private:
  const AttemptTable& table_;
  std::vector<Entry> entries_;
  Severity severity_;
  std::vector<EntryList> touching_;                // by device
  std::vector<std::vector<DeviceIndex>> members_;  // by host
};

// A failure that is local to one end says nothing about the pair, and one under load need not.
inline bool is_pair_failure(const Attempt& attempt) {
  return attempt.outcome == Outcome::fail && !attempt.failed_end && !attempt.load_round;
}

OutcomeMatrix failure_matrix(const AttemptTable& table);

}  // namespace pairqual::diagnosis
