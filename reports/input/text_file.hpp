// A text file as people, Windows and CI servers save it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/errors.hpp"
#include "base/units.hpp"

namespace pairqual {

inline constexpr std::uint64_t largest_text_file_bytes = 256_MiB;

struct TextFile {
  std::string text;               // UTF-8 with line feeds; no byte-order mark, NUL or colour code
  bool encoding_guessed = false;  // it was not Unicode and named no encoding: read as Windows-1252
};

// `encoding` is a name that iconv knows, or empty to detect it. Throws InputError, which names the
// file.
TextFile read_text_file(const std::filesystem::path& path, const std::string& encoding = {});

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
