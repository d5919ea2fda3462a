// When two runs tell a report the same, apart from their times and figures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/history/join_rules.hpp"
#include "matrix/speed/degradation.hpp"

namespace pairqual {

struct RunLikeness {
  // All that must be equal. A field that is added to a record or an attempt is in it by itself.
  struct Outline {
    std::string record;
    std::vector<Attempt> attempts;  // by link, then by time
    std::vector<diagnosis::Reading> readings;

    bool operator==(const Outline&) const = default;
  };

  Outline outline;
  std::vector<std::uint32_t> positions;  // in the run, of each of the outline's attempts
  Timestamp first;                       // of all the times that the run holds
  Timestamp last;
};

bool on_same_link(const Attempt& one, const Attempt& other);

// Calls `visit` with each time that the run holds.
void for_each_time(const StoredRun& run, const auto& visit) {
  const auto visit_known = [&](std::optional<Timestamp> time) {
    if (time) visit(*time);
  };
  visit_known(run.record.started);
  visit_known(run.record.ended);
  for (const Inventory& inventory : run.record.inventories) visit_known(inventory.time);
  for (const Attempt& attempt : run.attempts) visit_known(attempt.time);
}

// Nothing for a run that must stay whole: any but a finished `run` in which all passed at once and
// nothing was slow. `skimmed`: it lacks its attempts, because --since leaves it out.
std::optional<RunLikeness> likeness_of(const StoredRun& run, bool skimmed, const JoinRules& rules);

}  // namespace pairqual
