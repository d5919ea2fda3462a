#include "matrix/history/join_rules.hpp"

#include <algorithm>

#include "base/sorted.hpp"

namespace pairqual {

std::optional<JoinRules> JoinRules::of(const HistoryOptions& options, std::size_t latest_attempts) {
  const HistoryFilter& filter = options.filter;
  if (!filter.hosts.empty() || !filter.cases.empty() || !filter.devices.empty()) return {};
  JoinRules rules{.filter = filter,
                  .now = options.now,
                  .latest_attempts = latest_attempts,
                  .breaks = transformed(options.events, &HostEvent::time)};
  if (filter.since) rules.breaks.push_back(*filter.since);
  sort_unique(rules.breaks);
  return rules;
}

bool JoinRules::has_break(Timestamp first, Timestamp last) const {
  const auto next = std::ranges::lower_bound(breaks, first);
  return next != breaks.end() && *next <= last;
}

}  // namespace pairqual
