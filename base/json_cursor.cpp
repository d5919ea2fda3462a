#include "base/json_cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

using Json = nlohmann::ordered_json;

// The library copies and prints nested values by recursion, so depth is bounded before it looks.
void refuse_deep_nesting(std::string_view text) {
  constexpr int deepest = 64;
  int depth = 0;
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (in_string) {
      if (c == '\\') ++index;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > deepest) {
      throw InputError(fmt::format("JSON is nested more than {} levels deep", deepest));
    }
  }
}

}  // namespace

std::string JsonCursor::write(JsonLayout layout, const Visit& visit) {
  Json document;
  JsonCursor root{document, false, UnknownFields::ignore};
  visit(root);
  return document.dump(layout == JsonLayout::indented ? 2 : -1, ' ', false,
                       Json::error_handler_t::replace);
}

void JsonCursor::read(std::string_view text, UnknownFields unknown, const Visit& visit) {
  refuse_deep_nesting(text);
  Json document;
  try {
    document = Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(fmt::format("not valid JSON:{}", message.substr(message.find(']') + 1)));
  }
  JsonCursor root{document, true, unknown};
  visit(root);
}

bool JsonCursor::holds_text() const {
  return node_->is_string();
}

void JsonCursor::value(bool& value) {
  if (!reading_) *node_ = value;
  if (!node_->is_boolean()) reject("expected true or false");
  value = node_->get<bool>();
}

void JsonCursor::value(std::int64_t& value) {
  if (!reading_) *node_ = value;
  if (!node_->is_number_integer()) reject("expected a whole number");
  if (node_->is_number_unsigned() &&
      node_->get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max()) {
    reject("the number is too large");
  }
  value = node_->get<std::int64_t>();
}

void JsonCursor::value(std::uint64_t& value) {
  if (!reading_) *node_ = value;
  if (!node_->is_number_unsigned()) reject("expected a whole number, 0 or more");
  value = node_->get<std::uint64_t>();
}

void JsonCursor::value(double& value) {
  if (!reading_) *node_ = value;
  if (!node_->is_number()) reject("expected a number");
  value = node_->get<double>();
}

void JsonCursor::value(std::string& value) {
  if (!reading_) {
    *node_ = value;
    return;
  }
  if (!node_->is_string()) reject("expected a string");
  value = node_->get_ref<const std::string&>();
}

void JsonCursor::object() {
  if (!reading_) *node_ = Json::object();
  if (!node_->is_object()) reject("expected an object");
}

std::optional<JsonCursor> JsonCursor::member(std::string_view key) {
  auto& members = node_->get_ref<Json::object_t&>();
  if (reading_) {
    for (auto& [name, node] : members) {
      if (name == key && !node.is_null()) return child(node, key, 0);
    }
    return std::nullopt;
  }
  // Left to itself the member list would grow by copying every value, since its keys are const.
  if (members.size() == members.capacity()) {
    Json::object_t larger;
    larger.reserve(std::max<std::size_t>(8, 2 * members.size()));
    for (auto& [name, node] : members) larger.emplace_back(name, std::move(node));
    members.swap(larger);
  }
  return child(members.emplace_back(std::string{key}, nullptr).second, key, 0);
}

std::vector<std::string> JsonCursor::keys() const {
  std::vector<std::string> found;
  for (const auto& member : node_->get_ref<const Json::object_t&>()) found.push_back(member.first);
  return found;
}

void JsonCursor::refuse_keys_other_than(std::span<const std::string_view> known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) {
      reject(fmt::format("unknown field '{}'; valid: {}", key, join(known, ", ")));
    }
  }
}

std::size_t JsonCursor::array(std::size_t size) {
  if (!reading_) *node_ = Json::array_t(size);
  if (!node_->is_array()) reject("expected a list");
  return node_->size();
}

JsonCursor JsonCursor::element(std::size_t index) {
  return child((*node_)[index], {}, index);
}

void JsonCursor::reject(std::string_view problem) const {
  const std::string where = path();
  throw InputError(where.empty() ? std::string{problem} : fmt::format("{}: {}", where, problem));
}

JsonCursor JsonCursor::child(Json& node, std::string_view key, std::size_t index) const {
  JsonCursor cursor{node, reading_, unknown_};
  cursor.parent_ = this;
  cursor.key_ = key;
  cursor.index_ = index;
  return cursor;
}

std::string JsonCursor::path() const {
  if (parent_ == nullptr) return {};
  const std::string above = parent_->path();
  if (parent_->node_->is_array()) return fmt::format("{}[{}]", above, index_);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", key_);
}

}  // namespace pairqual
