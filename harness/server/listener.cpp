#include "harness/server/listener.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <thread>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

union SocketAddress {
  sockaddr_in6 six;
  sockaddr_in four;
  sockaddr any;
};

std::optional<SocketAddress> socket_address(const ListenAddress& address) {
  SocketAddress six{.six = {.sin6_family = AF_INET6, .sin6_port = htons(address.port)}};
  if (inet_pton(AF_INET6, address.host.c_str(), &six.six.sin6_addr) == 1) return six;
  SocketAddress four{.four = {.sin_family = AF_INET, .sin_port = htons(address.port)}};
  if (inet_pton(AF_INET, address.host.c_str(), &four.four.sin_addr) == 1) return four;
  return std::nullopt;
}

bool has_colon(const std::string& host) {
  return host.find(':') != std::string::npos;
}

std::string with_port(const std::string& host, std::uint16_t port) {
  return has_colon(host) ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

// Gives 0 or an error number. `address` gets the port that was chosen.
int try_to_listen(SocketAddress& address, FileDescriptor& socket) {
  constexpr int backlog = 512;
  socket = FileDescriptor{::socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const auto set = [&](int level, int option, int value) {
    return setsockopt(socket.get(), level, option, &value, sizeof value) == 0;
  };
  socklen_t size = sizeof address;
  // SO_REUSEADDR passes over the connections of an earlier watcher, but never over a listener.
  const bool listens =
      socket && set(SOL_SOCKET, SO_REUSEADDR, 1) && set(IPPROTO_TCP, TCP_NODELAY, 1) &&
      (address.any.sa_family == AF_INET || set(IPPROTO_IPV6, IPV6_V6ONLY, 0)) &&
      bind(socket.get(), &address.any, size) == 0 && listen(socket.get(), backlog) == 0 &&
      getsockname(socket.get(), &address.any, &size) == 0;
  return listens ? 0 : errno;
}

std::string_view listening_remedy(int error) {
  switch (error) {
    case EADDRINUSE: return "; stop the program that has the port, or give --listen another";
    case EADDRNOTAVAIL: return "; give --listen an address of this host";
    case EACCES: return "; give --listen a port above 1023";
    default: return "";
  }
}

}  // namespace

ListenAddress ListenAddress::parse(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const bool is_port = colon == std::string::npos;
  const auto port = to_number(is_port ? text : text.substr(colon + 1));
  std::string host = is_port ? "" : text.substr(0, colon);
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  if (in_brackets) host = host.substr(1, host.size() - 2);
  if (!port || *port > 65535 || in_brackets != has_colon(host)) {
    throw InputError(
        fmt::format("'{}' is not a port from 0 to 65535, or an address and a port; examples: 9464, "
                    "0.0.0.0:9464, [::1]:9464",
                    printable(text)));
  }
  if (host.empty() || lower_case(host) == "localhost") host = "127.0.0.1";
  ListenAddress address{host, static_cast<std::uint16_t>(*port)};
  // A host's own name often leads to loopback, where no other host would find it.
  if (!socket_address(address)) {
    throw InputError(fmt::format(
        "'{}' is not an IP address; give one of this host, or 0.0.0.0 for all", printable(host)));
  }
  return address;
}

Listener listen_on(const ListenAddress& address) {
  std::optional<SocketAddress> bound = socket_address(address);
  FileDescriptor socket;
  int error = bound ? try_to_listen(*bound, socket) : EINVAL;
  // The server of a watcher that was killed a moment ago may still be ending.
  for (int tries = 0; error == EADDRINUSE && tries < 20; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    error = try_to_listen(*bound, socket);
  }
  if (error != 0) {
    throw EnvironmentError(fmt::format("cannot listen on {}: {}{}",
                                       with_port(address.host, address.port), error_text(error),
                                       listening_remedy(error)));
  }
  const in_port_t port = has_colon(address.host) ? bound->six.sin6_port : bound->four.sin_port;
  return {std::move(socket), "http://" + with_port(address.host, ntohs(port))};
}

}  // namespace pairqual
