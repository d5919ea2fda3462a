#include "matrix/topology/device_name.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace pairqual {

DeviceName DeviceName::parse(std::string_view text) {
  DeviceName name;
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    name.host = text.substr(0, slash);
    text.remove_prefix(slash + 1);
  }
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    if (const auto port = to_number(text.substr(colon + 1)); port && *port <= UINT32_MAX) {
      name.port = static_cast<std::uint32_t>(*port);
      text = text.substr(0, colon);
    }
  }
  name.device = text;
  return name;
}

std::string DeviceName::full() const {
  return host.empty() ? on_host() : fmt::format("{}/{}", host, on_host());
}

std::string DeviceName::on_host() const {
  return port == 1 ? device : fmt::format("{}:{}", device, port);
}

std::optional<std::uint64_t> DeviceName::number() const {
  return to_number(std::string_view{device}.substr(device.find_last_not_of("0123456789") + 1));
}

}  // namespace pairqual
