// Which settings of imported results make them a sweep.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "matrix/records/attempt.hpp"

namespace pairqual {

// A setting varies in a case if one pair ran the case with two values of it. One that only differs
// from pair to pair does not, so those pairs are still compared with each other.
class VariedSettings {
 public:
  // More values than this are measurements, such as the bytes that a job moved.
  static constexpr std::size_t max_values = 256;

  void add(const Attempt& attempt, const Variant::Values& settings);

  // Those of the settings that vary in the case.
  [[nodiscard]] Variant::Values among(Interned case_name, Variant::Values settings) const;
  // The names that would vary but for `max_values`.
  [[nodiscard]] std::set<std::string> too_varied() const;

 private:
  struct Setting {
    std::set<std::string> values;
    std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, std::string> first_by_pair;
    bool varies = false;
  };

  std::unordered_map<Interned, std::map<std::string, Setting>> by_case_;
};

}  // namespace pairqual
