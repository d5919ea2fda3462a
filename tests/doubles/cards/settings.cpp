#include "tests/doubles/cards/settings.hpp"

#include <cstdio>
#include <cstdlib>

namespace card_double {

MemoryMode memory_mode() {
  const std::string mode = variable("CARD_DOUBLE_MEMORY");
  if (mode == "peermem") return MemoryMode::peermem;
  if (mode == "dmabuf") return MemoryMode::dmabuf;
  if (!mode.empty() && mode != "device") give_up("no such kind of memory: " + mode);
  return MemoryMode::device;
}

std::vector<Card> present_cards() {
  const std::string text = variable("CARD_DOUBLE_CARDS");
  std::vector<Card> cards;
  if (text.find(',') != std::string::npos) {
    for (const std::string& number : split(text, ',')) cards.push_back(std::stoi(number));
    return cards;
  }
  cards.resize(text.empty() ? 2 : std::stoul(text));
  for (std::size_t i = 0; i < cards.size(); ++i) cards[i] = static_cast<Card>(i);
  return cards;
}

std::string pci_address_of(Card card) {
  const std::vector<std::string> given = split(variable("CARD_DOUBLE_PCI"), ',');
  if (static_cast<std::size_t>(card) < given.size()) return given[card];
  // No real card lies in this domain, so the host's sysfs cannot change a test's result.
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "00CA:%02X:00.0", 0x1A + card);
  return text.data();
}

std::array<unsigned char, 16> uuid_of(Card card) {
  return {0xd0, 0x0b, 0x1e, 0x00, 0xaa, 0xbb, 0x4c, 0xdd,
          0x8e, 0xff, 0x00, 0x00, 0x00, 0x00, 0x00, static_cast<unsigned char>(card)};
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

void give_up(const std::string& why) {
  std::fprintf(stderr, "card double: %s\n", why.c_str());
  std::abort();
}

}  // namespace card_double
