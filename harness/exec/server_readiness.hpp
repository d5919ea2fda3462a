// The TCP port of a client/server tool.
#pragma once

#include <cstdint>

namespace pairqual {

// One that nothing uses now. Throws EnvironmentError.
std::uint16_t free_tcp_port();

// Read from the kernel's tables: a test connection would be taken for the client.
bool is_listening(std::uint16_t port);

}  // namespace pairqual
