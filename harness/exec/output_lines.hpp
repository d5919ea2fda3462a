// From a program's bytes to its lines, as a person would read them on a terminal.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace pairqual {

// Holds no escape sequence, NUL byte or line end.
struct OutputLine {
  std::string whole;
  // What its writers printed as lines of their own, with their prefixes. A carriage return ends
  // one, and so does another rank's output. Most often the only part is the whole.
  std::vector<std::string> parts;
};

class OutputLines {
 public:
  // A longer line is given in pieces that overlap. A line feed stands at each cut, so that `^` and
  // `$` do not match there.
  static constexpr std::size_t longest_line = 4_MiB;
  static constexpr std::size_t overlap = 64_KiB;

  using Sink = std::function<void(const OutputLine&)>;

  void add(std::string_view bytes, const Sink& sink);
  // Gives what has no line end.
  void finish(const Sink& sink);
  // The end of the line that is being printed, such as a prompt.
  [[nodiscard]] OutputLine unfinished() const;

 private:
  enum class Escape : std::uint8_t { none, begun, control, string };

  bool is_in_escape(char c);
  bool ends_line(char c);
  void cut_long_line(const Sink& sink);
  void give(std::string_view text, const Sink& sink);
  void sort_by_rank(std::string_view text, std::vector<std::string>& parts);
  void give_held(std::vector<std::string>& parts);

  Escape escape_ = Escape::none;
  std::size_t escape_bytes_ = 0;
  std::string line_;
  std::map<std::string, std::string, std::less<>> held_;  // unfinished lines, by their rank's tag
  std::size_t held_bytes_ = 0;
};

}  // namespace pairqual
