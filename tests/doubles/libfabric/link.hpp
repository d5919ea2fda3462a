// The cable between two endpoints: packets over a Unix socket. No call waits.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace fabric_double {

// An endpoint's address.
struct Name {
  std::uint32_t card = 0;
  std::uint32_t process = 0;
  std::uint64_t number = 0;

  auto operator<=>(const Name&) const = default;
};

enum class Operation : std::uint8_t { write, read, send, fetch_add, compare_swap, reply };

struct Header {
  Operation operation = Operation::reply;
  Name from;
  Name to;
  std::uint64_t request = 0;
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t key = 0;
  std::uint64_t bytes = 0;  // of the remote memory
  std::uint64_t data = 0;   // for the target's completion, or to compare with
  std::uint64_t payload_bytes = 0;
  int error = 0;
  int provider_error = 0;
};

struct Packet {
  Header header;
  std::string payload;
};

class Link {
 public:
  explicit Link(int socket) : socket_{socket} {}
  // If no endpoint has that name, all that is sent is lost.
  explicit Link(const Name& peer);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  void send(Packet packet);
  // Also passes on what is still to be sent.
  std::optional<Packet> receive();

 private:
  void flush();
  bool fill(std::string& buffer, std::size_t start);

  int socket_;
  std::deque<std::string> unsent_;
  std::size_t sent_ = 0;  // of the first of them
  std::string header_ = std::string(sizeof(Header), 0);
  std::string payload_;
  std::size_t received_ = 0;  // of both
};

class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  bool open(const Name& name);
  [[nodiscard]] bool is_open() const { return socket_ >= 0; }
  // A socket for a Link, or -1.
  [[nodiscard]] int accept() const;

 private:
  int socket_ = -1;
};

}  // namespace fabric_double
