#include "reports/import/test_results.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "reports/import/text_file.hpp"

namespace pairqual {

void refuse_large_document(std::string_view text) {
  if (text.size() <= largest_results_document_bytes) return;
  throw InputError(fmt::format("a results document may hold at most {}",
                               format_size(largest_results_document_bytes)));
}

bool announces_skip(std::string_view line) {
  // Ranks' output is interleaved, so the mark need not start its line.
  return line.find("[SKIP]") != std::string_view::npos;
}

std::string message_line(std::string_view message) {
  constexpr std::size_t most_bytes = 300;
  std::string line;
  while (!message.empty() && line.size() <= most_bytes) {
    const std::string_view part = trim(take_line(message));
    if (!line.empty() && !part.empty()) line += ' ';
    line += part.substr(0, 2 * most_bytes);
  }
  return excerpt(line, most_bytes);
}

}  // namespace pairqual
