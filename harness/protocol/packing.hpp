// A struct's fields() as bytes, for the messages of every attempt. It leaves out the names and
// keeps the order, so only the same build can read it. It takes the types that base/json.hpp does,
// but for those with a json() of their own.
#pragma once

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/units.hpp"

namespace pairqual {

// What a struct's fields() is handed. `Codec` has a value() for each type.
template <class Codec>
class PackedFields {
 public:
  explicit PackedFields(Codec& codec) : codec_{codec} {}

  void operator()(std::string_view /*key*/, auto& member) { codec_.value(member); }
  void required(std::string_view /*key*/, auto& member) { codec_.value(member); }
  void unless_empty(std::string_view /*key*/, auto& member) { codec_.value(member); }

 private:
  Codec& codec_;
};

template <class T>
concept WholeNumber = std::integral<T> || std::is_enum_v<T>;

class Packer {
 public:
  // Seven bits in each byte, lowest first. The eighth says that more follow.
  template <WholeNumber T>
  void value(T whole) {
    auto bits = static_cast<std::uint64_t>(whole);
    for (; bits >= 0x80; bits >>= 7U) bytes_.push_back(static_cast<char>(bits | 0x80U));
    bytes_.push_back(static_cast<char>(bits));
  }
  void value(double number) { value(std::bit_cast<std::uint64_t>(number)); }
  void value(Seconds time) { value(time.count()); }
  void value(Timestamp time) { value(time.time_since_epoch().count()); }
  // As in JSON, text that is not UTF-8 gets replacement characters.
  void value(const std::string& text);

  template <class T>
  void value(const std::optional<T>& maybe) {
    bool present = maybe.has_value();
    // No limit can judge such a figure, and JSON has no way to write it.
    if constexpr (std::floating_point<T>) present = present && std::isfinite(*maybe);
    value(present);
    if (present) value(*maybe);
  }

  template <class T>
  void value(const std::vector<T>& list) {
    value(list.size());
    for (const T& element : list) value(element);
  }

  template <class T>
  void value(const std::map<std::string, T>& table) {
    value(table.size());
    for (const auto& entry : table) {
      value(entry.first);
      value(entry.second);
    }
  }

  template <class... T>
  void value(const std::variant<T...>& choice) {
    value(choice.index());
    std::visit([&](const auto& chosen) { value(chosen); }, choice);
  }

  template <class T>
  requires std::is_class_v<T>
  void value(const T& record) {
    PackedFields<Packer> field{*this};
    // One fields() serves both directions, so it is not const; packing changes no value.
    const_cast<T&>(record).fields(field);
  }

  [[nodiscard]] std::string finish() const { return fmt::to_string(bytes_); }

 private:
  fmt::memory_buffer bytes_;
};

// Each value() fills an object that is newly made. All throw InputError if the bytes do not fit.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_{bytes} {}

  template <WholeNumber T>
  void value(T& whole) {
    whole = static_cast<T>(number());
  }
  void value(double& figure) { figure = std::bit_cast<double>(number()); }
  void value(Seconds& time) { time = Seconds{std::bit_cast<double>(number())}; }
  void value(Timestamp& time) {
    time = Timestamp{Timestamp::duration{static_cast<Timestamp::rep>(number())}};
  }
  void value(std::string& text);

  template <class T>
  void value(std::optional<T>& maybe) {
    if (number() != 0) return value(maybe.emplace());
    maybe.reset();
  }

  template <class T>
  void value(std::vector<T>& list) {
    list.resize(count());
    for (T& element : list) value(element);
  }

  template <class T>
  void value(std::map<std::string, T>& table) {
    for (std::size_t left = count(); left > 0; --left) {
      std::string key;
      value(key);
      value(table[key]);
    }
  }

  template <class... T>
  void value(std::variant<T...>& choice) {
    const std::uint64_t index = number();
    if (index >= sizeof...(T)) reject();
    std::uint64_t position = 0;
    ((position++ == index ? value(choice.template emplace<T>()) : void()), ...);
  }

  template <class T>
  requires std::is_class_v<T>
  void value(T& record) {
    PackedFields<Unpacker> field{*this};
    record.fields(field);
  }

  void finish() const {
    if (!rest_.empty()) reject();
  }

 private:
  std::uint64_t number();
  // Of things that each take at least a byte.
  std::size_t count();
  [[noreturn]] static void reject();

  std::string_view rest_;
};

}  // namespace pairqual
