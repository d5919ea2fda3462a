// What many runs say over time. matrix/history/review.hpp makes it; docs/history.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/interned.hpp"
#include "base/units.hpp"
#include "matrix/records/inventory.hpp"
#include "matrix/records/trend.hpp"

namespace pairqual {

// Where a pair stands now, worst first.
enum class Standing : std::uint8_t {
  failing,      // a case that failed has not passed in a later run
  suspect,      // passing again, but not yet often enough in a row
  known_issue,  // failing or suspect, and tracked by an entry that has not expired
  cleared,      // each case that failed has since passed often enough in a row
  replaced,     // it failed, and one of its cards has since given way to another
  clean,        // it never failed
};
constexpr auto names_of(Standing) {
  return names("failing", "suspect", "known-issue", "cleared", "replaced", "clean");
}

constexpr bool fails_check(Standing standing) {
  return standing <= Standing::suspect;
}

// A stretch of one pair's history in which neither end rebooted or changed a version.
struct Epoch {
  std::optional<Timestamp> first;  // of its attempts; imported ones may have no time
  std::optional<Timestamp> last;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  bool rebooted = false;            // it began with a boot
  std::vector<FactChange> changes;  // all that it began with; empty in the first epoch
  std::string began_with;  // "a reboot of node1 and hcomm 9.2 -> 9.3 on node1"; empty in the first
  std::map<std::string, std::string> facts;  // by "subject what": those that differ between epochs

  void fields(auto& field) {
    BY_NAME(field, first, last, passed, failed, rebooted, changes, began_with, facts);
  }
};

struct PairHistory {
  std::string initiator;
  std::string target;
  bool directed = true;
  Standing standing = Standing::clean;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::optional<Timestamp> first_failure;
  std::optional<Timestamp> last_failure;
  std::optional<Timestamp> last_pass;

  // The rest is set only for a pair that has failed.
  std::uint64_t passes_in_a_row = 0;  // since its last failure: the fewest of any case that failed
  std::uint64_t relapses = 0;
  bool regression = false;         // its failures are those of an entry in History::regressions
  std::string headline;            // "node1/5 -> node1/6 is failing: 12 of 12 attempts failed."
  std::vector<std::string> story;  // whole sentences, in the order of events
  std::vector<Epoch> epochs;       // oldest first

  void fields(auto& field) {
    BY_NAME(field, initiator, target, directed, standing, passed, failed, first_failure,
            last_failure, last_pass, passes_in_a_row, relapses, regression);
    field.unless_empty("headline", headline);
    field.unless_empty("story", story);
    field.unless_empty("epochs", epochs);
  }
};

// All there is to tell of a pair that never failed. A large cluster has a million.
struct CleanPair {
  Interned initiator;
  Interned target;
  bool directed = true;
  std::uint32_t passed = 0;
  std::optional<Timestamp> last_pass;
};

// Cases that fail on nearly every pair since a version changed.
struct Regression {
  std::vector<std::string> cases;
  std::optional<Timestamp> since;
  std::vector<FactChange> changes;  // all that came together, on one of the pairs
  std::string summary;              // whole sentences

  void fields(auto& field) { BY_NAME(field, cases, since, changes, summary); }
};

struct StalePair {
  std::string initiator;
  std::string target;
  bool directed = true;
  std::optional<Timestamp> last_tested;  // absent: never, or at no known time

  void fields(auto& field) { BY_NAME(field, initiator, target, directed, last_tested); }
};

struct HistoryCoverage {
  std::uint64_t pairs = 0;  // that could be tested among the devices seen
  std::uint64_t never_tested = 0;
  std::uint64_t not_lately = 0;
  std::vector<StalePair> stalest;  // the first of those two kinds, longest untested first
  std::string summary;             // a whole sentence

  void fields(auto& field) { BY_NAME(field, pairs, never_tested, not_lately, stalest, summary); }
};

struct History {
  std::uint64_t runs = 0;  // run directories, each copy counted once
  std::uint64_t attempts = 0;
  std::optional<Timestamp> first;
  std::optional<Timestamp> last;
  std::uint64_t passes_to_clear = 0;
  std::string summary;             // "334 attempts in 3 runs, from ... to ...; 1 pair is failing."
  std::vector<PairHistory> pairs;  // each that failed, worst standing first
  std::vector<CleanPair> clean_pairs;
  std::vector<Regression> regressions;
  std::vector<std::string> known_issues;  // a sentence for each entry: tracked, expired or unused
  std::vector<std::string> gaps;          // sentences: what did not run, and has not run since
  HistoryCoverage coverage;
  std::vector<Trend> trends;  // those with a slowdown first
  std::uint64_t trends_left_out = 0;

  // In JSON the clean pairs follow the others, in one list and one form.
  struct AllPairs {
    History& history;
    void json(JsonCursor& cursor);
  };

  void fields(auto& field) {
    BY_NAME(field, runs, attempts, first, last, passes_to_clear, summary);
    AllPairs all{*this};
    field("pairs", all);
    BY_NAME(field, regressions, known_issues, gaps, coverage, trends, trends_left_out);
  }
};

}  // namespace pairqual
