// Laying out plain text for a terminal. Everything here makes its input printable first.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace pairqual {

// As printable(), with line feeds spelt out too, so that a name cannot start a line of its own.
std::string one_line(std::string_view text);

// The columns that printable text takes, counting one for each character.
std::size_t columns_of(std::string_view text);

std::string pad_right(std::string_view text, std::size_t columns);

// `lead`, then `text` broken at spaces, with later lines indented as far as the lead reaches. A
// word longer than a line stays whole, and a --flag stays with the word after it. The lead is taken
// as it is. Ends with a line feed.
std::string paragraph(std::string_view lead, std::string_view text, std::size_t width);

// A command made by command_line(), on one line. Bytes that a report cannot show are written as
// $'\x0a', so that bash still reads the same words.
std::string pasteable(std::string_view command);

// A paragraph for such a command. Its broken lines end in a backslash, so that it can be pasted.
std::string command_paragraph(std::string_view lead, std::string_view command, std::size_t width);

// The text as a paragraph, then the command on lines of its own. Either may be empty.
std::string text_and_command(std::string_view lead, std::string_view text, std::string_view command,
                             std::size_t width);

// Rows as left-aligned columns two spaces apart. Rows may differ in length.
std::string aligned_rows(std::string_view lead, const std::vector<std::vector<std::string>>& rows);

}  // namespace pairqual
