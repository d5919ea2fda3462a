// What a hypothesis's failure rate is measured against.
#pragma once

#include <vector>

#include "matrix/outcomes/outcome_matrix.hpp"

namespace pairqual::diagnosis {

// The entries that no cause explains yet.
class Unexplained {
 public:
  explicit Unexplained(const OutcomeMatrix& matrix);

  [[nodiscard]] const OutcomeMatrix& matrix() const { return matrix_; }
  [[nodiscard]] EntryList among(EntryList list) const;
  [[nodiscard]] EntryList failing() const;
  // Their planned attempts.
  [[nodiscard]] Tally tally() const { return total_; }
  [[nodiscard]] Tally tally(const std::vector<CaseIndex>& cases) const;
  void remove(const EntryList& list);

 private:
  const OutcomeMatrix& matrix_;
  std::vector<bool> removed_;
  std::vector<Tally> by_case_;
  Tally total_;
};

// Some entries, set against the unexplained ones outside them.
struct Comparison {
  EntryList failing;
  EntryList entries;  // of the cases that fail; other cases say nothing about those
  Tally all;
  Tally planned;
  Tally rest;
  Tally rest_of_any_case;
};

Comparison compare(const EntryList& inside, const Unexplained& background);

}  // namespace pairqual::diagnosis
