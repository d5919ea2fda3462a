// Enums that appear in flags and files spell their values once, beside their definition:
//
//   enum class End { initiator, target };
//   constexpr auto names_of(End) { return names("initiator", "target"); }
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace pairqual {

template <class... Name>
constexpr std::array<std::string_view, sizeof...(Name)> names(Name... name) {
  return {name...};
}

template <class E>
concept NamedEnum = requires(E value) {
  names_of(value);
};

// An enum to which a later release may add values says so with `constexpr bool may_grow(E)`. In a
// JSON file, a name that is not known then reads as a value that equals none of the known ones.
template <class E>
concept GrowingEnum = may_grow(E{});

// Gives "unknown" for a value outside the enum, as a crashed worker's memory may hold.
template <NamedEnum E>
constexpr std::string_view name_of(E value) {
  constexpr auto all = names_of(E{});
  const auto index = static_cast<std::size_t>(value);
  return index < all.size() ? all[index] : "unknown";
}

template <NamedEnum E>
constexpr std::optional<E> find_enum(std::string_view name) {
  constexpr auto all = names_of(E{});
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (all[index] == name) return static_cast<E>(index);
  }
  return std::nullopt;
}

// " (did you mean 'A'?)", or nothing if no valid name is close.
std::string did_you_mean(std::string_view name, std::span<const std::string_view> valid);

// "unknown WHAT 'NAME' (did you mean 'A'?); valid: A, B", with the guess only if one is close.
std::string unknown_name_text(std::string_view what, std::string_view name,
                              std::span<const std::string_view> valid);

// Throws that as an InputError.
[[noreturn]] void throw_unknown(std::string_view what, std::string_view name,
                                std::span<const std::string_view> valid);

template <NamedEnum E>
E parse_enum(std::string_view what, std::string_view name) {
  if (const auto value = find_enum<E>(name)) return *value;
  throw_unknown(what, name, names_of(E{}));
}

}  // namespace pairqual
