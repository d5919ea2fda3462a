// Every pair's result, packed so that a million of them fit a page, which reads them in place.
// page/matrix.js is the other half of this encoding.
#pragma once

#include <string>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

// The counts and statuses of a pair, without its names and figures. Most pairs share one.
struct Profile {
  Status status = Status::untested;
  // Seven numbers for each case: its index, status, passed, failed, skipped, errors and not
  // applicable.
  std::vector<std::uint64_t> cases;

  void fields(auto& field) {
    field("status", status);
    field("cases", cases);
  }
};

// One figure for each pair, as two digits: 0 where it was not measured, and otherwise
// 1 + 900 * decade + (mantissa - 100), for a value of mantissa * 10^(decade - 5).
struct MeasureColumn {
  std::string metric;  // bandwidth or latency
  std::uint64_t case_index = 0;
  std::string digits;

  void fields(auto& field) {
    field("metric", metric);
    field("case_index", case_index);
    field("digits", digits);
  }
};

// With n devices, a pair's key is initiator * n + target, plus n * n if it has no direction. Pairs
// are in the order of their keys. Digits are base 90, written as '#' to '~' without '<' and '\'.
struct PackedMatrix {
  std::vector<std::uint64_t> key_runs;  // by turns, how many keys have no pair and how many have
  std::vector<Profile> profiles;
  std::uint64_t profile_width = 1;  // digits for each pair
  std::string profile_digits;
  std::vector<MeasureColumn> measures;
  std::vector<std::string> measures_left_out;  // cases whose figures would not fit

  void fields(auto& field) {
    field("key_runs", key_runs);
    field("profiles", profiles);
    field("profile_width", profile_width);
    field("profile_digits", profile_digits);
    field("measures", measures);
    field("measures_left_out", measures_left_out);
  }
};

PackedMatrix pack_matrix(const Summary& summary);

}  // namespace pairqual
