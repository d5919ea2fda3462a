// The process of the health server, which start_health_server() starts.
#pragma once

#include <filesystem>

#include "base/units.hpp"

namespace pairqual {

[[noreturn]] void run_health_server(const std::filesystem::path& folder, Seconds alive_timeout);

}  // namespace pairqual
