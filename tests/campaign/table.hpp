// Trials, counted by what was planted in them.
#pragma once

#include <map>

#include "tests/campaign/trial.hpp"

namespace pairqual::campaign {

inline constexpr const char* total_row = "**all**";
inline constexpr const char* always_row = "always strike";

struct Tally {
  std::uint64_t trials = 0;
  std::uint64_t never_struck = 0;
  std::uint64_t undecidable = 0;
  std::uint64_t exact = 0;  // this and the next two: of those that are judged
  std::uint64_t near = 0;
  std::uint64_t missed = 0;
  std::uint64_t wrong = 0;  // of all trials

  [[nodiscard]] std::uint64_t judged() const { return trials - never_struck - undecidable; }
};

struct Table {
  std::map<std::string, Tally> rows;

  void add(const Trial& trial);
  [[nodiscard]] std::string markdown(std::string_view trials) const;
};

// "12 (3.4%)".
std::string share_text(std::uint64_t count, std::uint64_t of);

}  // namespace pairqual::campaign
