#include "harness/system/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/errors.hpp"

namespace pairqual {
namespace {

// It comes before each message.
using MessageLength = std::uint64_t;

}  // namespace

void Channel::send(std::string_view message) {
  const MessageLength length = message.size();
  outgoing_.append(reinterpret_cast<const char*>(&length), sizeof length).append(message);
  flush();
}

void Channel::send_all(std::string_view message) {
  send(message);
  while (!flush()) {
    pollfd writable{socket_.get(), POLLOUT, 0};
    wait_for_events({&writable, 1}, Seconds{1});
  }
}

bool Channel::flush() {
  while (!outgoing_.empty()) {
    const ssize_t sent =
        ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    // After any other error nobody is reading, and receive() will find the socket closed.
    outgoing_.erase(0, sent < 0 ? std::string::npos : static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<std::string> Channel::receive() {
  std::optional<std::string> message = take_buffered();
  while (!message && !closed_) {
    std::array<char, 16384> block;
    const ssize_t count = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    closed_ = count <= 0;
    if (!closed_) incoming_.append(block.data(), static_cast<std::size_t>(count));
    message = take_buffered();
  }
  return message;
}

std::optional<std::string> Channel::take_buffered() {
  MessageLength length = 0;
  if (incoming_.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, incoming_.data(), sizeof length);
  if (incoming_.size() - sizeof length < length) return std::nullopt;
  std::string message = incoming_.substr(sizeof length, length);
  incoming_.erase(0, sizeof length + length);
  return message;
}

pollfd Channel::wanted_events() const {
  return {closed_ ? -1 : socket_.get(),
          static_cast<short>(outgoing_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
}

std::pair<FileDescriptor, FileDescriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw EnvironmentError("socketpair: " + error_text(errno));
  return {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

std::pair<FileDescriptor, FileDescriptor> output_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw EnvironmentError("pipe: " + error_text(errno));
  std::pair owned{FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
  if (fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0)
    throw EnvironmentError("fcntl: " + error_text(errno));
  return owned;
}

void read_pipe(FileDescriptor& pipe, const TextSink& sink) {
  std::array<char, 65536> block;
  for (int blocks = 0; pipe && blocks < 20; ++blocks) {
    const ssize_t count = read(pipe.get(), block.data(), block.size());
    if (count == 0) pipe = {};
    if (count <= 0) return;
    sink({block.data(), static_cast<std::size_t>(count)});
  }
}

void wait_for_events(std::span<pollfd> descriptors, Seconds timeout) {
  const auto nanoseconds =
      std::chrono::ceil<std::chrono::nanoseconds>(std::max(timeout, Seconds{})).count();
  const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  if (ppoll(descriptors.data(), descriptors.size(), &limit, nullptr) < 0 && errno != EINTR) {
    throw EnvironmentError("ppoll: " + error_text(errno));
  }
}

}  // namespace pairqual
