#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/access/device_locks.hpp"
#include "harness/exec/command_monitor.hpp"
#include "harness/protocol/command_messages.hpp"

namespace pairqual {
namespace {

std::uint16_t unbound_tcp_port() {
  const FileDescriptor probe{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{};
  address.sin_family = AF_INET;
  socklen_t length = sizeof address;
  auto* const plain = reinterpret_cast<sockaddr*>(&address);
  if (!probe || bind(probe.get(), plain, length) != 0 ||
      getsockname(probe.get(), plain, &length) != 0) {
    throw EnvironmentError("cannot find a free TCP port: " + error_text(errno));
  }
  return ntohs(address.sin_port);
}

}  // namespace

Readiness Readiness::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string value{colon == std::string_view::npos ? "" : text.substr(colon + 1)};
  Readiness readiness{.sign = parse_enum<Sign>("sign of readiness", text.substr(0, colon))};
  if (readiness.sign == Sign::delay) {
    readiness.delay = parse_duration(value);
  } else if (readiness.sign == Sign::output) {
    if (value.empty()) throw InputError("output needs a pattern, as in output:listening");
    readiness.pattern = value;
  } else if (colon != std::string_view::npos) {
    const std::uint64_t port = to_number(value).value_or(0);
    if (port == 0 || port > UINT16_MAX)
      throw InputError(fmt::format("'{}' is not a TCP port", value));
    readiness.port = static_cast<std::uint16_t>(port);
  }
  return readiness;
}

// The kernel may give a port out again until its server has bound it, so it is also locked.
std::uint16_t free_tcp_port() {
  constexpr int max_tries = 100;
  static DeviceLocks promised;
  for (int tries = 0; tries < max_tries; ++tries) {
    const std::uint16_t port = unbound_tcp_port();
    if (!promised.try_lock(std::array{fmt::format("tcp port {}", port)})) return port;
  }
  throw EnvironmentError(
      "cannot find a free TCP port: other pairs have been given all that were tried");
}

bool is_listening(std::uint16_t port) {
  constexpr std::string_view listening = "0A";
  const std::string ending = fmt::format(":{:04X}", port);
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const std::string& line : read_lines(table)) {
      const std::vector<std::string> columns = split(trim(line), ' ');
      if (columns.size() > 3 && columns[1].ends_with(ending) && columns[3] == listening)
        return true;
    }
  }
  return false;
}

}  // namespace pairqual
