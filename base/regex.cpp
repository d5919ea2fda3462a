#include "base/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>
#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "base/regex_syntax.hpp"

namespace pairqual {

// RE2 searches every text, in linear time. If it cannot express the pattern, it only rules texts
// out, and PCRE2 decides the rest.
class Regex::Engines {
 public:
  Engines(std::string_view pattern, Reading reading, Seconds most_lag)
      : translation{translate_regex(pattern, reading)},
        max_lag{most_lag},
        pattern_{pattern},
        longest_{reading == Reading::posix},
        linear_{translation.linear, re2_options()} {
    if (translation.needs_backtracking || !linear_.ok()) compile_for_backtracking();
  }

  // Fills in `groups`, if there are any.
  bool search(std::string_view text, Groups& groups) {
    constexpr Seconds allowed_per_byte{250e-9};
    constexpr std::size_t overhead_bytes = 16;
    if (text.data() == nullptr) text = "";
    lag = std::max(Seconds{},
                   lag - allowed_per_byte * static_cast<double>(text.size() + overhead_bytes));
    last_look_ = std::chrono::steady_clock::now();
    rehearse(text);
    std::vector<re2::StringPiece> parts(code_ ? 1 : groups.size());
    bool found =
        !linear_.ok() || linear_.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED,
                                       parts.data(), static_cast<int>(parts.size()));
    if (found && code_) {
      found = backtrack(text, {parts[0].data(), parts[0].size()}, groups);
    } else if (found) {
      for (std::size_t index = 0; index < groups.size(); ++index)
        groups[index] = {parts[index].data(), parts[index].size()};
    }
    if (!is_in_time()) give_up();
    return found;
  }

  const RegexTranslation translation;
  Seconds time_spent{};
  Seconds lag{};
  Seconds max_lag;

 private:
  template <class T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  // What PCRE2's callouts know of the search under way.
  struct Search {
    Engines& engines;
    std::string_view loose_match;  // RE2's
    Groups& groups;
    bool found = false;
    unsigned callouts = 0;
  };

  [[nodiscard]] RE2::Options re2_options() const {
    RE2::Options options{RE2::Latin1};
    options.set_log_errors(false);
    options.set_longest_match(longest_);
    return options;
  }

  // RE2 cannot be stopped, and a large pattern makes it slow. So a long text is first searched in
  // pieces, only to give up in time.
  void rehearse(std::string_view text) {
    constexpr std::size_t piece_bytes = 16_KiB;
    for (; linear_.ok() && text.size() > piece_bytes; text.remove_prefix(piece_bytes)) {
      RE2::PartialMatch({text.data(), piece_bytes}, linear_);
      if (!is_in_time()) give_up();
    }
  }

  void compile_for_backtracking() {
    constexpr std::uint32_t max_heap_kib = 64 * 1024;
    const std::string source = "(?:" + translation.backtracking + ")(?C1)";
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                              PCRE2_NO_AUTO_POSSESS, &error, &offset, nullptr));
    if (!code_) {
      std::array<PCRE2_UCHAR, 256> cause{};
      pcre2_get_error_message(error, cause.data(), cause.size());
      throw InputError(reinterpret_cast<const char*>(cause.data()));
    }
    // PCRE2 counts steps anew at each starting point, so its own limit bounds nothing.
    pcre2_set_match_limit(context_.get(), UINT32_MAX);
    pcre2_set_heap_limit(context_.get(), max_heap_kib);
  }

  bool backtrack(std::string_view text, std::string_view loose_match, Groups& groups) {
    Search search{*this, loose_match, groups};
    pcre2_set_callout(context_.get(), on_callout, &search);
    const std::size_t start = linear_.ok() ? loose_match.data() - text.data() : 0;
    const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                   text.size(), start, 0, scratch_.get(), context_.get());
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) give_up();
    return search.found;
  }

  // PCRE2 stops at its first match. For the longest, each is noted here and then refused.
  static int on_callout(pcre2_callout_block* block, void* data) {
    constexpr int go_on = 0;
    constexpr int refuse = 1;
    Search& search = *static_cast<Search*>(data);
    if (++search.callouts % 64 == 0 && !search.engines.is_in_time()) return PCRE2_ERROR_CALLOUT;
    const std::string_view text{reinterpret_cast<const char*>(block->subject),
                                block->subject_length};
    Groups& groups = search.groups;
    if (search.found && groups[0].data() != text.data() + block->start_match)
      return PCRE2_ERROR_NOMATCH;
    if (block->callout_number == 0) return go_on;
    const auto match =
        text.substr(block->start_match, block->current_position - block->start_match);
    if (std::exchange(search.found, true) && match.size() <= groups[0].size()) return refuse;
    if (groups.empty()) return go_on;
    groups[0] = match;
    for (std::size_t index = 1; index < groups.size(); ++index) {
      const PCRE2_SIZE* const ends = block->offset_vector + 2 * index;
      const bool is_set = index < block->capture_top && ends[0] != PCRE2_UNSET;
      groups[index] = is_set ? text.substr(ends[0], ends[1] - ends[0]) : std::string_view{};
    }
    const bool none_is_longer =
        block->current_position == text.size() ||
        (match.data() == search.loose_match.data() && match.size() == search.loose_match.size());
    return search.engines.longest_ && !none_is_longer ? refuse : go_on;
  }

  bool is_in_time() {
    constexpr Seconds longest_gap{0.5};  // in a longer one, the process was probably suspended
    const auto now = std::chrono::steady_clock::now();
    const Seconds gap = std::min<Seconds>(now - std::exchange(last_look_, now), longest_gap);
    time_spent += gap;
    return (lag += gap) < max_lag;
  }

  [[noreturn]] void give_up() const {
    throw SlowPatternError(
        fmt::format("the pattern '{}' is too slow; {}", pattern_, SlowPatternError::remedy));
  }

  std::string pattern_;
  bool longest_;
  RE2 linear_;
  Owned<pcre2_code> code_{nullptr, pcre2_code_free};
  Owned<pcre2_match_context> context_{pcre2_match_context_create(nullptr),
                                      pcre2_match_context_free};
  Owned<pcre2_match_data> scratch_{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  std::chrono::steady_clock::time_point last_look_;
};

