// Users' text as text in each format. All of these give valid UTF-8 with control characters spelt
// out.
#pragma once

#include <string>
#include <string_view>

namespace pairqual {

// As valid_utf8() and printable(), and without the two characters that XML forbids.
std::string clean_text(std::string_view text);

// For an element's content or a quoted attribute.
std::string html_text(std::string_view text);

// One line that may stand anywhere, a table's cell included, and makes no markup, link or mention.
std::string markdown_text(std::string_view text);
// A fenced block that its content cannot close.
std::string markdown_block(std::string_view text);

// One field. What a spreadsheet would take for a formula gets a leading apostrophe.
std::string csv_field(std::string_view text);

// A label's value, with its quotes.
std::string metric_label(std::string_view text);

}  // namespace pairqual
