// A monitor, and what it asks of the system.
#pragma once

#include <cstdint>

#include "base/units.hpp"
#include "harness/protocol/command_messages.hpp"
#include "harness/system/channel.hpp"

namespace pairqual {

inline constexpr int monitor_socket_descriptor = 3;

// Runs one command as ordered over that socket. If the socket closes, as it does when the
// supervisor is killed, the command's processes are ended all the same.
void serve_as_monitor();

// The work of a monitor whose first order is a hook.
void run_hooks(Channel& channel, HookOrder first);

// A process group is not enough to find all that a command has started: mpirun's ranks and daemons
// leave it.
// Makes orphans below this process its own children, so that none can slip away.
// Throws EnvironmentError.
void adopt_orphans();

// Sends SIGTERM to every descendant, and SIGKILL to what is left after `grace`. Reaps them all.
// Gives the number that outlive even that.
std::uint64_t end_descendants(Seconds grace);

// Whether a descendant has yet to read what a writer that has ended left in its standard input. A
// filter that is behind has, and a daemon has not.
bool has_filter_behind();

// A TCP port for a client/server tool, which nothing uses now. Throws EnvironmentError.
std::uint16_t free_tcp_port();

// Read from the kernel's tables: a test connection would be taken for the client.
bool is_listening(std::uint16_t port);

}  // namespace pairqual
