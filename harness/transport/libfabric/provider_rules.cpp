#include "harness/transport/libfabric/provider_rules.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace pairqual {

std::string core_provider_of(std::string_view provider) {
  return lower_case(provider.substr(0, provider.find(';')));
}

const ProviderRules& rules_of(std::string_view provider) {
  static constexpr std::array<ProviderRules, 8> known{{
      {.name = "tcp", .carrier = Carrier::sockets},
      {.name = "net", .carrier = Carrier::sockets, .has_atomics = false},
      {.name = "udp", .carrier = Carrier::sockets, .has_atomics = false},
      {.name = "sockets",
       .carrier = Carrier::sockets,
       .reports_refusals = true,
       .binds_source = false},
      {.name = "shm", .carrier = Carrier::memory},
      {.name = "efa", .carrier = Carrier::card, .emulates = true, .has_atomics = false},
      {.name = "cxi", .carrier = Carrier::card, .writes_immediates = false},
      {.name = "verbs", .carrier = Carrier::card},
  }};
  static constexpr ProviderRules any_other;
  const auto* const found =
      std::ranges::find(known, core_provider_of(provider), &ProviderRules::name);
  return found == known.end() ? any_other : *found;
}

}  // namespace pairqual
