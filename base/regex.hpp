// Regular expressions, matched against bytes. docs/patterns.md gives the dialect of users' ones.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/units.hpp"

namespace re2 {
class RE2;
}

namespace pairqual {

// A search was given up, so nobody knows whether the text matches.
class SlowPatternError : public InputError {
 public:
  using InputError::InputError;

  static constexpr std::string_view remedy =
      "simplify the pattern: avoid back-references, lookaround, large counts and nested repeats";
};

class Regex {
 public:
  // Which standard decides where the two give different meanings to the same pattern.
  enum class Reading : std::uint8_t { posix, ecmascript };
  // Parts of the text: the whole match, then each group. One that took no part has null data.
  using Groups = std::vector<std::string_view>;

  // The lag at which a search is given up.
  static constexpr Seconds default_max_lag{5};

  // Throws InputError.
  Regex(std::string_view pattern, Reading reading, Seconds max_lag = default_max_lag);
  Regex(Regex&&) noexcept;
  Regex& operator=(Regex&&) noexcept;
  ~Regex();

  // Both throw SlowPatternError. The first is faster.
  [[nodiscard]] bool matches(std::string_view text);
  [[nodiscard]] std::optional<Groups> find(std::string_view text);

  [[nodiscard]] std::size_t group_count() const;
  // An escape, such as \t, that is plain text to grep -E but not here. Empty if there is none
  // besides \d and \D.
  [[nodiscard]] const std::string& escape_unknown_to_grep() const;

  // Of all searches so far.
  [[nodiscard]] Seconds time_spent() const;
  // How far those searches are behind a speed that any ordinary pattern exceeds. It grows with one
  // very slow text and with many rather slow ones, but not with the amount of text.
  [[nodiscard]] Seconds lag() const;
  void set_max_lag(Seconds max_lag);

 private:
  class Engines;
  std::unique_ptr<Engines> engines_;
};

// One of pairqual's own patterns, in RE2's syntax. It always takes linear time.
class BuiltInRegex {
 public:
  explicit BuiltInRegex(const std::string& pattern);

  [[nodiscard]] bool matches(std::string_view text) const;
  // The first group or, if there is none, the whole match.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

// Several of those, for which a text is searched at once.
class BuiltInRegexSet {
 public:
  explicit BuiltInRegexSet(const std::vector<std::string>& patterns);

  // The positions of the patterns that match, in rising order.
  [[nodiscard]] std::vector<int> matches(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace pairqual
