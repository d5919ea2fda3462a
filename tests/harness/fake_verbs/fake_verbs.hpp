// A stateful stand-in for libibverbs. The test program defines the ibv_* symbols itself, and the
// linker sends the harness's mmap and munmap here too. It moves the bytes of WRITEs and READs,
// fails chosen calls, and notes every breach of the rules of ownership.
#pragma once

#include <infiniband/verbs.h>

#include <deque>
#include <map>
#include <mutex>
#include <span>

#include "harness/transport/transport.hpp"

namespace pairqual {

// A card's address is that of host memory with this bit, which no mapping has.
inline constexpr std::uint64_t fake_card_bit = std::uint64_t{1} << 54U;
inline constexpr int fake_dma_buf = 1000;
inline constexpr std::uint64_t fake_dma_buf_offset = 512;

struct FakePort {
  ibv_port_attr attributes{};
  std::vector<ibv_gid_entry> gids;
  std::vector<std::uint16_t> partition_keys{0xffff};
};

struct QueueChange {
  ibv_qp_attr attributes;
  int mask;
};

struct FakeDevice {
  ibv_device device{};
  ibv_context context{};
  ibv_device_attr attributes{};
  std::vector<FakePort> ports;
  bool has_peer_memory = false;
  bool has_dma_buf = false;

  // By a call's name and its number among those calls, from 0: the errno that it fails with.
  std::map<std::pair<std::string, int>, int> failures;

  std::map<std::string, int> calls;
  std::map<ibv_qp_state, QueueChange> changes;  // the last move to each state
  std::vector<std::uint32_t> write_lengths;
  unsigned region_access = 0;
  std::vector<bool> scatters_to_cqe;  // by queue pair, as mlx5's library would decide
};

struct FakeResource {
  ResourceKind kind = ResourceKind::pd;
  FakeDevice* device = nullptr;
  std::vector<const FakeResource*> uses;
  bool live = true;
  bool release_tried = false;
  std::span<std::byte> memory;
  std::deque<ibv_wc> completions;
  ibv_pd pd{};
  ibv_mr mr{};
  ibv_cq cq{};
  ibv_qp qp{};
};

// While it exists, it is what the ibv_* calls see: "fake0" and "fake1", each with two active
// InfiniBand ports.
class FakeVerbs {
 public:
  FakeVerbs();
  FakeVerbs(const FakeVerbs&) = delete;
  FakeVerbs& operator=(const FakeVerbs&) = delete;
  ~FakeVerbs();

  // By kind, as in Cleanup: the end's resources that still exist, or those that no longer do.
  [[nodiscard]] Counts count(End end, bool live) const;

  PerEnd<FakeDevice> devices;
  std::deque<FakeResource> resources;  // never erased, so that a second release is seen
  std::vector<std::string> breaches;
  std::mutex mutex;
};

}  // namespace pairqual
