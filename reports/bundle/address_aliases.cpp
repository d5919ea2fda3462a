#include "reports/bundle/address_aliases.hpp"

#include <arpa/inet.h>
#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/regex.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t link_local_prefix = 0xfe80ULL << 48U;
constexpr std::uint64_t three_bytes = 0xffffff;

bool is_hex_digit(char c) {
  return std::isxdigit(static_cast<unsigned char>(c)) != 0;
}

bool is_decimal_digit(char c) {
  return c >= '0' && c <= '9';
}

// The byte so far from the end, or a space.
char from_end(std::string_view text, std::size_t distance = 1) {
  return text.size() < distance ? ' ' : text[text.size() - distance];
}

std::uint64_t number_for(std::map<std::uint64_t, std::uint64_t>& numbers, std::uint64_t value) {
  return numbers.try_emplace(value, numbers.size() + 1).first->second;
}

// Groups of digits at the start of a text, with one kind of separator between them.
struct DigitGroups {
  DigitGroups(std::string_view text, bool (*is_digit)(char), std::size_t most_digits,
              std::string_view separators, std::size_t most_groups) {
    for (std::size_t start = 0; groups.size() < most_groups; start = length + 1) {
      const std::string_view rest = text.substr(start, most_digits + 1);
      const std::string_view group{rest.begin(), std::ranges::find_if_not(rest, is_digit)};
      if (group.empty() || group.size() > most_digits) return;
      groups.push_back(group);
      length = start + group.size();
      if (length == text.size()) return;
      if (groups.size() == 1) separator = text[length];
      if (text[length] != separator || separators.find(separator) == std::string_view::npos) return;
    }
  }

  [[nodiscard]] bool all_have(std::size_t digits) const {
    return std::ranges::all_of(groups, [&](std::string_view one) { return one.size() == digits; });
  }

  // Fewer than there are groups, if one is no byte.
  [[nodiscard]] std::vector<std::uint8_t> bytes(int base) const {
    std::vector<std::uint8_t> all;
    for (const std::string_view group : groups) {
      const auto value = to_number(group, base);
      if (!value || *value > UINT8_MAX) break;
      all.push_back(static_cast<std::uint8_t>(*value));
    }
    return all;
  }

  std::vector<std::string_view> groups;
  std::size_t length = 0;
  char separator = ' ';
};

std::uint64_t value_of(std::span<const std::uint8_t> bytes) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes) value = value << 8U | byte;
  return value;
}

// In hexadecimal, with the separator after each `group` digits.
std::string grouped(std::uint64_t value, std::size_t digits, std::size_t group, char separator) {
  std::string text = fmt::format("{:0{}x}", value, digits);
  for (std::size_t at = group; at < text.size(); at += group + 1) text.insert(at, 1, separator);
  return text;
}

std::string dotted(std::uint32_t address, char separator = '.') {
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}", separator, address >> 24U, address >> 16U & 0xffU,
                     address >> 8U & 0xffU, address & 0xffU);
}

// A GUID or an EUI-64 that was made from a MAC address has two fixed bytes in its middle.
bool is_made_from_mac(std::uint64_t guid) {
  const std::uint64_t middle = guid >> 24U & 0xffffU;
  return guid >> 48U != 0 && guid >> 48U != 0xffff && (middle == 0xfffe || middle == 0x0300);
}

struct Ipv6Text {
  std::size_t length = 0;
  std::uint64_t prefix = 0;
  std::uint64_t interface = 0;
};

