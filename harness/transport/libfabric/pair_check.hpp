// Refuses the pairs whose traffic would not pass through the two domains. Each error is the
// environment's.
#pragma once

#include "harness/transport/libfabric/provider_info.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

// A word that is the same for all processes which can meet inside one host in this way.
std::string place_of_domains(Carrier carrier);

// What the peer needs for the checks below, for `Address::token`.
std::string pairing_token(const fi_info& info, const std::string& interface);

// Before any traffic.
Result<> check_pair(const ProviderRules& rules, const Address& near, const Address& far);

// Linux answers ARP for an address on all of its interfaces, so this end's packets may enter the
// peer's host through another one. False if nobody has answered yet: ask again.
Result<bool> check_neighbour(const Address& near, const Address& far);

}  // namespace pairqual
