// Replaces a run's host names and addresses, each by the same alias wherever it occurs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "matrix/records/evidence.hpp"

namespace pairqual {

// Whether an address that was not met before gets an alias. In a version, "5.8.1.0" is none.
enum class NewAddresses : std::uint8_t { replace, keep };

struct Replacement {
  std::size_t length = 0;  // of the text that it replaces
  std::string text;
};

// Aliases for network addresses. One address always gets the same, however it is spelt, and
// addresses that share an IPv4 /24 or an IPv6 /64 still do.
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

class Anonymizer {
 public:
  // Learns the run's hosts, which become host1, host2... in their natural order.
  explicit Anonymizer(const StoredRun& run);

  // A name counts as a whole word in any letter case, with or without its domain.
  std::string text(std::string_view original, NewAddresses new_addresses = NewAddresses::replace);

  // Every text in the record, found through its fields(), so that a new field cannot be missed.
  void rewrite(RunRecord& record);
  void rewrite(Attempt& attempt);
  // Also drops raw device contexts, which hold addresses in layouts that only their vendor knows.
  void rewrite(Evidence& evidence);

  // Each host's alias, by its real name.
  [[nodiscard]] const std::map<std::string, std::string>& hosts() const { return hosts_; }

 private:
  [[nodiscard]] std::optional<Replacement> host_at_start_of(std::string_view text) const;

  std::map<std::string, std::string> hosts_;
  std::map<std::string, std::string> spellings_;  // in lower case, short forms too
  std::size_t longest_spelling_ = 0;
  AddressAliases addresses_;
};

}  // namespace pairqual
