// The rings and doorbell records of an mlx5 queue pair, as mlx5dv shows them.
#pragma once

#include <infiniband/verbs.h>

#include <span>
#include <vector>

#include "matrix/records/queue_evidence.hpp"

namespace pairqual {

struct Mlx5Rings {
  std::span<const std::byte> send_ring;  // 64-byte blocks; a power of two of them
  std::span<const std::byte> completion_ring;
  std::uint32_t completion_bytes = 64;  // 64 or 128
  const __be32* queue_doorbell = nullptr;
  const __be32* completion_doorbell = nullptr;
};

// The doorbells, the last send blocks, and the completions either side of the consumer index.
// Software writes both doorbells, so only a completion shows what the hardware has done.
std::vector<DeviceRecord> decode_mlx5_rings(const Mlx5Rings& rings);

// Empty on other devices. This marks the CQ as the application's, so that the provider no longer
// purges it of a destroyed QP's entries: it must serve this QP alone and be destroyed with it.
std::vector<DeviceRecord> read_mlx5_rings(ibv_qp* qp);

}  // namespace pairqual
