// The log that tests read. All processes append to one file.
#pragma once

#include <cstdint>
#include <string>

#include "tests/doubles/cards/settings.hpp"

namespace card_double {

// One call of the runtime.
struct Entry {
  std::string call;
  Card card = no_card;
  std::uint64_t nth = 0;
  std::string takes;
  std::string gives;
  std::uint64_t bytes = 0;
  Card from = no_card;
  Card to = no_card;
};

void write_entry(const Entry& entry, const std::string& result, const std::string& why = "");

}  // namespace card_double
