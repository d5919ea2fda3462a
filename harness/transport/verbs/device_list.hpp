// The devices that libibverbs can open.
#pragma once

#include <infiniband/verbs.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <span>
#include <string_view>

namespace pairqual {

inline constexpr const char* sysfs_devices = "/sys/class/infiniband";

class DeviceList {
 public:
  DeviceList() : devices_{ibv_get_device_list(&count_), ibv_free_device_list}, error_{errno} {}

  [[nodiscard]] std::span<ibv_device*> devices() const {
    return {devices_.get(), devices_ ? static_cast<std::size_t>(count_) : 0};
  }
  // Null if it is not there.
  [[nodiscard]] ibv_device* find(std::string_view name) const {
    const std::span<ibv_device*> all = devices();
    const auto found = std::ranges::find(all, name, ibv_get_device_name);
    return found == all.end() ? nullptr : *found;
  }
  [[nodiscard]] int error() const { return devices_ ? 0 : error_; }

 private:
  int count_ = 0;
  std::unique_ptr<ibv_device*[], void (*)(ibv_device**)> devices_;
  int error_;
};

}  // namespace pairqual
