// The socket on which the health server listens.
#pragma once

#include <string>

#include "base/files.hpp"
#include "harness/server/health_server.hpp"

namespace pairqual {

struct Listener {
  FileDescriptor socket;
  std::string url;  // with the port that it got
};

// Throws EnvironmentError.
Listener listen_on(const ListenAddress& address);

}  // namespace pairqual
