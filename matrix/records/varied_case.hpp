// A sweep: the cases of a summary that differ only in the values of some settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/variant.hpp"

namespace pairqual {

// What a pair's variant has besides the bandwidth and the median latency of any case.
struct CurveFigures {
  std::optional<double> mpps;            // median; millions of messages each second
  std::optional<double> latency_p99_us;  // median of the attempts' 99th percentiles
  std::optional<double> latency_max_us;  // the longest of all attempts

  void fields(auto& field) { BY_NAME(field, mpps, latency_p99_us, latency_max_us); }
  bool operator==(const CurveFigures&) const = default;
};

struct CaseVariant {
  Interned case_name;  // as in Summary::cases
  Variant variant;
  Interned launch;  // for a row of a program's table of sizes, the case of the whole program

  void fields(auto& field) {
    field("case", case_name);
    field("variant", variant);
    field.unless_empty("launch", launch);
  }
};

struct VariedCase {
  std::string case_name;              // without the values
  std::vector<std::string> names;     // of what varies. The last is the axis of the curves
  std::vector<CaseVariant> variants;  // by their values, in the order of `names`

  void fields(auto& field) {
    field("case", case_name);
    BY_NAME(field, names, variants);
  }
};

}  // namespace pairqual
