// Which attempts are on each device. Small ones may be there together, each in a worker of its own.
// Any other has the device to itself.
#pragma once

#include <bitset>

#include "harness/runners/task.hpp"
#include "harness/setup/fleet.hpp"

namespace pairqual {

class DeviceClaims {
 public:
  enum class Use : std::uint8_t {
    exclusive,
    shared,
    stalling,  // shared, and likely to stall, so it leaves the first worker to the others
  };

  explicit DeviceClaims(const Fleet& fleet);

  // Chooses the task's workers. If a device has no room for it, takes nothing and gives that
  // device.
  std::optional<DeviceIndex> take(Task& task, Use use);
  void give_back(const Task& task);
  // All the workers that it can have are busy.
  [[nodiscard]] bool is_full(DeviceIndex device) const;

 private:
  struct Claims {
    std::bitset<Fleet::workers_per_device> busy;  // by worker
    std::uint32_t workers = 1;                    // that it has been given
    std::size_t host = 0;
    bool exclusive = false;
  };

  // Gives whether that many are free.
  bool make_room(Claims& claims, std::uint32_t workers, Use use);
  // One must be free.
  [[nodiscard]] static std::uint32_t free_worker(const Claims& claims, Use use);

  std::vector<Claims> devices_;
  std::vector<std::uint64_t> spare_workers_;  // by host; one that is given is never taken back
};

}  // namespace pairqual
