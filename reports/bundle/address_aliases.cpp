#include <arpa/inet.h>
#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "reports/bundle/anonymizer.hpp"

namespace pairqual {
namespace {

std::uint64_t number_for(std::map<std::uint64_t, std::uint64_t>& numbers, std::uint64_t value) {
  return numbers.try_emplace(value, numbers.size() + 1).first->second;
}

// The value of so many groups of so many hexadecimal digits, with colons between them.
std::optional<std::uint64_t> grouped_hex(std::string_view word, std::size_t groups,
                                         std::size_t digits) {
  const std::vector<std::string> parts = split(word, ':');
  const auto whole = [&](const std::string& part) { return part.size() == digits; };
  if (parts.size() != groups || !std::ranges::all_of(parts, whole)) return std::nullopt;
  return to_number(join(parts, ""), 16);
}

std::string two_groups(std::uint64_t number) {
  return fmt::format("{:04x}:{:04x}", number >> 16U, number & 0xffffU);
}

}  // namespace

std::optional<Replacement> AddressAliases::at_start_of(std::string_view text,
                                                       NewAddresses new_addresses) {
  constexpr std::size_t shortest = 5;
  const std::string_view start = text.substr(0, INET6_ADDRSTRLEN);
  const std::size_t longest =
      std::min(start.find_first_not_of("0123456789abcdefABCDEFx:."), start.size());
  for (std::size_t length = longest; length >= shortest; --length) {
    if (length < text.size() && is_alphanumeric(text[length])) continue;
    if (auto alias = alias_of(std::string{text.substr(0, length)}, new_addresses)) {
      return Replacement{length, std::move(*alias)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> AddressAliases::alias_of(const std::string& word,
                                                    NewAddresses new_addresses) {
  if (std::uint32_t four = 0; inet_pton(AF_INET, word.c_str(), &four) == 1) {
    return ipv4(be32toh(four), new_addresses);
  }
  if (std::array<std::uint64_t, 2> six{}; inet_pton(AF_INET6, word.c_str(), six.data()) == 1) {
    return ipv6(be64toh(six[0]), be64toh(six[1]));
  }
  if (const auto value = grouped_hex(word, 4, 4)) {
    // InfiniBand writes a subnet prefix as it does a GUID, and the default one names nobody.
    if (*value == 0 || *value == 0xfe80ULL << 48U) return word;
    return "0000:0000:" + guid(*value);
  }
  if (const auto value = grouped_hex(word, 6, 2)) {
    const std::uint64_t number = number_for(macs_, *value);
    return fmt::format("02:00:00:{:02x}:{:02x}:{:02x}", number >> 16U, number >> 8U & 0xffU,
                       number & 0xffU);
  }
  // Sixteen bare digits could be anything, so only a GUID that is known counts.
  const std::string_view digits = std::string_view{word}.substr(word.starts_with("0x") ? 2 : 0);
  const auto value = digits.size() == 16 ? to_number(digits, 16) : std::nullopt;
  if (!value || !guids_.contains(*value)) return std::nullopt;
  return fmt::format("0x{:016x}", guids_.at(*value));
}

std::optional<std::string> AddressAliases::ipv4(std::uint32_t address, NewAddresses new_addresses) {
  const std::uint32_t first = address >> 24U;
  if (first == 0 || first == 127 || first == 255) return std::nullopt;  // any, loopback, masks
  if (new_addresses == NewAddresses::keep && !ipv4_networks_.contains(address >> 8U)) {
    return std::nullopt;
  }
  // 240.0.0.0/4 is reserved, so an alias cannot be taken for a real address.
  const std::uint64_t network = number_for(ipv4_networks_, address >> 8U);
  return fmt::format("{}.{}.{}.{}", 240 + (network >> 16U), network >> 8U & 0xffU, network & 0xffU,
                     address & 0xffU);
}

std::optional<std::string> AddressAliases::ipv6(std::uint64_t prefix, std::uint64_t interface) {
  if (prefix == 0 && interface >> 32U == 0xffff) {
    const auto mapped = ipv4(static_cast<std::uint32_t>(interface), NewAddresses::replace);
    if (mapped) return "::ffff:" + *mapped;
    return std::nullopt;
  }
  if (prefix == 0 && interface <= 1) return std::nullopt;
  const std::string network = prefix == 0xfe80ULL << 48U
                                  ? "fe80"
                                  : "2001:db8:" + two_groups(number_for(ipv6_prefixes_, prefix));
  return network + "::" + (interface == 0 ? "" : guid(interface));
}

std::string AddressAliases::guid(std::uint64_t value) {
  return two_groups(number_for(guids_, value));
}

}  // namespace pairqual
