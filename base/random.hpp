// Seeded randomness that is the same on every compiler and machine, so that a seed replays a run.
#pragma once

#include <cstdint>
#include <random>
#include <string_view>

namespace pairqual {

// The standard fixes the engine's output but not its distributions', so those are made here.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_{seed} {}

  std::uint64_t next() { return engine_(); }
  // From 0 to bound - 1.
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  bool chance(double probability) {
    return static_cast<double>(next() >> 11U) * 0x1p-53 < probability;
  }

 private:
  std::mt19937_64 engine_;
};

// A seed of its own for the thing called `name` within a seeded whole.
std::uint64_t derive_seed(std::uint64_t seed, std::string_view name);

// A seed from the operating system. It fits 53 bits, so every JSON reader keeps it exact.
std::uint64_t fresh_seed();

}  // namespace pairqual
