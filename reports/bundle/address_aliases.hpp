// Aliases for network addresses. One address always gets the same, however it is spelt, and
// addresses that share an IPv4 /24 or an IPv6 /64 still do.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace pairqual {

// Whether an address that was not met before gets an alias. In a version, "5.8.1.0" is none.
enum class NewAddresses : std::uint8_t { replace, keep };

struct Replacement {
  std::size_t length = 0;  // of the text that it replaces
  std::string text;
};

class AddressAliases {
 public:
  // For the IPv4 or IPv6 address, GID, GUID or MAC address that `text` starts with, if any.
  std::optional<Replacement> at_start_of(std::string_view text, NewAddresses new_addresses);

 private:
  std::optional<std::string> alias_of(const std::string& word, NewAddresses new_addresses);
  std::optional<std::string> ipv4(std::uint32_t address, NewAddresses new_addresses);
  std::optional<std::string> ipv6(std::uint64_t prefix, std::uint64_t interface);
  std::string guid(std::uint64_t value);

  using Numbers = std::map<std::uint64_t, std::uint64_t>;  // from 1, in the order met
  Numbers ipv4_networks_;
  Numbers ipv6_prefixes_;
  Numbers guids_;  // also IPv6 interface ids, since InfiniBand's are the ports' GUIDs
  Numbers macs_;
};

}  // namespace pairqual
