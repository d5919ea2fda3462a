// The made-up host, as the environment describes it. README.md lists the variables.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace card_double {

// A physical card's number.
using Card = int;
constexpr Card no_card = -1;

enum class MemoryMode : std::uint8_t { device, peermem, dmabuf };

MemoryMode memory_mode();
std::vector<Card> present_cards();
// In upper case, as the runtimes print it.
std::string pci_address_of(Card card);
std::array<unsigned char, 16> uuid_of(Card card);

// Empty if it is not set.
std::string variable(const char* name);
std::vector<std::string> split(const std::string& text, char separator);
// A mistake in a test's settings must not look like a healthy host.
[[noreturn]] void give_up(const std::string& why);

}  // namespace card_double
