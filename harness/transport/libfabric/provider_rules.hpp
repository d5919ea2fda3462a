// What fi_getinfo does not tell about a provider.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pairqual {

enum class Carrier : std::uint8_t {
  sockets,  // the kernel's IP routes, which choose the interface whatever the domain is
  memory,   // files in /dev/shm
  card,     // the domain's own card, also within one host
  unknown,  // a card, but within one host it may be shared memory
};

struct ProviderRules {
  std::string_view name;
  Carrier carrier = Carrier::unknown;
  // A wrong key gives an error that nothing else gives. On tcp it only ends the connection, and on
  // shm it hangs or succeeds.
  bool reports_refusals = false;
  // It does in software what the card cannot do, which on some cards is WRITE or READ.
  bool emulates = false;
  // False where it claims them, but emulates them (efa), refuses them (net) or crashes (udp).
  bool has_atomics = true;
  bool binds_source = true;       // its connections start from the domain's address
  bool writes_immediates = true;  // CXI carries them only with messages

  [[nodiscard]] bool is_software() const {
    return carrier == Carrier::sockets || carrier == Carrier::memory;
  }
};

// "tcp" for "tcp;ofi_rxm".
std::string core_provider_of(std::string_view provider);

const ProviderRules& rules_of(std::string_view provider);

}  // namespace pairqual
