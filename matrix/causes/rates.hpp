// Tells causes that fail now and then from the noise around them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "matrix/causes/background_rate.hpp"
#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {

// Each link, with whether it was named for its rate.
using FailingLinks = std::map<Link, bool>;

// Devices and hosts that fail more than the rest, with several peers. Removes what they explain.
std::vector<Cause> intermittent_devices(Unexplained& rest);
// Cases that fail more than the others, in many places. Removes what they explain.
std::vector<Cause> intermittent_cases(Unexplained& rest);
// The links whose failures are their own, and not the background's.
FailingLinks failing_links(const Unexplained& rest);

// Absent where a cause rests on single attempts, or there is nothing to compare it with.
std::optional<double> p_value_of(const Cause& cause, const Unexplained& rest);

}  // namespace pairqual::diagnosis
