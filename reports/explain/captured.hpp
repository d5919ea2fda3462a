// What both ends captured at a fault, as tables and lists.
#pragma once

#include <vector>

#include "reports/explain/story.hpp"

namespace pairqual {

// The first few connections, which are the faulty ones.
std::vector<QueueComparison> compare_queues(const Evidence& evidence);

// Requests, steps, counters, the device's view, logs, collector output and cleanup.
std::vector<Passage> captured_details(const Evidence& evidence);

}  // namespace pairqual
