// The watcher's handle on its health server. That is a process of its own, so no client can hold up
// a probe, and it still answers when the watcher is stuck.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "harness/server/board.hpp"

namespace pairqual {

struct ListenAddress {
  std::string host;
  std::uint16_t port = 0;  // 0: any that is free

  // ADDRESS:PORT, [IPV6]:PORT, or a port alone, which means loopback. Throws InputError.
  static ListenAddress parse(const std::string& text);
};

class HealthServer {
 public:
  virtual ~HealthServer() = default;

  // "http://127.0.0.1:9464"
  [[nodiscard]] virtual std::string url() const = 0;
  // These never wait, and may be called very often.
  virtual void note_progress() = 0;
  virtual void publish(const Board& board) = 0;
  // Sends what is left to send, and starts the server again if it has died.
  virtual void attend() = 0;
};

// It listens on return. `folder` holds the served files. Throws EnvironmentError, such as for a
// port that is taken.
std::unique_ptr<HealthServer> start_health_server(const ListenAddress& address,
                                                  const std::filesystem::path& folder,
                                                  Seconds alive_timeout);

}  // namespace pairqual
