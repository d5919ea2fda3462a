// A cause as its finding tells it, with the results that bear on it.
#pragma once

#include <vector>

#include "base/statistics.hpp"
#include "matrix/causes/causes.hpp"
#include "matrix/records/finding.hpp"

namespace pairqual::diagnosis {

FindingKind kind_of(Part part, Way way);

// Good and bad ones, each attempt once.
ResultList results_through(const Outcomes& outcomes, const Component& component);

// The rows that some results stand for, in their order.
class ResultRows {
 public:
  void add(const Result& result);

  std::vector<const Row*> rows;

 private:
  RowSet wholes_;
};
std::vector<const Row*> rows_of(const Results& results);
// In either direction.
bool is_one_pair(const Results& results);

// Each case's results in the whole table.
struct CaseTallies {
  Tally all;
  Tally planned;  // but for the failures that have a cause
};

struct Accusation {
  // `told` are those of the cause's spells that the finding is about.
  Accusation(const Diagnosis& diagnosis, const Cause& cause, Spells told, Severity level);

  const Outcomes& outcomes;
  const Component& component;
  Severity severity;
  Spells spells;
  Results bad;                   // of those spells
  std::vector<CaseIndex> cases;  // of those results, in order
  Way way = Way::both;
  ResultList through;  // the component

  [[nodiscard]] FindingKind kind() const { return kind_of(component.part, way); }
  [[nodiscard]] bool has_case(const Result& result) const;
  [[nodiscard]] bool lasts_at(Tick tick) const;
  // A pass of one of its cases, in its direction, that is no loopback.
  [[nodiscard]] bool was_spared(const Result& result) const;
  // Those that the finding names. For a path, the initiator is first.
  [[nodiscard]] std::vector<DeviceIndex> devices() const;
  // Of a cut: the sides that its bad results reach.
  [[nodiscard]] Groups sides() const;
};

}  // namespace pairqual::diagnosis
