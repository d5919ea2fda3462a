// What a port offers its peer, and what two ports agree on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/end.hpp"
#include "base/fields.hpp"
#include "harness/memory/memory.hpp"
#include "harness/system/result.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual {

// Two ends can talk only through addresses of one kind. Most preferred first.
enum class AddressKind : std::uint8_t {
  infiniband,
  roce_v2_ipv4,
  roce_v2_ipv6,
  roce_v2_ipv4_link_local,
  roce_v2_ipv6_link_local,
  roce_v1,
  iwarp_ipv4,
  iwarp_ipv6,
  shared_memory,
  libfabric_ipv4,
  libfabric_ipv6,
  libfabric,  // in a provider's own format
  card,
};
constexpr auto names_of(AddressKind) {
  return names("InfiniBand", "RoCE v2 IPv4", "RoCE v2 IPv6", "RoCE v2 IPv4 link-local",
               "RoCE v2 IPv6 link-local", "RoCE v1", "iWARP IPv4", "iWARP IPv6", "sim",
               "libfabric IPv4", "libfabric IPv6", "libfabric", "card");
}

// Whether it is an entry of an RDMA port's GID table.
constexpr bool is_gid(AddressKind kind) {
  return kind < AddressKind::shared_memory;
}

// Sim's are like an RDMA port's.
constexpr bool has_queue_pairs(AddressKind kind) {
  return kind <= AddressKind::shared_memory;
}

// Whether no router forwards it.
constexpr bool stays_on_its_link(AddressKind kind) {
  return kind >= AddressKind::roce_v2_ipv4_link_local && kind <= AddressKind::roce_v1;
}

struct Address {
  AddressKind kind = AddressKind::shared_memory;
  std::string gid;  // a GID or an IP address, in IPv6 notation; otherwise the transport's own text
  std::uint32_t gid_index = 0;
  std::uint32_t lid = 0;
  std::string netdev;
  std::string subnet;
  std::string mac;    // of `netdev`
  std::string token;  // only the two transports read it

  void fields(auto& field) {
    BY_NAME(field, kind, gid, gid_index, lid, netdev, subnet, mac);
    field.unless_empty("token", token);
  }
};

// What a port can do, and how it must be used. The defaults are those of an RC queue pair.
struct Limits {
  std::uint32_t mtu_bytes = 0;
  std::uint64_t message_bytes = 0;
  std::uint32_t read_depth = 0;
  std::uint32_t queue_depth = 0;
  std::uint32_t segments = 0;
  std::uint32_t read_segments = 0;
  bool atomics = false;
  bool messages = true;  // SEND, and its receives
  bool immediates = true;
  bool inline_data = true;
  bool lists_resources = true;  // if not, count_resources() always gives `unsupported`
  bool fences_writes = true;
  bool reads_follow_writes = true;  // a READ sees the WRITE that was posted before it on its queue
  // A message that finds no receive is sent again. On iWARP it ends the connection instead.
  bool waits_for_receives = true;
  // A request with a wrong key, or with another domain's, completes as `refused`.
  bool reports_refusals = true;
  // An error or stop() makes all that is outstanding on that queue complete.
  bool flushes = true;
  // A key works only through a connected queue, so a region may stay for the next peer.
  bool may_keep_regions = true;

  // A completed WRITE may not be visible at its target until a READ has followed it.
  bool needs_flushing_read = true;
  // Data moves only while both ends poll, also an end that has posted nothing.
  bool needs_progress = false;
  // A region must not be released while the peer has it imported.
  bool needs_import_released = false;

  void fields(auto& field) {
    BY_NAME(field, mtu_bytes, message_bytes, read_depth, queue_depth, segments, read_segments,
            atomics, messages, immediates, fences_writes, reads_follow_writes, waits_for_receives);
    BY_NAME(field, reports_refusals, flushes, may_keep_regions, needs_flushing_read, needs_progress,
            needs_import_released, inline_data, lists_resources);
  }
};

struct PortOffer {
  std::string state;  // ACTIVE, DOWN, INIT...
  Limits limits;
  std::vector<Address> addresses;  // the usable ones, best first
  std::vector<PartitionKey> pkeys;
  bool needs_grh = false;
  bool needs_rdma_cm = false;

  // The peer is not told these.
  std::vector<RejectedGid> rejected;
  std::optional<std::uint32_t> sm_lid;
  bool has_unchosen_network = false;  // a routable one, which --subnet or --interface leaves out
  std::string not_for_data;           // as in PortList
  Seconds counter_lag{};              // how old a counter's value can be when it is read
  // For a card: the other devices of its host that it has access to. It reaches no other host.
  std::optional<std::vector<std::string>> reaches;

  [[nodiscard]] bool active() const { return state == "ACTIVE"; }

  void fields(auto& field) {
    BY_NAME(field, state, limits, addresses, pkeys, needs_grh, needs_rdma_cm);
  }
};

// The user's choices, as in perftest.
struct LinkSettings {
  std::optional<std::uint32_t> mtu_bytes;
  std::uint8_t qp_timeout = 14;
  std::uint8_t retry_count = 6;  // not 7, which Soft-RoCE takes as "for ever"
  std::uint8_t service_level = 0;
  std::uint8_t traffic_class = 0;
  std::optional<std::uint16_t> pkey_index;
  std::optional<std::uint32_t> gid_index;  // of a variant; --gid-index is part of the PortSpec
  bool rdma_cm = false;
  bool relaxed_ordering = true;          // for cases that only measure bandwidth
  MemoryKind memory = MemoryKind::host;  // for a transport that has none of its own

  void fields(auto& field) {
    BY_NAME(field, mtu_bytes, qp_timeout, retry_count, service_level, traffic_class, pkey_index,
            gid_index, rdma_cm, relaxed_ordering, memory);
  }
};

struct Agreement {
  Limits limits;  // the lesser of the two ends'
  PerEnd<Address> addresses;
  std::optional<PerEnd<PartitionKey>> pkeys;  // none if a port has no table, or rdma_cm chooses
  bool grh = false;
  bool rdma_cm = false;
};

// Both ends compute this from the same offers, and so get the same answer.
Result<Agreement> agree(const PerEnd<PortOffer>& offers, const LinkSettings& settings);

// The environment's error for a port that has no usable address, naming each rejection.
Error no_usable_address(const PortOffer& offer);

}  // namespace pairqual
