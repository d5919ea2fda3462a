#include "harness/worker/description.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/access/grant.hpp"
#include "harness/cards/runtime.hpp"
#include "harness/inventory/gpu_choice.hpp"
#include "harness/system/routes.hpp"
#include "harness/transport/counters.hpp"

namespace pairqual {
namespace {

void add_addresses(std::span<const Address> addresses, DeviceInventory& facts) {
  const Address& best = addresses.front();
  facts.subnet = best.subnet;
  if (!best.netdev.empty()) facts.netdev = best.netdev;
  if (!is_gid(best.kind) && best.netdev.empty()) return;
  facts.gid = best.gid;
  if (is_gid(best.kind)) facts.gid_index = best.gid_index;
  facts.gid_type = name_of(best.kind);
  facts.mac = best.mac;
  if (best.kind == AddressKind::infiniband) facts.lid = best.lid;
  for (const Address& address : addresses) {
    facts.networks.push_back(
        {address.gid_index, std::string{name_of(address.kind)}, address.subnet, address.netdev});
  }
}

std::optional<std::vector<std::string>> routes_of(const std::string& interface) {
  constexpr std::size_t most_told = 256;
  const auto subnets = subnets_routed_by(interface);
  if (!subnets || subnets->size() > most_told) return std::nullopt;
  return texts_of(*subnets, &InterfaceAddress::subnet);
}

bool shows_use(const PortOffer& offer, const Counts& counters, const std::string& interface) {
  const auto is_configured = [](const Address& address) {
    return !address.netdev.empty() && !stays_on_its_link(address.kind);
  };
  return std::ranges::any_of(offer.addresses, is_configured) ||
         link_went_down({{"link_downed", 0}}, counters) ||
         read_number("/sys/class/net/" + interface + "/carrier_up_count") > 0;
}

}  // namespace

DeviceReply describe_device(Transport& device) {
  const Result<PortOffer> offer = device.open();
  const Result<DeviceInventory> described = device.describe();
  DeviceReply reply{.inventory = described.ok() ? *described : DeviceInventory{}};
  if (!offer.ok() || !described.ok()) {
    reply.error = offer.ok() ? described.error() : offer.error();
    return reply;
  }
  DeviceInventory& facts = reply.inventory;
  facts.port_state = offer->state;
  reply.not_for_data = offer->not_for_data;
  if (!reply.not_for_data.empty()) {
    reply.error = unsupported("unsupported: it is " + reply.not_for_data);
    return reply;
  }
  if (offer->limits.mtu_bytes > 0) facts.mtu_bytes = offer->limits.mtu_bytes;
  facts.rejected_gids = offer->rejected;
  facts.pkeys = offer->pkeys;
  facts.sm_lid = offer->sm_lid;
  reply.reaches = offer->reaches;
  reply.has_unchosen_network = offer->has_unchosen_network;
  if (!offer->addresses.empty()) {
    add_addresses(offer->addresses, facts);
  } else if (offer->active()) {
    reply.error = no_usable_address(*offer);
  }
  const Counts counters = device.read_counters();
  reply.counts_retries = counts_retries(counters);
  if (!offer->active()) reply.was_used = shows_use(*offer, counters, facts.netdev);
  if (facts.netdev != unknown_fact) reply.routes = routes_of(facts.netdev);
  return reply;
}

Result<> add_gpus(const PortSpec& spec, DeviceInventory& facts) {
  const auto cards = list_cards(MemoryKind::cuda);
  if (!cards.ok()) return cards.error();
  const std::optional<Grant> grant = read_grant();
  std::vector<GpuPath> usable;
  for (const auto& card : *cards) {
    if (!grant || contains(grant->cards, card.number))
      usable.push_back({card.pci_address, card.number});
  }
  for (const std::string& choice : spec.memories) {
    const Result<GpuPath> chosen = choose_gpu("/", spec.device, facts.pci_address, choice, usable);
    if (!chosen.ok()) return chosen.error();
    facts.gpus[choice] = *chosen;
  }
  return {};
}

}  // namespace pairqual
