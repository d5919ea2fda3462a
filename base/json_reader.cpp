#include "base/json_reader.hpp"

#include <fmt/format.h>
#include <simdjson.h>
#include <cstring>
#include <nlohmann/json.hpp>
#include <span>

#include "base/errors.hpp"

namespace pairqual {

namespace {

constexpr std::size_t max_json_depth = 64;

unsigned char hash_of(std::string_view key) {
  if (key.empty()) return 0;
  return static_cast<unsigned char>(key.size() * 37 + std::size_t{5} * key.front() + key.back());
}

JsonReader::Value whole_number(std::int64_t number) {
  if (number < 0) return number;
  return static_cast<std::uint64_t>(number);
}

}  // namespace

// What nlohmann's event parser calls. Its own tree could not be stopped at a depth.
struct JsonReader::DocumentEvents {
  JsonReader& reader;

  bool add(Value value) {
    reader.add(value);
    return true;
  }
  bool open(bool is_list) {
    reader.open(is_list);
    return true;
  }
  std::string_view keep(std::string& text) { return reader.strings_.emplace_back(text); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(whole_number(value)); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& text) { return add(keep(text)); }
  bool binary(nlohmann::json::binary_t& /*not in JSON*/) { return add(nullptr); }
  bool key(std::string& text) {
    reader.next_key_ = keep(text);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(false); }
  bool start_array(std::size_t /*size*/) { return open(true); }
  bool end_object() { return end_array(); }
  bool end_array() {
    reader.close();
    return true;
  }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(fmt::format("not valid JSON:{}", message.substr(message.find(']') + 1)));
  }
};

const JsonReader::Node& JsonReader::parse_document(std::string_view text) {
  clear();
  DocumentEvents events{*this};
  nlohmann::json::sax_parse(text, &events);
  return pending_.front();
}

// simdjson's on-demand parser checks each value as it is asked for, so this asks for them all.
struct JsonReader::LineWalk {
  JsonReader& reader;

  void add(simdjson::ondemand::value value) {
    using Type = simdjson::ondemand::json_type;
    switch (value.type()) {
      case Type::object:
        reader.open(false);
        for (simdjson::ondemand::field member : value.get_object()) {
          reader.next_key_ = member.unescaped_key();
          add(member.value());
        }
        return reader.close();
      case Type::array:
        reader.open(true);
        for (auto element : value.get_array()) add(element.value());
        return reader.close();
      case Type::string: return reader.add(value.get_string().value());
      case Type::boolean: return reader.add(value.get_bool().value());
      case Type::number:
        if (std::uint64_t whole = 0; value.get(whole) == simdjson::SUCCESS)
          return reader.add(whole);
        if (std::int64_t whole = 0; value.get(whole) == simdjson::SUCCESS)
          return reader.add(whole_number(whole));
        return reader.add(value.get_double().value());
      default:
        if (!value.is_null()) throw simdjson::simdjson_error{simdjson::N_ATOM_ERROR};
        return reader.add(nullptr);
    }
  }
};

const JsonReader::Node& JsonReader::parse_line(std::string_view text) {
  thread_local simdjson::ondemand::parser parser;
  thread_local std::string padded;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
  clear();
  try {
    simdjson::ondemand::document line = parser.iterate(padded.data(), text.size(), padded.size());
    LineWalk{*this}.add(line.get_value());
    if (line.current_location().error() == simdjson::SUCCESS)
      throw InputError("not valid JSON: more text follows the value");
  } catch (const simdjson::simdjson_error& error) {
    throw InputError(fmt::format("not valid JSON: {}", error.what()));
  }
  return pending_.front();
}

void JsonReader::clear() {
  nodes_.clear();
  key_hashes_.clear();
  pending_.clear();
  open_.clear();
  strings_.clear();
  next_key_ = {};
}

void JsonReader::open(bool is_list) {
  if (open_.size() == max_json_depth)
    throw InputError(fmt::format("JSON is nested more than {} levels deep", max_json_depth));
  open_.push_back(pending_.size());
  add(Entries{is_list});
}

void JsonReader::close() {
  const std::size_t parent = open_.back();
  open_.pop_back();
  auto& entries = std::get<Entries>(pending_[parent].value);
  entries.first = nodes_.size();
  entries.count = pending_.size() - parent - 1;
  for (const Node& entry : std::span{pending_}.last(entries.count)) {
    nodes_.push_back(entry);
    key_hashes_.push_back(hash_of(entry.key));
  }
  pending_.resize(parent + 1);
}

const JsonReader::Node* JsonReader::find(std::string_view key, const Entries& object) const {
  const unsigned char* const hashes = key_hashes_.data() + object.first;
  for (std::size_t count = object.count; count > 0;) {
    const void* const match = memrchr(hashes, hash_of(key), count);
    if (match == nullptr) break;
    count = static_cast<const unsigned char*>(match) - hashes;
    if (nodes_[object.first + count].key == key) return &nodes_[object.first + count];
  }
  return nullptr;
}

}  // namespace pairqual
