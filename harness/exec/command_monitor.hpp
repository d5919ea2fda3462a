#pragma once

namespace pairqual {

inline constexpr int monitor_socket_descriptor = 3;

// Runs one command as ordered over that socket. If the socket closes, as it does when the
// supervisor is killed, the command's processes are ended all the same.
void serve_as_monitor();

}  // namespace pairqual
