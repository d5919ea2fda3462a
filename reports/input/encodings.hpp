// From a file's bytes to UTF-8.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pairqual {

inline constexpr std::string_view byte_order_mark = "\uFEFF";

struct DecodedText {
  std::string text;               // valid UTF-8
  std::string guessed_encoding;   // if the bytes were not valid Unicode and named no encoding
  std::size_t doubtful_line = 0;  // the first that is probably garbled; 0 if there is none
};

// `encoding` is a name that iconv knows, or empty to detect it. Throws InputError if the bytes are
// not valid in an encoding that they or the caller name.
DecodedText decode_text(std::string bytes, std::string encoding);

}  // namespace pairqual
