// Finds network addresses in text, in the spellings of RDMA and network tools.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pairqual {

// Whether an address that was not met before gets an alias. In a version, "5.8.1.0" is none.
enum class NewAddresses : std::uint8_t { replace, keep };

struct Replacement {
  std::size_t length = 0;  // of the text that it replaces
  std::string text;
  bool labelled = false;  // as an address, so a list of them may go on after it
};

// An alias keeps no part of its address. One address always gets the same, however it is spelt,
// and addresses that share an IPv4 /24 or an IPv6 /64 still do.
class AddressAliases {
 public:
  // For the IP address, GID, GUID, MAC or IPoIB address that starts at `index`, if any. Bare digits
  // could be anything, so most of those count only once the address was met in another spelling.
  // `list_end` is where the last labelled address before `index` ended.
  std::optional<Replacement> at(std::string_view text, std::size_t index,
                                NewAddresses new_addresses,
                                std::optional<std::size_t> list_end = std::nullopt);

 private:
  struct Place {
    std::string_view before;
    std::string_view rest;
    NewAddresses new_addresses = NewAddresses::replace;
    std::optional<std::size_t> list_end;

    [[nodiscard]] bool is_labelled() const;
  };

  std::optional<Replacement> any_at(const Place& place);
  std::optional<Replacement> swapped_gid_at(const Place& place);
  std::optional<Replacement> bytes_at(const Place& place, std::size_t fewest);
  std::optional<Replacement> ipv4_at(const Place& place);
  std::optional<Replacement> ipv6_at(const Place& place);
  std::optional<Replacement> words_at(const Place& place);
  std::optional<Replacement> digits_at(const Place& place);
  [[nodiscard]] std::optional<std::uint32_t> known_ipv4(std::uint32_t value) const;
  std::optional<std::uint64_t> alias_if_guid(std::uint64_t value, bool is_new);

  // Each gives nothing for an address that names nobody, such as loopback.
  std::optional<std::string> bytes(std::span<const std::uint8_t> address);
  std::optional<std::uint32_t> ipv4(std::uint32_t address);
  std::optional<std::string> ipv6(std::uint64_t prefix, std::uint64_t interface);

  std::uint64_t guid(std::uint64_t value);
  std::uint64_t mac(std::uint64_t value);
  void note_serial(std::uint64_t address);

  using Numbers = std::map<std::uint64_t, std::uint64_t>;  // from 1, in the order met
  Numbers ipv4_networks_;
  std::map<std::uint64_t, Numbers> ipv4_hosts_;  // by network
  Numbers ipv6_prefixes_;
  Numbers guids_;  // also IPv6 interface ids, since InfiniBand's are the ports' GUIDs
  Numbers macs_;
  std::set<std::uint64_t> macs_in_guids_;
  std::set<std::uint64_t> serials_;  // the last three bytes of MAC addresses and GUIDs
  std::map<std::vector<std::uint8_t>, std::uint64_t> others_;  // of any other length
};

}  // namespace pairqual
