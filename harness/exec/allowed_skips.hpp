// --allow-skip: the tests that may be skipped without making the whole launch a skip.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace pairqual {

class AllowedSkips {
 public:
  explicit AllowedSkips(std::vector<std::string> globs) : globs_{std::move(globs)} {}

  [[nodiscard]] bool allow(const std::string& test) const;

  // A test runner's line that says that tests were skipped, often without naming them.
  void hear_runner(std::string_view line);
  // A skipped test that is allowed.
  void excuse(const std::string& test, bool in_results_file);

  // The runner's line that speaks of more skips than were excused by name. Empty if none does.
  [[nodiscard]] std::string unexcused() const;

 private:
  struct Account {
    std::uint64_t stated = 0;  // the most that one line speaks of
    std::string line;
    std::set<std::string> excused;
  };

  std::vector<std::string> globs_;
  Account googletest_;
  Account others_;  // whose tests have names only in results files
};

}  // namespace pairqual
