#include "harness/runners/device_timeouts.hpp"

#include <algorithm>

namespace pairqual {

DeviceTimeouts timeouts_for(const PerEnd<const Provider*>& providers, const LinkSettings& link,
                            const CaseOptions& options) {
  // Few providers' times have been measured, so the wait is never very short.
  constexpr Seconds least_wait{3};
  constexpr Seconds longest_wait{60};
  constexpr double margin = 1.25;
  Seconds stall = options.stall_timeout;
  Seconds giving_up{};
  for (const End end : both_ends) {
    const Provider& provider = *providers[end];
    stall = std::max(stall, 2 * provider.retry_interval(link.qp_timeout).value_or(Seconds{}));
    giving_up = std::max(
        giving_up, provider.time_to_give_up(link.qp_timeout, link.retry_count).value_or(Seconds{}));
  }
  return {stall, options.error_wait.value_or(
                     std::clamp(margin * giving_up - stall, least_wait, longest_wait))};
}

}  // namespace pairqual
