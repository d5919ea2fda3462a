#include "harness/system/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/errors.hpp"

namespace pairqual {

void Channel::send(std::string_view line) {
  outgoing_.append(line).push_back('\n');
  flush();
}

void Channel::send_all(std::string_view line) {
  send(line);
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
  std::size_t end = incoming_.find('\n');
  while (end == std::string::npos && !closed_) {
    std::array<char, 16384> block;
    const ssize_t count = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    closed_ = count <= 0;
    const std::size_t searched = incoming_.size();
    if (!closed_) incoming_.append(block.data(), static_cast<std::size_t>(count));
    end = incoming_.find('\n', searched);
  }
  if (end == std::string::npos) return std::nullopt;
  std::string line = incoming_.substr(0, end);
  incoming_.erase(0, end + 1);
  return line;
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
      std::chrono::nanoseconds{std::chrono::ceil<std::chrono::nanoseconds>(timeout)}.count();
  const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  if (nanoseconds > 0 && ppoll(descriptors.data(), descriptors.size(), &limit, nullptr) < 0 &&
      errno != EINTR) {
    throw EnvironmentError("ppoll: " + error_text(errno));
  }
}

}  // namespace pairqual
