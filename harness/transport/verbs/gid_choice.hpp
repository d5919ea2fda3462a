// Which entries of a port's GID table this process can use. The table is shared by all network
// namespaces and the kernel does not filter it, so a container's entries must be told from ours.
#pragma once

#include <span>

#include "harness/system/interfaces.hpp"
#include "harness/transport/port.hpp"

namespace pairqual {

enum class GidType : std::uint8_t { infiniband, roce_v1, roce_v2, iwarp };

struct GidEntry {
  std::uint32_t index = 0;
  IpAddress gid{};
  GidType type = GidType::infiniband;
  std::uint32_t interface_index = 0;  // in whichever namespace added it; 0 if it names none
};

struct GidChoice {
  std::vector<Address> usable;  // best first
  std::vector<RejectedGid> rejected;
};

// An iWARP port's GID begins with its interface's MAC.
std::optional<std::string> interface_with_mac_of(const IpAddress& gid,
                                                 std::span<const Interface> interfaces);

// `wanted` is the user's --gid-index; it too must be usable.
GidChoice choose_gids(std::span<const GidEntry> table, std::span<const Interface> interfaces,
                      std::optional<std::uint32_t> wanted);

}  // namespace pairqual
