// A stand-in for libibverbs, for the made-up host in the folder $MADE_UP_HOST. It answers queries
// from that host's sysfs, as the kernel would. What only the cables know is in the wiring/ folder.
// It serves processes that use one port at a time, from one thread.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <optional>

namespace made_up {

using Time = std::chrono::nanoseconds;  // of CLOCK_MONOTONIC

inline constexpr std::size_t most_members = 4;

// What a device's first port is really connected to, and what it can really carry.
struct Wiring {
  int fabric = 0;           // ports meet only if it is the same
  std::size_t members = 1;  // the cables that are up
  double member_gbps = 0;
  double pcie_gbps = 0;
  double strict_gbps = 0;  // with memory that has no relaxed ordering
  double timeouts_to_give_up = 0;
  int least_timeout = 0;  // a lower ACK timeout is raised to this
  std::uint32_t inline_bytes = 0;
  int segments = 0;
};

struct Device {
  ibv_device verbs{};
  std::uintptr_t provider_operations = 0;  // rdma-core has a private pointer here
  Wiring wiring;

  [[nodiscard]] std::filesystem::path port(std::uint32_t number) const;
  [[nodiscard]] bool is_ethernet() const;
  [[nodiscard]] std::uint16_t lid() const;
  [[nodiscard]] std::optional<ibv_gid_entry> gid(std::uint32_t index) const;
  // Whether an ARP or neighbour request for that address would be answered.
  [[nodiscard]] bool resolves(const ibv_gid& address) const;
};

inline const Device& device_of(const ibv_context* context) {
  return *reinterpret_cast<const Device*>(context->device);
}

std::filesystem::path host_folder();
ibv_context_ops queue_operations();

// No processor copies as fast as these links. So the process's monotonic clock waits while a
// completion is overdue, and a measured speed is the wiring's, however busy the machine is.
// Traffic of other processes takes nothing from it.
namespace pace {

Time now();
void wait_at(std::optional<Time> time);  // nothing lets it run freely
void catch_up();                         // with the real clock

// When a request that is posted now will complete. `flow` is hashed to a member of each end's bond.
Time book(const Wiring& near, const Wiring& far, std::uint64_t flow, std::uint64_t bytes,
          bool relaxed);

}  // namespace pace
}  // namespace made_up
