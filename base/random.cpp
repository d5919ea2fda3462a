#include "base/random.hpp"

#include <array>
#include <vector>

namespace pairqual {

std::uint64_t derive_seed(std::uint64_t seed, std::string_view name) {
  std::vector<std::uint32_t> words{static_cast<std::uint32_t>(seed),
                                   static_cast<std::uint32_t>(seed >> 32U)};
  words.reserve(words.size() + name.size());
  for (const char c : name) words.push_back(static_cast<unsigned char>(c));
  std::array<std::uint32_t, 2> halves{};
  std::seed_seq(words.begin(), words.end()).generate(halves.begin(), halves.end());
  return std::uint64_t{halves[0]} << 32U | halves[1];
}

std::uint64_t fresh_seed() {
  std::random_device source;
  return (std::uint64_t{source()} << 32U | source()) >> 11U;
}

}  // namespace pairqual
