#pragma once

#include "harness/setup/fleet.hpp"

namespace pairqual {

// Which pairs each --inject applies to. Throws InputError for an unknown device.
class InjectionPlan {
 public:
  InjectionPlan(std::span<const InjectionRule> rules, const Fleet& fleet);

  [[nodiscard]] PerEnd<std::vector<Injection>> draw(Pair pair, std::uint64_t seed) const;

 private:
  struct Entry {
    InjectionRule rule;
    PerEnd<std::vector<bool>> applies;
  };
  std::vector<Entry> entries_;
};

}  // namespace pairqual
