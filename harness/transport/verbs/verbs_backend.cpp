#include "harness/transport/verbs/verbs_backend.hpp"

#include <infiniband/verbs.h>
#include <cstring>

#include "harness/transport/verbs/verbs.hpp"

namespace pairqual {

namespace {

constexpr auto verbs_flags = names("--rdma-cm");

// libibverbs loads every installed provider, and no public call says which one took a device short
// of opening it. In rdma-core an ibv_device is followed by a pointer to its provider's table of
// operations. That layout is private, so the word is only ever compared with the memory map.
std::vector<std::uint64_t> provider_addresses() {
  int count = 0;
  const std::unique_ptr<ibv_device* [], void (*)(ibv_device**)> devices {
    ibv_get_device_list(&count), ibv_free_device_list
  };
  std::vector<std::uint64_t> addresses;
  for (int index = 0; devices && index < count; ++index) {
    std::uintptr_t operations = 0;
    std::memcpy(&operations, devices[index] + 1, sizeof operations);
    addresses.push_back(operations);
  }
  return addresses;
}

}  // namespace

constexpr Backend verbs_backend{
    .name = "verbs",
    .help = "RDMA devices; the default",
    .tested = "verbs, host memory",
    .own_flags = verbs_flags,
    .list_ports = [](std::uint32_t /*sim_devices*/) { return list_verbs_ports(); },
    .driver_addresses = provider_addresses,
    .make_transport = make_verbs_transport};

}  // namespace pairqual
