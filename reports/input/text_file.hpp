// A text file as people, Windows and CI servers save it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/errors.hpp"
#include "base/units.hpp"
#include "reports/input/encodings.hpp"

namespace pairqual {

inline constexpr std::uint64_t largest_text_file_bytes = 256_MiB;

// Its lines end in line feeds, and it holds no byte-order mark, NUL or colour code.
using TextFile = DecodedText;

// Throws InputError, which names the file. Text that is probably garbled is such an error.
TextFile read_text_file(const std::filesystem::path& path);
// The same in a given `encoding`, if that is not empty. The caller judges the doubtful line.
TextFile read_doubtful_text_file(const std::filesystem::path& path, const std::string& encoding);
// Its two steps, whose errors do not name the file.
std::string read_bounded(const std::filesystem::path& path);
TextFile doubtful_text_of(std::string bytes, const std::string& encoding);

// A fault at a line of a text whose file the thrower does not know.
class LineError : public InputError {
 public:
  LineError(std::size_t line, std::string_view problem);
};

// The error as "FILE:LINE: problem", or as "FILE: problem".
InputError in_file(const std::filesystem::path& path, const InputError& error);

// Takes the first line off `text`, and returns it without its line feed.
std::string_view take_line(std::string_view& text);

// The first line that is not blank, cut to a length that suits a message.
std::string excerpt(std::string_view text, std::size_t max_bytes = 60);

}  // namespace pairqual
