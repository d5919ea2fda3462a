// What render_html() puts into the page.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/summary.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/text/present.hpp"

namespace pairqual {

// The files under page/, which the build embeds.
extern const std::string_view page_html;
extern const std::string_view page_css;
extern const std::string_view page_script;

// What a pair is today, without its names and figures. Most pairs share one.
struct Profile {
  Present status = Present::untested;
  std::optional<std::uint64_t> finding;  // the index of that which its problem belongs to
  std::optional<std::uint64_t> missing;  // an index into PackedMatrix::missing
  // Seven numbers for each case: its index, Present, passed, failed, skipped, errors and not
  // applicable.
  std::vector<std::uint64_t> cases;

  auto operator<=>(const Profile&) const = default;
  void fields(auto& field) { BY_NAME(field, status, finding, missing, cases); }
};

// One figure for each pair, as two digits: 0 where it was not measured, and otherwise
// 1 + 900 * decade + (mantissa - 100), for a value of mantissa * 10^(decade - 5).
struct MeasureColumn {
  std::string metric;  // bandwidth or latency
  std::uint64_t case_index = 0;
  std::string digits;

  void fields(auto& field) { BY_NAME(field, metric, case_index, digits); }
};

// With n devices, a pair's key is initiator * n + target, plus n * n if it has no direction. Pairs
// are in the order of their keys. Digits are base 90, written as '#' to '~' without '<' and '\'.
struct PackedMatrix {
  std::vector<std::uint64_t> key_runs;  // by turns, how many keys have no pair and how many have
  std::vector<Profile> profiles;
  std::vector<std::string> missing;  // the first of the texts in PairHealth::missing
  std::uint64_t profile_width = 1;   // digits for each pair
  std::string profile_digits;
  std::vector<MeasureColumn> measures;
  std::vector<std::string> measures_left_out;  // cases whose figures would not fit

  void fields(auto& field) {
    BY_NAME(field, key_runs, profiles, missing, profile_width, profile_digits, measures,
            measures_left_out);
  }
};

PackedMatrix pack_matrix(const Summary& summary);

// Attempts in a row with one outcome.
struct Stretch {
  Outcome outcome = Outcome::pass;
  std::uint64_t count = 0;

  void fields(auto& field) { BY_NAME(field, outcome, count); }
};

struct Period {
  std::vector<std::string> began_with;  // "reboot of node1", "hcomm 9.2 -> 9.3"
  std::string span;
  std::optional<Timestamp> since;  // `span` is made of these
  std::optional<Timestamp> until;
  // Past a bound the earliest are merged: the first two then hold all their failures and passes.
  std::vector<Stretch> stretches;
  bool merged = false;

  void fields(auto& field) { BY_NAME(field, began_with, span, stretches, merged); }
};

// One pair's passes and failures in order, cut wherever an end rebooted or changed a version.
// Unlike a history's epochs it keeps the order within a boot, and exists for any pair of any run.
struct PairTimeline {
  std::vector<Period> periods;  // the latest, oldest first
  std::uint64_t periods_left_out = 0;

  void fields(auto& field) { BY_NAME(field, periods, periods_left_out); }
};

// `attempts` are one pair's, oldest first.
PairTimeline timeline_of(const std::vector<RunAttempt>& attempts);

// A JSON list with each pair's attempts, timeline and first fault (PairDetail in page/data.d.ts).
// Pairs with problems come first, and the list ends when it has grown to a few megabytes.
std::string pair_details_json(const Summary& summary, std::span<const StoredRun> runs);

}  // namespace pairqual
