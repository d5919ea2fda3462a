// What many runs say over time.
#pragma once

#include <cstdint>

namespace pairqual {

struct History {
  std::uint64_t runs = 0;

  void fields(auto& field) { field("runs", runs); }
};

}  // namespace pairqual
