#include "reports/input/test_results.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {

void refuse_large_document(std::string_view text) {
  if (text.size() <= largest_results_document_bytes) return;
  throw InputError(fmt::format("a results document may hold at most {}",
                               format_size(largest_results_document_bytes)));
}

void ResultsBudget::charge(const TestResult& result) {
  constexpr std::uint64_t max_bytes = 512_MiB;
  constexpr std::uint64_t bytes_per_property = 100;
  spent_bytes_ += sizeof result + result.name.size() + result.time.size() + result.host.size();
  for (const auto& [name, value] : result.properties) {
    spent_bytes_ += bytes_per_property + name.size() + value.size();
  }
  if (spent_bytes_ <= max_bytes) return;
  throw InputError(fmt::format("its tests and their properties would take more than {}; split it",
                               format_size(max_bytes)));
}

bool announces_skip(std::string_view line) {
  // Ranks' output is interleaved, so the mark need not start its line.
  return line.find("[SKIP]") != std::string_view::npos;
}

std::string message_line(std::string_view message) {
  constexpr std::size_t max_bytes = 300;
  std::string line;
  while (!message.empty() && line.size() <= max_bytes) {
    const std::string_view part = trim(take_line(message));
    if (!line.empty() && !part.empty()) line += ' ';
    line += part.substr(0, 2 * max_bytes);
  }
  return excerpt(line, max_bytes);
}

}  // namespace pairqual
