// SIGINT, SIGTERM and SIGHUP ask a run to end in good order.
#pragma once

#include <optional>
#include <string>

namespace pairqual {

void catch_stop_signals();
// "SIGTERM", once one has come.
std::optional<std::string> stop_signal();

}  // namespace pairqual
