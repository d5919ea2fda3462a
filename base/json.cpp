#include "base/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pairqual {

void transfer(JsonCursor& cursor, Seconds& value) {
  double seconds = std::round(value.count() * 1e6) / 1e6;
  cursor.value(seconds);
  if (cursor.reading()) value = Seconds{seconds};
}

void transfer(JsonCursor& cursor, Timestamp& value) {
  const std::string written = cursor.reading() ? "" : format_time(value);
  std::string_view text = written;
  cursor.value(text);
  if (!cursor.reading()) return;
  const auto time = parse_time(text);
  if (!time) cursor.reject(fmt::format("'{}' is not an RFC 3339 time", text));
  value = *time;
}

void transfer_name(JsonCursor& cursor, std::size_t& index, std::span<const std::string_view> valid,
                   bool list_may_grow) {
  std::string_view name = index < valid.size() ? valid[index] : "unknown";
  cursor.value(name);
  if (!cursor.reading()) return;
  const auto found = std::ranges::find(valid, name);
  if (found == valid.end() && !list_may_grow) {
    cursor.reject(unknown_name_text("value", name, valid));
  }
  index = static_cast<std::size_t>(found - valid.begin());
}

void JsonFields::finish() const {
  if (cursor_.refuses_unknown_fields()) cursor_.refuse_keys_other_than(known_);
}

void JsonFields::reject_missing(std::string_view key) const {
  cursor_.reject(fmt::format("the field '{}' is missing", key));
}

}  // namespace pairqual
