// The table of versions, with those that differ marked.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

// The hosts or devices that have one value of one component.
struct VersionRow {
  std::string
      component;  // "kernel", or "firmware (MT_0000000223)": only the same model is compared
  std::string value;
  std::string where;  // "all 8 devices", or their names
  // Others have another value, and this is not the commonest. An unknown value is never odd.
  bool odd = false;

  void fields(auto& field) { BY_NAME(field, component, value, where, odd); }
};

// From each host's and each device's latest inventory. Components that differ come first.
std::vector<VersionRow> version_rows(std::span<const StoredRun> runs);

}  // namespace pairqual
