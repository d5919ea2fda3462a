#include "harness/transport/port.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace pairqual {
namespace {

Limits lesser(const Limits& a, const Limits& b) {
  return {.mtu_bytes = std::min(a.mtu_bytes, b.mtu_bytes),
          .message_bytes = std::min(a.message_bytes, b.message_bytes),
          .read_depth = std::min(a.read_depth, b.read_depth),
          .queue_depth = std::min(a.queue_depth, b.queue_depth),
          .segments = std::min(a.segments, b.segments),
          .read_segments = std::min(a.read_segments, b.read_segments),
          .atomics = a.atomics && b.atomics,
          .messages = a.messages && b.messages,
          .immediates = a.immediates && b.immediates,
          .inline_data = a.inline_data && b.inline_data,
          .lists_resources = a.lists_resources && b.lists_resources,
          .fences_writes = a.fences_writes && b.fences_writes,
          .reads_follow_writes = a.reads_follow_writes && b.reads_follow_writes,
          .waits_for_receives = a.waits_for_receives && b.waits_for_receives,
          .reports_refusals = a.reports_refusals && b.reports_refusals,
          .flushes = a.flushes && b.flushes,
          .may_keep_regions = a.may_keep_regions && b.may_keep_regions,
          .needs_flushing_read = a.needs_flushing_read || b.needs_flushing_read,
          .needs_progress = a.needs_progress || b.needs_progress,
          .needs_import_released = a.needs_import_released || b.needs_import_released};
}

bool is_at(const Address& address, std::optional<std::uint32_t> gid_index) {
  return !gid_index || address.gid_index == gid_index || !is_gid(address.kind);
}

// The best kind that both ends have, and within it a shared subnet if there is one.
std::optional<PerEnd<Address>> matching_addresses(const PerEnd<PortOffer>& offers,
                                                  std::optional<std::uint32_t> gid_index) {
  const auto rank = [](const PerEnd<Address>& pair) {
    return std::pair{pair.initiator.kind, pair.initiator.subnet != pair.target.subnet};
  };
  std::optional<PerEnd<Address>> best;
  for (const Address& near : offers.initiator.addresses) {
    for (const Address& far : offers.target.addresses) {
      const PerEnd<Address> pair{near, far};
      if (!is_at(near, gid_index) || !is_at(far, gid_index)) continue;
      if (near.kind == far.kind && (!best || rank(pair) < rank(*best))) best = pair;
    }
  }
  return best;
}

std::string kinds_of(const PortOffer& offer) {
  std::vector<std::string_view> kinds;
  for (const Address& address : offer.addresses) {
    if (kinds.empty() || kinds.back() != name_of(address.kind))
      kinds.push_back(name_of(address.kind));
  }
  return join(kinds, ", ");
}

std::string keys_of(std::span<const PartitionKey> table) {
  return short_list(texts_of(table, &PartitionKey::text));
}

// The first in the initiator's table that reaches one in the target's.
Result<PerEnd<PartitionKey>> matching_keys(const PerEnd<PortOffer>& offers,
                                           std::optional<std::uint16_t> index) {
  PerEnd<std::vector<PartitionKey>> tables{offers.initiator.pkeys, offers.target.pkeys};
  for (const End end : both_ends) {
    std::erase_if(tables[end], [&](PartitionKey key) { return index && key.index != index; });
    if (!tables[end].empty()) continue;
    return environment_error(
        fmt::format("the {}'s port has no P_Key at index {}", name_of(end), index.value_or(0)),
        "leave out --pkey-index, or give an index where the subnet manager has set a key");
  }
  for (const PartitionKey near : tables.initiator) {
    for (const PartitionKey far : tables.target) {
      if (near.reaches(far)) return PerEnd<PartitionKey>{near, far};
    }
  }
  return environment_error(
      fmt::format("the two ends share no P_Key that has a full member: the initiator has {}, the "
                  "target {}",
                  keys_of(tables.initiator), keys_of(tables.target)),
      index ? "leave out --pkey-index, so that each pair chooses a key that works"
            : "have the subnet manager put both ports in one partition, at least one as a full "
              "member; or keep them apart with --groups");
}

}  // namespace

Result<Agreement> agree(const PerEnd<PortOffer>& offers, const LinkSettings& settings) {
  const auto addresses = matching_addresses(offers, settings.gid_index);
  if (!addresses && settings.gid_index) {
    return environment_error(fmt::format("the two ends have no usable GIDs of one kind at index {}",
                                         *settings.gid_index),
                             "give --vary only the indexes that doctor lists for both ports",
                             "pairqual doctor");
  }
  if (!addresses) {
    return environment_error(
        fmt::format(
            "the two ends have no kind of address in common: the initiator has {}, the target {}",
            kinds_of(offers.initiator), kinds_of(offers.target)),
        "give both ports an address of the same family, or choose matching ones with --gid-index");
  }
  Agreement agreed{
      .limits = lesser(offers.initiator.limits, offers.target.limits),
      .addresses = *addresses,
      .grh = offers.initiator.needs_grh || offers.target.needs_grh ||
             (settings.gid_index && addresses->initiator.kind == AddressKind::infiniband),
      .rdma_cm = settings.rdma_cm || offers.initiator.needs_rdma_cm};
  if (!has_queue_pairs(addresses->initiator.kind)) return agreed;
  if (settings.mtu_bytes > agreed.limits.mtu_bytes) {
    return environment_error(fmt::format("--mtu {} is more than the ports' active MTU of {}",
                                         *settings.mtu_bytes, agreed.limits.mtu_bytes),
                             "leave out --mtu or raise the ports' MTU");
  }
  agreed.limits.mtu_bytes = settings.mtu_bytes.value_or(agreed.limits.mtu_bytes);
  if (agreed.rdma_cm || offers.initiator.pkeys.empty() || offers.target.pkeys.empty())
    return agreed;
  const Result<PerEnd<PartitionKey>> keys = matching_keys(offers, settings.pkey_index);
  if (!keys.ok()) return keys.error();
  agreed.pkeys = *keys;
  return agreed;
}

Error no_usable_address(const PortOffer& offer) {
  std::vector<std::string> reasons;
  for (const RejectedGid& gid : offer.rejected) {
    if (reasons.size() == 4) break;
    reasons.push_back(fmt::format("index {} ({}): {}", gid.index, gid.gid, gid.reason));
  }
  return environment_error(
      "no usable GID: " + (reasons.empty() ? "the table is empty" : join(reasons, "; ")),
      "give the port's interface an IP address in this network namespace, or give --gid-index "
      "another index from doctor's list",
      "pairqual doctor");
}

}  // namespace pairqual
