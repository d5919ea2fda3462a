// JSON for plain structs. A struct names its fields once, and that serves reading and writing:
//
//   void fields(auto& field) {
//     field.required("id", id);
//     field("gbps", gbps);
//   }
//
// Fields may be numbers, strings, named enums, Seconds, Timestamps, such structs, and optionals,
// vectors, string-keyed maps or variants of those. An empty optional is left out, and a field that
// is absent keeps its default. For any other shape, give the type a `void json(JsonCursor&)`.
#pragma once

#include <concepts>
#include <map>
#include <utility>
#include <variant>

#include "base/boxed.hpp"
#include "base/enum_names.hpp"
#include "base/errors.hpp"
#include "base/json_cursor.hpp"
#include "base/units.hpp"

namespace pairqual {

// transfer() reads `value` from the cursor or writes it there, as the cursor's mode says.
inline void transfer(JsonCursor& cursor, bool& value) {
  cursor.value(value);
}
inline void transfer(JsonCursor& cursor, double& value) {
  cursor.value(value);
}
inline void transfer(JsonCursor& cursor, std::string& value) {
  cursor.value(value);
}
void transfer(JsonCursor& cursor, Seconds& value);
void transfer(JsonCursor& cursor, Timestamp& value);
// An enum's position among `valid`, spelt as its name. If the list may grow, any other name reads
// as the position after the last.
void transfer_name(JsonCursor& cursor, std::size_t& index, std::span<const std::string_view> valid,
                   bool list_may_grow);

template <std::integral T>
void transfer(JsonCursor& cursor, T& value) {
  std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t> wide = value;
  cursor.value(wide);
  if (!std::in_range<T>(wide)) cursor.reject("the number is out of range");
  value = static_cast<T>(wide);
}

template <NamedEnum E>
void transfer(JsonCursor& cursor, E& value) {
  auto index = static_cast<std::size_t>(value);
  transfer_name(cursor, index, names_of(E{}), GrowingEnum<E>);
  value = static_cast<E>(index);
}

template <class T>
void transfer(JsonCursor& cursor, std::vector<T>& values) {
  values.resize(cursor.array(values.size()));
  for (std::size_t index = 0; index < values.size(); ++index) {
    JsonCursor element = cursor.element(index);
    transfer(element, values[index]);
  }
}

template <class T>
void transfer(JsonCursor& cursor, std::map<std::string, T>& values) {
  cursor.object();
  for (const std::string& key : cursor.keys()) values.try_emplace(key);
  for (auto& [key, value] : values) {
    if (auto member = cursor.member(key)) transfer(*member, value);
  }
}

// [index of the alternative, value]. Only for messages between processes of one build.
template <class... T>
void transfer(JsonCursor& cursor, std::variant<T...>& value) {
  if (cursor.array(2) != 2) cursor.reject("expected a kind and a value");
  std::uint64_t index = value.index();
  cursor.element(0).value(index);
  if (index >= sizeof...(T)) cursor.reject("unknown kind");
  std::uint64_t position = 0;
  if (cursor.reading()) ((position++ == index ? void(value.template emplace<T>()) : void()), ...);
  JsonCursor body = cursor.element(1);
  std::visit([&](auto& alternative) { transfer(body, alternative); }, value);
}

// What a struct's fields() is handed.
class JsonFields {
 public:
  explicit JsonFields(JsonCursor& cursor) : cursor_{cursor} { cursor.object(); }

  [[nodiscard]] bool reading() const { return cursor_.reading(); }

  template <class T>
  void operator()(std::string_view key, T& value) {
    if (auto member = visit(key)) transfer(*member, value);
  }

  template <class T>
  void operator()(std::string_view key, std::optional<T>& value) {
    if (!cursor_.reading() && !value) return;
    if (auto member = visit(key)) transfer(*member, value ? *value : value.emplace());
  }

  template <class T>
  void operator()(std::string_view key, Boxed<T>& value) {
    if (!cursor_.reading() && !value) return;
    if (auto member = visit(key)) transfer(*member, value ? *value : value.emplace());
  }

  template <class T>
  void required(std::string_view key, T& value) {
    auto member = visit(key);
    if (!member) reject_missing(key);
    transfer(*member, value);
  }

  // For strings and containers that are usually empty: not written then.
  template <class T>
  void unless_empty(std::string_view key, T& value) {
    if (cursor_.reading() || !value.empty()) (*this)(key, value);
  }

  void finish() const;

 private:
  std::optional<JsonCursor> visit(std::string_view key) {
    if (cursor_.refuses_unknown_fields()) known_.push_back(key);
    return cursor_.member(key);
  }
  [[noreturn]] void reject_missing(std::string_view key) const;

  JsonCursor& cursor_;
  std::vector<std::string_view> known_;
};

template <class T>
concept HasFields = requires(T& value, JsonFields& field) {
  value.fields(field);
};

template <class T>
concept HasOwnJson = requires(T& value, JsonCursor& cursor) {
  value.json(cursor);
};

template <HasFields T>
void transfer(JsonCursor& cursor, T& value) {
  JsonFields field{cursor};
  value.fields(field);
  field.finish();
}

template <HasOwnJson T>
void transfer(JsonCursor& cursor, T& value) {
  value.json(cursor);
}

// Text that is not UTF-8 is written with replacement characters.
template <class T>
std::string write_json(const T& value, JsonWriter& writer) {
  JsonCursor root{writer};
  // One fields() serves both directions, so it is not const; writing changes no value.
  transfer(root, const_cast<T&>(value));
  return writer.finish();
}

// For every small file, and every file that people edit. Reading throws InputError, which names the
// line or the field at fault.
template <class T>
std::string to_json(const T& value) {
  return write_json(value, *make_document_writer());
}

template <class T>
T from_json(std::string_view text, UnknownFields unknown = UnknownFields::ignore) {
  JsonReader reader;
  JsonCursor root{reader, reader.parse_document(text), unknown};
  T value{};
  transfer(root, value);
  return value;
}

// The fast path, only for what grows with the pairs: the journal's lines, the messages between
// processes, and reports. A line holds an object or a list.
template <class T>
std::string to_json_line(const T& value) {
  return write_json(value, *make_stream_writer(nullptr));
}

template <class T>
void stream_json(const T& value, const TextSink& sink) {
  sink(write_json(value, *make_stream_writer(&sink)));
}

template <class T>
T from_json_line(std::string_view text) {
  thread_local JsonReader reader;
  JsonCursor root{reader, reader.parse_line(text), UnknownFields::ignore};
  T value{};
  transfer(root, value);
  return value;
}

}  // namespace pairqual