Regex::Regex(std::string_view pattern, Reading reading, Seconds max_lag) try
    : engines_{std::make_unique<Engines>(pattern, reading, max_lag)} {
} catch (const InputError& error) {
  throw InputError(
      fmt::format("'{}' is not a valid regular expression: {}", pattern, error.what()));
}

Regex::Regex(Regex&&) noexcept = default;
Regex& Regex::operator=(Regex&&) noexcept = default;
Regex::~Regex() = default;

bool Regex::matches(std::string_view text) {
  Groups none;
  return engines_->search(text, none);
}

std::optional<Regex::Groups> Regex::find(std::string_view text) {
  Groups groups(group_count() + 1);
  if (!engines_->search(text, groups)) return std::nullopt;
  return groups;
}

std::size_t Regex::group_count() const {
  return engines_->translation.group_count;
}

const std::string& Regex::escape_unknown_to_grep() const {
  return engines_->translation.escape_unknown_to_grep;
}

Seconds Regex::time_spent() const {
  return engines_->time_spent;
}

Seconds Regex::lag() const {
  return engines_->lag;
}

void Regex::set_max_lag(Seconds max_lag) {
  engines_->max_lag = max_lag;
}

BuiltInRegex::BuiltInRegex(const std::string& pattern)
    : regex_{std::make_shared<RE2>(pattern, RE2::Latin1)} {
  if (!regex_->ok()) throw std::logic_error("bad built-in pattern: " + pattern);
}

bool BuiltInRegex::matches(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *regex_);
}

std::optional<std::string_view> BuiltInRegex::find(std::string_view text) const {
  std::array<re2::StringPiece, 2> parts;
  const int wanted = std::min(regex_->NumberOfCapturingGroups(), 1);
  if (!regex_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, parts.data(),
                     wanted + 1)) {
    return std::nullopt;
  }
  return std::string_view{parts.at(wanted).data(), parts.at(wanted).size()};
}

struct BuiltInRegexSet::Compiled {
  RE2::Set set{RE2::Latin1, RE2::UNANCHORED};
};

BuiltInRegexSet::BuiltInRegexSet(const std::vector<std::string>& patterns)
    : compiled_{std::make_shared<Compiled>()} {
  for (const std::string& pattern : patterns) {
    if (compiled_->set.Add(pattern, nullptr) < 0)
      throw std::logic_error("bad built-in pattern: " + pattern);
  }
  if (!compiled_->set.Compile()) throw std::logic_error("the built-in patterns are too large");
}

std::vector<int> BuiltInRegexSet::matches(std::string_view text) const {
  std::vector<int> found;
  RE2::Set::ErrorInfo error{};
  compiled_->set.Match({text.data(), text.size()}, &found, &error);
  if (error.kind != RE2::Set::kNoError) throw std::logic_error("a built-in pattern was given up");
  std::ranges::sort(found);
  return found;
}

}  // namespace pairqual
