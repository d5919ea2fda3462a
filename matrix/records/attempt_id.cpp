#include "matrix/records/attempt_id.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json_cursor.hpp"

namespace pairqual {

AttemptId::AttemptId(std::string_view text) {
  constexpr std::size_t max_digits = 9;
  std::size_t stem = text.size();
  const std::size_t shortest = text.size() - std::min(text.size(), max_digits);
  while (stem > shortest && text[stem - 1] >= '0' && text[stem - 1] <= '9') --stem;
  stem_ = text.substr(0, stem);
  for (const char digit : text.substr(stem)) digits_ = digits_ * 10 + (digit - '0');
}

std::string AttemptId::str() const {
  const fmt::format_int digits{digits_};
  std::string text;
  text.reserve(stem_.str().size() + digits.size());
  text.append(stem_.str()).append(digits.data() + 1, digits.size() - 1);
  return text;
}

void AttemptId::json(JsonCursor& cursor) {
  const std::string written = cursor.reading() ? "" : str();
  std::string_view text = written;
  cursor.value(text);
  if (cursor.reading()) *this = text;
}

}  // namespace pairqual
