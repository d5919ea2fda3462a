// Link layers as users name them, in --link-layer and --expect-devices.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/enum_names.hpp"

namespace pairqual {

// `ethernet` is both `roce` and `iwarp`.
enum class LinkLayer : std::uint8_t { infiniband, ethernet, roce, iwarp };
constexpr auto names_of(LinkLayer) {
  return names("infiniband", "ethernet", "roce", "iwarp");
}

// In any letter case, and also "ib". Throws InputError.
LinkLayer parse_link_layer(std::string_view text);

// `recorded` is a port's link layer in the inventory.
bool covers(LinkLayer layer, std::string_view recorded);

}  // namespace pairqual
