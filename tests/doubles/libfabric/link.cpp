#include "tests/doubles/libfabric/link.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

namespace fabric_double {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// The name is abstract, so it ends with its process.
int open_socket(const Name& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path =
      "fabric-double-" + std::to_string(name.process) + "-" + std::to_string(name.number);
  path.copy(&address.sun_path[1], path.size());
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | socket_flags, 0);
  if (attach(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return socket;
  ::close(socket);
  return -1;
}

}  // namespace

Link::Link(const Name& peer) : socket_{open_socket(peer, ::connect)} {}

Link::~Link() {
  ::close(socket_);
}

void Link::send(Packet packet) {
  packet.header.payload_bytes = packet.payload.size();
  unsent_.emplace_back(reinterpret_cast<const char*>(&packet.header), sizeof(Header));
  if (!packet.payload.empty()) unsent_.push_back(std::move(packet.payload));
  flush();
}

void Link::flush() {
  while (!unsent_.empty()) {
    const std::string& first = unsent_.front();
    const ssize_t count = ::send(socket_, &first[sent_], first.size() - sent_, MSG_NOSIGNAL);
    if (count <= 0) return;
    sent_ += count;
    if (sent_ < first.size()) return;
    unsent_.pop_front();
    sent_ = 0;
  }
}

// The buffer is the part of the packet from `start` on. Gives whether it is full.
bool Link::fill(std::string& buffer, std::size_t start) {
  while (received_ < start + buffer.size()) {
    const ssize_t count =
        ::recv(socket_, &buffer[received_ - start], start + buffer.size() - received_, 0);
    if (count <= 0) return false;
    received_ += count;
  }
  return true;
}

std::optional<Packet> Link::receive() {
  flush();
  if (!fill(header_, 0)) return std::nullopt;
  Packet packet;
  std::memcpy(&packet.header, header_.data(), sizeof(Header));
  payload_.resize(packet.header.payload_bytes);
  if (!fill(payload_, sizeof(Header))) return std::nullopt;
  packet.payload.swap(payload_);
  received_ = 0;
  return packet;
}

Listener::~Listener() {
  if (is_open()) ::close(socket_);
}

bool Listener::open(const Name& name) {
  socket_ = open_socket(name, ::bind);
  return is_open() && ::listen(socket_, SOMAXCONN) == 0;
}

int Listener::accept() const {
  return ::accept4(socket_, nullptr, nullptr, socket_flags);
}

}  // namespace fabric_double
