#include "reports/import/varied_settings.hpp"

namespace pairqual {

void VariedSettings::add(const Attempt& attempt, const Variant::Values& settings) {
  const std::tuple pair{attempt.initiator.number(), attempt.target.number(), attempt.directed};
  for (const auto& [name, value] : settings) {
    Setting& setting = by_case_[attempt.case_name][name];
    if (setting.values.size() <= max_values) setting.values.insert(value);
    if (!setting.varies)
      setting.varies = setting.first_by_pair.try_emplace(pair, value).first->second != value;
  }
}

Variant::Values VariedSettings::among(Interned case_name, Variant::Values settings) const {
  std::erase_if(settings, [&](const auto& value) {
    const Setting& setting = by_case_.at(case_name).at(value.first);
    return !setting.varies || setting.values.size() > max_values;
  });
  return settings;
}

std::set<std::string> VariedSettings::too_varied() const {
  std::set<std::string> names;
  for (const auto& of_case : by_case_) {
    for (const auto& [name, setting] : of_case.second) {
      if (setting.varies && setting.values.size() > max_values) names.insert(name);
    }
  }
  return names;
}

}  // namespace pairqual
