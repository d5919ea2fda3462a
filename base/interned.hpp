// Text that many records share, such as a device's name or why attempts were skipped.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace pairqual {

class JsonCursor;

// Four bytes that stand for a string. Each distinct text is kept once, until the process ends, so
// references and views of it never dangle. Making one costs a hash look-up; copying, comparing for
// equality and hashing cost what they do for a number. Safe in any thread.
class Interned {
 public:
  Interned() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands wherever a string does
  Interned(std::string_view text);
  Interned(const std::string& text) : Interned{std::string_view{text}} {}
  Interned(const char* text) : Interned{std::string_view{text}} {}
  operator const std::string&() const { return str(); }
  operator std::string_view() const { return str(); }
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const std::string& str() const;
  [[nodiscard]] bool empty() const { return number_ == 0; }
  [[nodiscard]] bool starts_with(std::string_view start) const { return str().starts_with(start); }
  // Texts are numbered from 0 as this process first meets them.
  [[nodiscard]] std::uint32_t number() const { return number_; }

  void json(JsonCursor& cursor);

  friend bool operator==(Interned left, Interned right) { return left.number_ == right.number_; }
  template <std::convertible_to<std::string_view> Text>
  requires(!std::same_as<Text, Interned>) friend bool operator==(Interned left, const Text& right) {
    return left.str() == std::string_view{right};
  }
  // As the texts compare.
  std::strong_ordering operator<=>(const Interned& right) const { return str() <=> right.str(); }

  friend std::string_view format_as(Interned text) { return text.str(); }

 private:
  std::uint32_t number_ = 0;
};

template <std::same_as<Interned> Text>
std::string operator+(std::string left, Text right) {
  return left += right.str();
}
template <std::same_as<Interned> Text>
std::string operator+(Text left, const std::string& right) {
  return left.str() + right;
}
template <class Traits, std::same_as<Interned> Text>
auto& operator<<(std::basic_ostream<char, Traits>& stream, const Text& text) {
  return stream << text.str();
}

}  // namespace pairqual

template <>
struct std::hash<pairqual::Interned> {
  std::size_t operator()(pairqual::Interned text) const noexcept { return text.number(); }
};
