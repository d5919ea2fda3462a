// The attempts that `explain` or `bundle` is asked about.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "matrix/records/attempt.hpp"

namespace pairqual {

// Empty fields match any attempt. A device is a full name, a name without its host, or a bare
// trailing number.
struct FaultSelection {
  std::string from;
  std::string to;
  std::string case_name;
  std::string attempt;
  bool both_ways = false;

  // A plain name means each variant of that case.
  [[nodiscard]] bool has_case_of(const Attempt& one) const {
    return case_name.empty() || one.case_name == case_name ||
           one.variant.removed_from(one.case_name) == case_name;
  }
};

class AttemptMatcher {
 public:
  // Throws InputError, with the valid values, for a device that is not among `devices`.
  AttemptMatcher(const std::vector<std::string>& devices, FaultSelection wanted);

  [[nodiscard]] bool matches(const Attempt& attempt) const;
  [[nodiscard]] bool is_on_the_pair(const std::string& initiator, const std::string& target,
                                    bool directed) const;
  [[nodiscard]] bool shares_a_device(const Attempt& attempt) const;

 private:
  FaultSelection wanted_;
  std::set<std::string> from_;
  std::set<std::string> to_;
};

[[noreturn]] void refuse_unknown(std::string_view what, const std::string& name,
                                 const std::vector<std::string>& valid);

}  // namespace pairqual
