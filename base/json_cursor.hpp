// A position in a JSON document that is being read or written. This is the only door to the JSON
// libraries, whose headers are too slow to compile in every file. Use it through base/json.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_reader.hpp"
#include "base/json_writer.hpp"

namespace pairqual {

// Files that pairqual stored may gain fields. In a user's file an unknown field is a typing
// mistake.
enum class UnknownFields { ignore, refuse };

// Writing goes from left to right: finish with one member or element before asking for the next.
class JsonCursor {
 public:
  explicit JsonCursor(JsonWriter& writer) : writer_{&writer} {}
  JsonCursor(const JsonReader& reader, const JsonReader::Node& root, UnknownFields unknown)
      : reader_{&reader}, node_{&root}, unknown_{unknown} {}

  [[nodiscard]] bool reading() const { return reader_ != nullptr; }
  [[nodiscard]] bool refuses_unknown_fields() const { return unknown_ == UnknownFields::refuse; }
  [[nodiscard]] bool holds_text() const;

  // Each of these stores the value when writing, and replaces it when reading.
  void value(bool& value);
  void value(std::int64_t& value);
  void value(std::uint64_t& value);
  void value(double& value);
  void value(std::string& value);
  // The view that reading gives lasts as long as the root.
  void value(std::string_view& value);

  void object();
  // When reading, nothing for a member that is absent or null. `key` must outlive the result.
  std::optional<JsonCursor> member(std::string_view key);
  [[nodiscard]] std::vector<std::string> keys() const;
  void refuse_keys_other_than(std::span<const std::string_view> known) const;

  // Returns the array's size: the one given when writing, the one found when reading.
  std::size_t array(std::size_t size);
  JsonCursor element(std::size_t index);

  // Throws the InputError "steps[2].bytes: PROBLEM".
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  using Entries = JsonReader::Entries;

  template <class T>
  [[nodiscard]] const T* held() const {
    return reading() ? std::get_if<T>(&node_->value) : nullptr;
  }
  template <class T>
  void scalar(T& value, std::string_view otherwise);
  [[nodiscard]] JsonCursor child(const JsonReader::Node* node, std::string_view key,
                                 std::size_t index) const;
  [[nodiscard]] std::string path() const;

  JsonWriter* writer_ = nullptr;  // this is set, or else the next two are
  const JsonReader* reader_ = nullptr;
  const JsonReader::Node* node_ = nullptr;
  UnknownFields unknown_ = UnknownFields::ignore;
  std::size_t depth_ = 0;
  const JsonCursor* parent_ = nullptr;
  std::string_view key_;
  std::size_t index_ = 0;
};

}  // namespace pairqual
