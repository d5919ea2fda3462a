#include "base/json_cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/enum_names.hpp"
#include "base/errors.hpp"

namespace pairqual {

bool JsonCursor::holds_text() const {
  return held<std::string_view>() != nullptr;
}

template <class T>
void JsonCursor::scalar(T& value, std::string_view otherwise) {
  if (!reading()) return writer_->write(value);
  if (held<T>() == nullptr) reject(otherwise);
  value = *held<T>();
}

void JsonCursor::value(bool& value) {
  scalar(value, "expected true or false");
}

void JsonCursor::value(std::int64_t& value) {
  const auto* const whole = held<std::uint64_t>();
  if (whole == nullptr) return scalar(value, "expected a whole number");
  if (!std::in_range<std::int64_t>(*whole)) reject("the number is too large");
  value = static_cast<std::int64_t>(*whole);
}

void JsonCursor::value(std::uint64_t& value) {
  scalar(value, "expected a whole number, 0 or more");
}

void JsonCursor::value(double& value) {
  if (const auto* const whole = held<std::uint64_t>()) {
    value = static_cast<double>(*whole);
  } else if (const auto* const negative = held<std::int64_t>()) {
    value = static_cast<double>(*negative);
  } else {
    scalar(value, "expected a number");
  }
}

void JsonCursor::value(std::string_view& value) {
  scalar(value, "expected a string");
}

void JsonCursor::value(std::string& value) {
  std::string_view text = value;
  this->value(text);
  if (reading()) value = text;
}

void JsonCursor::object() {
  if (!reading()) return writer_->open_object();
  if (held<Entries>() == nullptr || held<Entries>()->is_list) reject("expected an object");
}

std::optional<JsonCursor> JsonCursor::member(std::string_view key) {
  if (!reading()) {
    writer_->start_member(depth_, key);
    return child(nullptr, key, 0);
  }
  const JsonReader::Node* const node = reader_->find(key, *held<Entries>());
  if (node == nullptr || std::holds_alternative<std::nullptr_t>(node->value)) return std::nullopt;
  return child(node, key, 0);
}

std::vector<std::string> JsonCursor::keys() const {
  std::vector<std::string> found;
  const Entries members = reading() ? *held<Entries>() : Entries{};
  for (std::size_t entry = 0; entry < members.count; ++entry) {
    found.emplace_back((*reader_)[members.first + entry].key);
  }
  return found;
}

void JsonCursor::refuse_keys_other_than(std::span<const std::string_view> known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) {
      reject(unknown_name_text("field", key, known));
    }
  }
}

std::size_t JsonCursor::array(std::size_t size) {
  if (!reading()) {
    writer_->open_list(size);
    return size;
  }
  if (held<Entries>() == nullptr || !held<Entries>()->is_list) reject("expected a list");
  return held<Entries>()->count;
}

JsonCursor JsonCursor::element(std::size_t index) {
  if (reading()) return child(&(*reader_)[held<Entries>()->first + index], {}, index);
  writer_->start_element(depth_);
  return child(nullptr, {}, index);
}

void JsonCursor::reject(std::string_view problem) const {
  const std::string where = path();
  throw InputError(where.empty() ? std::string{problem} : fmt::format("{}: {}", where, problem));
}

JsonCursor JsonCursor::child(const JsonReader::Node* node, std::string_view key,
                             std::size_t index) const {
  JsonCursor cursor = *this;
  cursor.depth_ = depth_ + 1;
  cursor.node_ = node;
  cursor.parent_ = this;
  cursor.key_ = key;
  cursor.index_ = index;
  return cursor;
}

std::string JsonCursor::path() const {
  if (parent_ == nullptr) return {};
  const std::string above = parent_->path();
  if (const auto* const entries = parent_->held<Entries>(); entries != nullptr && entries->is_list)
    return fmt::format("{}[{}]", above, index_);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", key_);
}

}  // namespace pairqual
