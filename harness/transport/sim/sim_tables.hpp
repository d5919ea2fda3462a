// What a simulated device shows its peers. They read and write it in place, as a card would be
// consulted over the wire, so the target's process takes no part in a one-sided transfer.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

#include "harness/system/result.hpp"

namespace pairqual {

// Keys and queue numbers are slot + generation x sim_slots, so a stale one never matches.
inline constexpr std::uint32_t sim_slots = 2048;

struct SimRegionEntry {
  std::uint32_t key = 0;  // 0: free
  std::uint64_t domain = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] bool covers(std::uint64_t wanted_key, std::uint64_t wanted_domain,
                            std::uint64_t start, std::uint64_t length) const {
    return key != 0 && key == wanted_key && domain == wanted_domain && start >= address &&
           length <= bytes && start - address <= bytes - length;
  }
};

struct SimReceive {
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::uint32_t capacity = 0;
  std::uint8_t lap = 0;  // set last; it and `filled` are single bytes, so never seen half written
  std::uint32_t received_bytes = 0;  // from here on, written by the sender
  std::uint32_t immediate = 0;
  bool has_immediate = false;
  bool filled = false;
};

struct SimQueueEntry {
  std::uint32_t qpn = 0;         // 0: free
  std::uint32_t remote_qpn = 0;  // 0: not listening
  std::uint64_t domain = 0;
  std::uint64_t receive_ring = 0;  // the address of an array of SimReceive
  std::uint64_t receive_depth = 0;
};

struct SimTables {
  std::array<SimRegionEntry, sim_slots> regions;
  std::array<SimQueueEntry, sim_slots> queues;
};

// Another worker's memory.
class SimPeer {
 public:
  // This process's own address, for a peer to parse.
  static std::string address_of(const SimTables& tables);
  // Also proves that the peer's memory can be reached.
  static Result<SimPeer> reach(const std::string& address);

  // These give false if the peer has gone.
  [[nodiscard]] bool read(std::uint64_t address, void* into, std::uint64_t bytes) const;
  [[nodiscard]] bool write(std::uint64_t address, const void* from, std::uint64_t bytes) const;

  [[nodiscard]] std::uint64_t region_entry(std::uint64_t key) const;
  [[nodiscard]] std::uint64_t queue_entry(std::uint32_t qpn) const;

 private:
  pid_t process_ = 0;
  std::uint64_t tables_ = 0;
};

}  // namespace pairqual
