// Picks the lines of a program's output that a person would read first after a failure. They are
// only quoted, and never decide an outcome.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace pairqual {

// Without spaces around it, and cut to a length that fits in a message.
std::string_view as_quote(std::string_view line);

class TellingLines {
 public:
  // How much a line says about a failure, least first.
  enum class Weight : std::uint8_t { none, warning, error, fault };

  struct Quote {
    Weight weight = Weight::none;
    std::string text;

    // The first of the heaviest stays, since later errors most often follow from it.
    void keep_better(const Quote& other) {
      if (other.weight > weight) *this = other;
    }
  };

  // Gives what the line tells, if anything. `is_fault`: the user's pattern matches it.
  Quote take(std::string_view line, bool is_fault);

  [[nodiscard]] const std::string& best() const { return best_.text; }
  [[nodiscard]] const std::string& last() const { return recent_.at(count_ % recent_.size()); }
  // In their order, with "..." where lines are left out.
  [[nodiscard]] std::vector<std::string> excerpt() const;

 private:
  void keep_recent(std::map<std::uint64_t, std::string>& into, std::uint64_t lines) const;

  std::uint64_t count_ = 0;  // lines are numbered from 1, and empty ones do not count
  std::array<std::string, 6> recent_;
  std::map<std::uint64_t, std::string> kept_;
  std::map<Weight, int> kept_of_weight_;
  std::uint64_t keep_until_ = 0;
  std::string heading_;  // the line before, if its message was still to come
  Quote best_;
};

}  // namespace pairqual
