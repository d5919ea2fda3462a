// A device's name in every record: host/device, with :port where the port is not 1.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pairqual {

struct DeviceName {
  std::string host;  // empty in imported results that name none
  std::string device;
  std::uint32_t port = 1;

  static DeviceName parse(std::string_view text);

  [[nodiscard]] std::string full() const;
  [[nodiscard]] std::string on_host() const;
  // The whole trailing number of the device: 5 for mlx5_5, 15 for mlx5_15.
  [[nodiscard]] std::optional<std::uint64_t> number() const;

  auto operator<=>(const DeviceName&) const = default;
};

}  // namespace pairqual
