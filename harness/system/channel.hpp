// Messages over a socket. Only send_all() ever waits.
#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <string>

#include "base/files.hpp"
#include "base/units.hpp"

namespace pairqual {

class Channel {
 public:
  explicit Channel(FileDescriptor socket) : socket_{std::move(socket)} {}

  // What does not fit the socket is kept, and goes out with later calls.
  void send(std::string_view message);
  // For a child: waits until it is out. Its parent always reads, or ends it, or is gone.
  void send_all(std::string_view message);
  // Gives whether nothing is left to send.
  bool flush();
  std::optional<std::string> receive();
  // The same, of those that came together with an earlier one. It makes no system call.
  std::optional<std::string> take_buffered();

  // Whether the other side has gone. Messages that it sent before may still be received.
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] pollfd wanted_events() const;

 private:
  FileDescriptor socket_;
  std::string outgoing_;
  std::string incoming_;
  bool closed_ = false;
};

// Two connected sockets. Throws EnvironmentError.
std::pair<FileDescriptor, FileDescriptor> socket_pair();

// A pipe for a child's output: our end, which never blocks, and the child's. Throws
// EnvironmentError.
std::pair<FileDescriptor, FileDescriptor> output_pipe();

// Hands over what our end of such a pipe holds, and closes it once the child's end is closed. One
// call takes a bounded amount, so that a command that never stops printing still meets its
// deadline.
void read_pipe(FileDescriptor& pipe, const TextSink& sink);

// Sleeps until one of them is ready, a signal comes, or the time is up. It also looks at them if
// there is no time left.
void wait_for_events(std::span<pollfd> descriptors, Seconds timeout);

}  // namespace pairqual
