// A hash for identities that are stored.
#pragma once

#include <cstdint>
#include <string_view>

namespace pairqual {

inline constexpr std::uint64_t stable_hash_prime = 0x100000001b3;

// FNV-1a: the same on every machine and in every release, as identities have to be.
constexpr std::uint64_t stable_hash(std::string_view text,
                                    std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * stable_hash_prime;
  return hash;
}

}  // namespace pairqual
