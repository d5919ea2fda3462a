// A provider's domain as a port: its state, its addresses and its inventory.
#pragma once

#include "harness/transport/backend.hpp"
#include "harness/transport/libfabric/provider_info.hpp"

namespace pairqual {

// The link layers of the domains that never leave their host.
inline constexpr const char* loopback_layer = "loopback";
inline constexpr const char* memory_layer = "shared memory";

// With no `info`, the domain is an interface that is down.
std::string link_layer_of_domain(const std::string& provider, const std::string& device,
                                 const fi_info* info);

// Nothing for an address that libfabric cannot use between hosts, such as a link-local one.
std::optional<Address> address_of_domain(const fi_info& info);

// `infos` are the domain's, and there are none for a domain that is down or has gone.
Result<PortOffer> offer_of_domain(const PortSpec& spec, std::span<const Info> infos,
                                  Features features);
DeviceInventory inventory_of_domain(const PortSpec& spec, const fi_info* info);

}  // namespace pairqual