std::optional<Ipv6Text> ipv6_at_start_of(std::string_view text) {
  constexpr std::size_t shortest = 5;
  std::string_view word = text.substr(0, INET6_ADDRSTRLEN);
  word = word.substr(0, word.find_first_not_of("0123456789abcdefABCDEF:."));
  const auto colons = std::ranges::count(word, ':');
  // C++ names, such as "Face::add" and "Add2::begin", can look the same.
  if (colons < 2 || (colons == 2 && std::ranges::none_of(word, is_decimal_digit))) return {};
  for (; word.size() >= shortest; word.remove_suffix(1)) {
    const char next = word.size() < text.size() ? text[word.size()] : ' ';
    if (is_hex_digit(next) || (is_alphanumeric(next) && colons == 2)) continue;
    std::array<std::uint64_t, 2> halves{};
    if (inet_pton(AF_INET6, std::string{word}.c_str(), halves.data()) == 1)
      return Ipv6Text{word.size(), be64toh(halves[0]), be64toh(halves[1])};
  }
  return std::nullopt;
}

}  // namespace

// By what comes just before it: udev's interface names, ibnetdiscover's nodes, a label, or another
// address that has one.
bool AddressAliases::Place::is_labelled() const {
  static const BuiltInRegex label{
      R"((?i)(?:(?:en|wl|ww|ib|roce)x|\b[hs]-|(?:guid|gid|mac|hwaddr|lladdr|ether)s?)"
      R"((?:[ _]?addr(?:ess(?:es)?)?)?(?:\[ *\d+\]|[ _]?\d\d?\b)?[\s"':=._(\[-]*(?:0x)?)$)"};
  static const BuiltInRegex between{R"((?i)^[\s"',;/|<>()\[\]-]+(?:(?:and|or|to) )?(?:0x)?$)"};
  constexpr std::size_t reach = 80;
  const std::size_t from = before.size() - std::min(before.size(), reach);
  return (list_end && *list_end >= from && between.matches(before.substr(*list_end))) ||
         label.matches(before.substr(from));
}

std::optional<Replacement> AddressAliases::at(std::string_view text, std::size_t index,
                                              NewAddresses new_addresses,
                                              std::optional<std::size_t> list_end) {
  if (!is_hex_digit(text[index]) && text[index] != ':') return std::nullopt;
  const Place place{text.substr(0, index), text.substr(index), new_addresses, list_end};
  std::optional<Replacement> found = any_at(place);
  if (found) found->labelled = place.is_labelled();
  return found;
}

std::optional<Replacement> AddressAliases::any_at(const Place& place) {
  constexpr std::size_t guid_bytes = 8;
  constexpr std::size_t mac_bytes = 6;
  if (!is_decimal_digit(from_end(place.before))) {
    if (auto found = swapped_gid_at(place)) return found;
    if (auto found = bytes_at(place, guid_bytes)) return found;
    if (auto found = ipv6_at(place)) return found;
    if (auto found = bytes_at(place, mac_bytes)) return found;
    if (auto found = ipv4_at(place)) return found;
    if (auto found = words_at(place)) return found;
  }
  return digits_at(place);
}

// NCCL prints a GID's halves as little-endian numbers: "GID 3 (0/501A8C0FFFF0000)".
std::optional<Replacement> AddressAliases::swapped_gid_at(const Place& place) {
  static const BuiltInRegex label{R"(GID -?\d+ \($)"};
  constexpr std::size_t reach = 16;
  if (from_end(place.before) != '(') return std::nullopt;
  const DigitGroups run{place.rest, is_hex_digit, 16, "/", 2};
  if (run.groups.size() < 2 ||
      !label.matches(place.before.substr(std::max(place.before.size(), reach) - reach))) {
    return std::nullopt;
  }
  const auto half = [&](std::size_t which) {
    return __builtin_bswap64(to_number(run.groups[which], 16).value_or(0));
  };
  const auto alias = ipv6_at_start_of(ipv6(half(0), half(1)).value_or(""));
  if (!alias) return std::nullopt;
  return Replacement{run.length, fmt::format("{:X}/{:X}", __builtin_bswap64(alias->prefix),
                                             __builtin_bswap64(alias->interface))};
}

// "0c:42:a1:12:34:56", also with dashes. perftest prints a GID's bytes in decimal.
std::optional<Replacement> AddressAliases::bytes_at(const Place& place, std::size_t fewest) {
  constexpr std::size_t most_bytes = 32;
  constexpr std::size_t gid_bytes = 16;
  const DigitGroups run{place.rest, is_hex_digit, 3, ":-. ", most_bytes};
  if (run.groups.size() < fewest) return std::nullopt;
  std::vector<std::uint8_t> address = run.bytes(16);
  if (auto decimal = run.bytes(10); decimal.size() > address.size()) address = std::move(decimal);
  if (address.size() < fewest) return std::nullopt;
  const bool plausible = run.separator == ':' || place.is_labelled() ||
                         (run.separator == '-' && run.all_have(2)) ||
                         (run.separator == '.' && address.size() == gid_bytes);
  // The end of a label, as in "mac:02:00", can look like the first byte.
  const bool is_exact = address.size() == run.groups.size() &&
                        std::set<std::size_t>{6, 8, gid_bytes, 20}.contains(address.size());
  if (!plausible || (is_alphanumeric(from_end(place.before)) && !is_exact)) return std::nullopt;
  const std::string_view last = run.groups[address.size() - 1];
  const std::size_t length = last.data() + last.size() - place.rest.data();
  return Replacement{length, bytes(address).value_or(std::string{place.rest.substr(0, length)})};
}

// "10.1.2.3", and "ip-10-1-2-3" in a host's name.
std::optional<Replacement> AddressAliases::ipv4_at(const Place& place) {
  const DigitGroups run{place.rest, is_decimal_digit, 3, ".-_", 4};
  if (run.groups.size() < 4 || run.bytes(10).size() < 4) return std::nullopt;
  static const BuiltInRegex version{R"((?i)\bv$)"};
  static const BuiltInRegex host_name{R"((?i)(?:ip|ec2|host|node|addr)[-_]?$)"};
  static const BuiltInRegex private_network{R"(^(?:10|192.168|172.(?:1[6-9]|2\d|3[01]))\D)"};
  static const BuiltInRegex domain{R"(^\.[\w-]+\.[A-Za-z])"};
  static const BuiltInRegex more_numbers{R"(^[-_]\d)"};
  const std::string_view before =
      place.before.substr(std::max<std::size_t>(place.before.size(), 8) - 8);
  const std::string_view after = place.rest.substr(run.length, 80);
  // Dates and sizes are also written with dashes.
  const bool stands_alone = !is_decimal_digit(from_end(before, 2)) && !more_numbers.matches(after);
  const bool plausible =
      run.separator == '.' ? !version.matches(before)
                           : host_name.matches(before) || domain.matches(after) ||
                                 (stands_alone && private_network.matches(place.rest.substr(0, 8)));
  const auto address = static_cast<std::uint32_t>(value_of(run.bytes(10)));
  if (!ipv4_networks_.contains(address >> 8U) &&
      (!plausible || place.new_addresses == NewAddresses::keep)) {
    return std::nullopt;
  }
  const auto alias = ipv4(address);
  if (!alias) return Replacement{run.length, std::string{place.rest.substr(0, run.length)}};
  return Replacement{run.length, dotted(*alias, run.separator)};
}

std::optional<Replacement> AddressAliases::ipv6_at(const Place& place) {
  const auto found = ipv6_at_start_of(place.rest);
  if (!found) return std::nullopt;
  // The end of a label, as in "gid:fe80::1", can look like the first group.
  const std::size_t colon = place.rest.find(':');
  const bool in_word = is_alphanumeric(from_end(place.before));
  if (in_word && colon == 0) return std::nullopt;
  if (colon < 4 && (in_word || place.rest.substr(found->length).starts_with(':')) &&
      ipv6_at_start_of(place.rest.substr(colon + 1))) {
    return std::nullopt;
  }
  const std::string original{place.rest.substr(0, found->length)};
  return Replacement{found->length, ipv6(found->prefix, found->interface).value_or(original)};
}

// A GUID as "0c42:a103:0012:3456", and a MAC address as switches write it: "0c42.a112.3456".
std::optional<Replacement> AddressAliases::words_at(const Place& place) {
  const DigitGroups run{place.rest, is_hex_digit, 4, ":.-", 4};
  if (run.groups.size() < 3 || !run.all_have(4)) return std::nullopt;
  const std::uint64_t value = to_number(join(run.groups, ""), 16).value_or(0);
  if (run.groups.size() == 4 &&
      (run.separator == ':' || guids_.contains(value) || place.is_labelled())) {
    // InfiniBand writes a subnet prefix as it does a GUID, and the default one names nobody.
    const bool stays = value == 0 || value == link_local_prefix;
    return Replacement{run.length, grouped(stays ? value : guid(value), 16, 4, run.separator)};
  }
  // The middle of a UUID looks the same.
  const bool in_longer = is_hex_digit(from_end(place.before)) ||
                         (from_end(place.before) == '-' && is_hex_digit(from_end(place.before, 2)));
  const bool is_new_mac = !in_longer && place.new_addresses == NewAddresses::replace;
  if (run.groups.size() != 3 || !(is_new_mac || macs_.contains(value))) return std::nullopt;
  return Replacement{run.length, grouped(mac(value), 12, 4, run.separator)};
}

// A small number is no GUID, though it may be an interface id.
std::optional<std::uint64_t> AddressAliases::alias_if_guid(std::uint64_t value, bool is_new) {
  if (value >> 32U != 0 && value != link_local_prefix && (is_new || guids_.contains(value)))
    return guid(value);
  // A GUID is kept in network order, and programs print it without turning it round.
  const std::uint64_t swapped = __builtin_bswap64(value);
  if (swapped >> 32U != 0 && guids_.contains(swapped)) return guid(swapped);
  return std::nullopt;
}

// Hexadecimal digits with no separator. The alias has as many, so that a dump keeps its layout.
std::optional<Replacement> AddressAliases::digits_at(const Place& place) {
  constexpr std::size_t gid_digits = 32;
  const std::string_view start = place.rest.substr(0, gid_digits + 1);
  const std::string_view run{start.begin(), std::ranges::find_if_not(start, is_hex_digit)};
  if (run.size() < 6) return std::nullopt;
  const auto first = [&](std::size_t digits) {
    return to_number(run.substr(0, digits), 16).value_or(0);
  };
  const auto alias = [](std::size_t digits, std::uint64_t value) {
    return Replacement{digits, fmt::format("{:0{}x}", value, digits)};
  };
  const bool whole = !is_hex_digit(from_end(place.before));
  const bool named = whole && run.size() >= 12 && place.is_labelled();
  if (whole && run.size() == gid_digits) {
    const std::uint64_t prefix = first(16);
    const std::uint64_t interface = to_number(run.substr(16), 16).value_or(0);
    const bool mapped = prefix == 0 && interface >> 32U == 0xffff;
    if (named || mapped || prefix == link_local_prefix || ipv6_prefixes_.contains(prefix)) {
      if (const auto other = ipv6_at_start_of(ipv6(prefix, interface).value_or("")))
        return Replacement{gid_digits,
                           fmt::format("{:016x}{:016x}", other->prefix, other->interface)};
    }
  }
  // Leading zeros may be left out.
  if (const std::size_t digits = std::min<std::size_t>(run.size(), 16); digits > 12) {
    const std::uint64_t value = first(digits);
    const bool is_new = run.size() == digits && (named || (whole && is_made_from_mac(value)));
    if (const auto other = alias_if_guid(value, is_new)) return alias(digits, *other);
  }
  if (const std::uint64_t value = first(12); run.size() >= 12 && value > three_bytes) {
    if ((named && run.size() == 12) || macs_.contains(value) || macs_in_guids_.contains(value))
      return alias(12, mac(value));
  }
  if (whole && run.size() == 6 && serials_.contains(first(6))) return alias(6, 0);
  if (!whole || run.size() != 8) return std::nullopt;
  const auto address = known_ipv4(static_cast<std::uint32_t>(first(8)));
  if (!address) return std::nullopt;
  return alias(8, ipv4(*address).value_or(0));
}

// /proc/net writes an IPv4 address with its bytes in reverse.
std::optional<std::uint32_t> AddressAliases::known_ipv4(std::uint32_t value) const {
  for (const std::uint32_t address : {value, __builtin_bswap32(value)}) {
    const auto hosts = ipv4_hosts_.find(address >> 8U);
    if (hosts != ipv4_hosts_.end() && hosts->second.contains(address & 0xffU)) return address;
  }
  return std::nullopt;
}

std::optional<std::string> AddressAliases::bytes(std::span<const std::uint8_t> address) {
  const auto all_are = [&](std::uint8_t byte) {
    return std::ranges::count(address, byte) == std::ssize(address);
  };
  if (all_are(0) || all_are(0xff)) return std::nullopt;
  if (address.size() == 6) return grouped(mac(value_of(address)), 12, 2, ':');
  if (address.size() == 16) return ipv6(value_of(address.first(8)), value_of(address.last(8)));
  // An IPoIB address ends with its port's GUID.
  const std::uint64_t number =
      address.size() == 8 || address.size() == 20
          ? guid(value_of(address.last(8)))
          : others_.try_emplace({address.begin(), address.end()}, others_.size() + 1).first->second;
  return grouped(number, 2 * address.size(), 2, ':');
}

std::optional<std::uint32_t> AddressAliases::ipv4(std::uint32_t address) {
  const std::uint32_t first = address >> 24U;
  if (first == 0 || first == 127 || first == 255) return std::nullopt;  // any, loopback, masks
  // 240.0.0.0/4 is reserved, so an alias cannot be taken for a real address.
  const std::uint64_t network = 0xf00000 + number_for(ipv4_networks_, address >> 8U);
  const std::uint32_t last = address & 0xffU;
  const std::uint64_t host = last == 0 ? 0 : number_for(ipv4_hosts_[address >> 8U], last);
  return static_cast<std::uint32_t>(network << 8U | host);
}

std::optional<std::string> AddressAliases::ipv6(std::uint64_t prefix, std::uint64_t interface) {
  if (prefix == 0 && interface >> 32U == 0xffff) {
    const auto mapped = ipv4(static_cast<std::uint32_t>(interface));
    if (mapped) return "::ffff:" + dotted(*mapped);
    return std::nullopt;
  }
  if (prefix == 0 && interface <= 1) return std::nullopt;
  const std::string network =
      prefix == link_local_prefix
          ? "fe80"
          : "2001:db8:" + grouped(number_for(ipv6_prefixes_, prefix), 8, 4, ':');
  return network + "::" + (interface == 0 ? "" : grouped(guid(interface), 8, 4, ':'));
}

std::uint64_t AddressAliases::guid(std::uint64_t value) {
  if (is_made_from_mac(value)) {
    constexpr std::uint64_t local_bit = 2ULL << 40U;  // EUI-64 inverts it, and not all drivers do
    const std::uint64_t address = (value >> 40U) << 24U | (value & three_bytes);
    macs_in_guids_.insert({address, address ^ local_bit});
  }
  if (value >> 32U != 0) note_serial(value);
  return number_for(guids_, value);
}

std::uint64_t AddressAliases::mac(std::uint64_t value) {
  note_serial(value);
  return 2ULL << 40U | number_for(macs_, value);
}

// One such as 000001 is far more often just a number.
void AddressAliases::note_serial(std::uint64_t address) {
  if ((address & three_bytes) > 0xfff) serials_.insert(address & three_bytes);
}

}  // namespace pairqual
