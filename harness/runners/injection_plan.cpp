#include "harness/runners/injection_plan.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "matrix/plan/device_lists.hpp"

namespace pairqual {

InjectionPlan::InjectionPlan(std::span<const InjectionRule> rules, const Fleet& fleet) {
  const DeviceLists lists{fleet.chosen_names(), fleet.all_ports()};
  try {
    for (const InjectionRule& rule : rules)
      entries_.push_back({rule, {lists.mask(rule.from), lists.mask(rule.to)}});
  } catch (const InputError& error) {
    throw InputError(std::string{"--inject: "} + error.what());
  }
}

PerEnd<std::vector<Injection>> InjectionPlan::draw(Pair pair, std::uint64_t seed) const {
  PerEnd<std::vector<Injection>> drawn;
  if (entries_.empty()) return drawn;
  Random random{seed};
  for (const Entry& entry : entries_) {
    if (entry.applies.initiator[pair.initiator] && entry.applies.target[pair.target] &&
        random.chance(entry.rule.probability)) {
      drawn[entry.rule.what.end].push_back(entry.rule.what);
    }
  }
  return drawn;
}

}  // namespace pairqual
