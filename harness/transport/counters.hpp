// What a port's counters mean. They count the whole port, so other jobs' traffic shows in them too.
#pragma once

#include "harness/transport/transport.hpp"

namespace pairqual {

// The counters that changed, failures first.
std::vector<CounterChange> counter_changes(const Counts& before, const Counts& after);

// Whether it counts errors of the cable, the port or the card, and not requests that failed.
bool is_link_error(std::string_view counter);
// Whether any of them counts loss or retries.
bool counts_retries(const Counts& counters);

// The rise of the loss and retry counters. Nothing if the port has none.
std::optional<std::uint64_t> retransmissions_between(const Counts& before, const Counts& after);

bool link_went_down(const Counts& before, const Counts& after);
// Whether it says that the port, or a member of its bond, went down.
bool is_link_down(const AsyncEvent& event);

}  // namespace pairqual
