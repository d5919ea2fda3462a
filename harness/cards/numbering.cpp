#include "harness/cards/numbering.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {

bool number_by_list(std::span<VisibleCard> cards, const std::optional<std::string>& visible) {
  std::vector<std::uint32_t> numbers;
  // A runtime takes the list up to its first bad entry.
  for (const std::string& entry : split(visible.value_or(""), ',')) {
    const auto number = to_number(trim(entry));
    if (!number || *number > UINT16_MAX || contains(numbers, *number)) break;
    numbers.push_back(static_cast<std::uint32_t>(*number));
  }
  if (numbers.size() < cards.size()) return false;
  for (VisibleCard& card : cards) card.number = numbers.at(static_cast<std::size_t>(card.ordinal));
  return true;
}

void number_by_bus(std::span<VisibleCard> cards, const std::filesystem::path& driver,
                   const std::optional<std::string>& visible) {
  std::vector<std::string> bus = list_folder(driver);
  std::erase_if(bus, [](const std::string& name) { return as_in_sysfs(name).empty(); });
  const auto is_on_bus = [&](const VisibleCard& card) { return contains(bus, card.pci_address); };
  if (!std::ranges::all_of(cards, is_on_bus)) {
    if (number_by_list(cards, visible)) return;
    bus = texts_of(cards, &VisibleCard::pci_address);
  }
  std::ranges::sort(bus);
  for (VisibleCard& card : cards)
    card.number =
        static_cast<std::uint32_t>(std::ranges::find(bus, card.pci_address) - bus.begin());
}

std::string as_in_sysfs(std::string_view pci_address) {
  const std::string text = lower_case(pci_address);
  if (!glob_matches("*:??:??.?", text)) return {};
  const std::size_t colon = text.find(':');
  const auto domain = to_number(text.substr(0, colon), 16);
  return domain ? fmt::format("{:04x}{}", *domain, text.substr(colon)) : "";
}

std::string uuid_text(std::span<const std::byte, 16> uuid) {
  return fmt::format("{}-{}-{}-{}-{}", to_hex(uuid.first(4)), to_hex(uuid.subspan(4, 2)),
                     to_hex(uuid.subspan(6, 2)), to_hex(uuid.subspan(8, 2)), to_hex(uuid.last(6)));
}

}  // namespace pairqual
