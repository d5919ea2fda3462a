// The steps of diagnose(), in the order in which it takes them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "matrix/causes/causes.hpp"
#include "matrix/causes/switch_scopes.hpp"
#include "matrix/outcomes/outcome_matrix.hpp"

namespace pairqual::diagnosis {

// A cause may act on some cases only, as a wrong MTU does. So each case is judged by itself: the
// scope fits it unless that same case passes on a link within the scope.
struct Hypothesis {
  Scope scope;
  EntryList fits;    // the failing entries of the cases that fit
  EntryList firmly;  // of those, the cases that fail as a rule on most links
};

// Narrowest first, which is the order of preference between hypotheses that explain the same.
std::vector<Hypothesis> find_hypotheses(const OutcomeMatrix& matrix);

enum class Loopback : std::uint8_t { contradicts, says_nothing };

// Judges each case on `list`, which are the entries of the scope that count.
Hypothesis fit_cases(const OutcomeMatrix& matrix, const Scope& scope, const EntryList& list,
                     Loopback passing_loopback = Loopback::says_nothing);

// Those of `switches` that may be cut off from a fabric which otherwise works, as the scopes of
// their uplinks. Where no switch reaches another, none of them stands out.
std::vector<Hypothesis> cut_off_switches(const OutcomeMatrix& matrix,
                                         std::span<const Scope> switches);

// The devices of the switches that are `cut_off` make no group of their own.
std::vector<Hypothesis> find_partitions(const OutcomeMatrix& matrix,
                                        std::span<const Hypothesis> cut_off);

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

// Each link, with whether it was named for its rate.
using FailingLinks = std::map<Link, bool>;

// Devices and hosts that fail more than the rest, with several peers. Removes what they explain.
std::vector<Cause> intermittent_devices(Unexplained& rest);
// Cases that fail more than the others, in many places. Removes what they explain.
std::vector<Cause> intermittent_cases(Unexplained& rest);
// The links whose failures are their own, and not the background's.
FailingLinks failing_links(const Unexplained& rest);

// Absent where a cause rests on single attempts, or there is nothing to compare it with.
std::optional<double> p_value_of(const Cause& cause, const Unexplained& rest);

// If a screen gave up on pairs that no cause accounts for, and many failures are left over, marks
// the diagnosis, and takes back each device or pair that only its rate has named.
void allow_for_mid_run_fault(const OutcomeMatrix& matrix, Diagnosis& diagnosis);

}  // namespace pairqual::diagnosis
