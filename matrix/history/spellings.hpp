// One name for each host and device, however tables and runs spell it.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "matrix/records/run_record.hpp"

namespace pairqual {

// Each spelling of each host that the runs name.
std::set<std::string> host_names_of(std::span<const StoredRun> runs);

// NodeA, nodea and nodea.site1 all get the fullest name. A name that fits several domains stays as
// it is, and so do names that one job had side by side. Returns notes about both.
std::vector<std::string> unify_spellings(std::span<StoredRun> runs);
// The name that this would give each host, by each of its spellings.
std::map<std::string, std::string> unified_host_names(std::span<const StoredRun> runs);

}  // namespace pairqual
