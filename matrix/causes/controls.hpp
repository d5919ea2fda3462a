// Chooses the pairs whose result would decide between a failure's possible causes, or confirm one.
#pragma once

#include <functional>
#include <vector>

#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {

struct Control {
  Pair pair;
  CaseIndex workload = 0;
  Scope tests;  // is supported if the control fails, and contradicted if it passes
};

class ControlChooser {
 public:
  using Allowed = std::function<bool(Pair)>;

  ControlChooser(const OutcomeMatrix& matrix, const Diagnosis& diagnosis, Allowed allowed);

  // Those that decide between its alternatives come first. None has been tried before.
  [[nodiscard]] std::vector<Control> controls_for(const Cause& cause) const;

 private:
  void probe(const Scope& scope, CaseIndex workload, std::size_t wanted, bool undecided,
             std::vector<Control>& controls) const;
  void probe_cause(const Scope& scope, const Cause& cause, std::vector<Control>& controls) const;
  void probe_sides(const Scope& partition, CaseIndex workload,
                   std::vector<Control>& controls) const;
  void probe_rail(const Cause& cause, CaseIndex workload, std::vector<Control>& controls) const;
  [[nodiscard]] std::vector<Pair> pairs_to_try(const Scope& scope) const;
  [[nodiscard]] std::vector<Pair> with_peers(DeviceIndex device, End role, const Scope& scope,
                                             std::size_t limit) const;
  [[nodiscard]] bool tried(Pair pair, CaseIndex workload) const;

  const OutcomeMatrix& matrix_;
  Allowed allowed_;
  std::vector<PerEnd<bool>> proven_;  // by device: it has passed in that role
  std::vector<bool> unfit_;           // by device: blamed or absent, so no use as a partner
};

}  // namespace pairqual::diagnosis
