// An attempt's id, such as "20261225-040311-daf66d-0-000001", in eight bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/interned.hpp"

namespace pairqual {

// Holds any text. The ids of one run differ only in their last digits, so they share the rest.
class AttemptId {
 public:
  AttemptId() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands wherever a string does
  AttemptId(std::string_view text);
  AttemptId(const std::string& text) : AttemptId{std::string_view{text}} {}
  AttemptId(const char* text) : AttemptId{std::string_view{text}} {}
  operator std::string() const { return str(); }
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] std::string str() const;
  [[nodiscard]] bool empty() const { return *this == AttemptId{}; }
  // The same for equal ids and for no others, within this process.
  [[nodiscard]] std::uint64_t key() const { return std::uint64_t{stem_.number()} << 32U | digits_; }
  // All that tells it from the other ids of its run, and such another id.
  [[nodiscard]] std::uint32_t digits() const { return digits_; }
  [[nodiscard]] AttemptId with_digits(std::uint32_t digits) const {
    AttemptId other = *this;
    other.digits_ = digits;
    return other;
  }

  void json(JsonCursor& cursor);

  bool operator==(const AttemptId&) const = default;

 private:
  Interned stem_;
  std::uint32_t digits_ = 1;  // up to nine, after a 1 that keeps their leading zeros
};

}  // namespace pairqual
