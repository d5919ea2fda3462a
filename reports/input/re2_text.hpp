// RE2, for fixed patterns.
#pragma once

#include <re2/re2.h>

#include <string_view>

namespace pairqual {

// Debian 13's RE2 takes Abseil's own kind of view, which cannot be made from the standard one.
inline re2::StringPiece for_re2(std::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace pairqual
