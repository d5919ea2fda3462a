// The kernel's own books on a device's resources, as `rdma res` shows them.
#pragma once

#include <span>

#include "harness/transport/transport.hpp"

namespace pairqual {

// What one or more replies hold of interest.
struct ResourceReplies {
  struct Entry {
    std::uint32_t process = 0;    // 0: the kernel's own
    std::uint32_t cq_number = 0;  // the kernel's name for a CQ, not the hardware's
  };

  std::vector<Entry> entries;
  std::vector<std::byte> raw;
};

// Adds one netlink message's content. Attributes that are cut short are ignored.
void parse_resource_reply(std::span<const std::byte> message, ResourceReplies& into);

// The number of QPs, CQs and MRs that this process holds on the device.
Result<Counts> count_kernel_resources(std::uint32_t device_index);

// The hardware's context of the QP, and those of this process's first CQs. Only mlx5 and hns give
// them, and only with CAP_NET_ADMIN. Their layout depends on the kernel, so they are kept as bytes.
std::vector<DeviceRecord> read_raw_contexts(std::uint32_t device_index, std::uint32_t port,
                                            std::uint32_t qpn);

}  // namespace pairqual
