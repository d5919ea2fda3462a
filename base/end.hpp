// The two ends of a directed pair. The initiator posts the request, whichever way the data moves.
#pragma once

#include <cstdint>

#include "base/enum_names.hpp"
#include "base/fields.hpp"

namespace pairqual {

enum class End : std::uint8_t { initiator, target };
constexpr auto names_of(End) {
  return names("initiator", "target");
}

inline constexpr std::array<End, 2> both_ends{End::initiator, End::target};

constexpr End other(End end) {
  return end == End::initiator ? End::target : End::initiator;
}

// One value for each end.
template <class T>
struct PerEnd {
  T initiator{};
  T target{};

  T& operator[](End end) { return end == End::initiator ? initiator : target; }
  const T& operator[](End end) const { return end == End::initiator ? initiator : target; }

  void fields(auto& field) { BY_NAME(field, initiator, target); }
  bool operator==(const PerEnd&) const = default;
};

}  // namespace pairqual
