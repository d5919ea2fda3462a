// What a port's counters mean. They count the whole port, so other jobs' traffic shows in them too.
#pragma once

#include "harness/transport/transport.hpp"

namespace pairqual {

// The counters that changed, failures first.
std::vector<CounterChange> counter_changes(const Counts& before, const Counts& after);

// The rise of the loss and retry counters. Nothing if the port has none.
std::optional<std::uint64_t> retransmissions_between(const Counts& before, const Counts& after);

bool link_went_down(const Counts& before, const Counts& after, std::span<const AsyncEvent> events);

}  // namespace pairqual
