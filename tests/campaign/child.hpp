// Work in a process of its own, so that a diagnosis that loops or crashes costs only one trial.
#pragma once

#include <functional>
#include <string>

namespace pairqual::campaign {

// Gives what `work` returns, and drops what it prints. Throws std::runtime_error if it throws,
// crashes, or passes its limits of time or memory.
std::string in_child(const std::function<std::string()>& work);

}  // namespace pairqual::campaign
