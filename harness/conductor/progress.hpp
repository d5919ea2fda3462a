// Progress, on standard error: one line that is redrawn on a terminal, and plain lines in a log.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "matrix/records/attempt.hpp"

namespace pairqual {

class Progress {
 public:
  Progress(std::uint64_t planned_attempts, std::optional<Seconds> duration, bool synthetic);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void say(const std::string& line);
  void on_attempt(const Attempt& attempt);
  // Shows the counts if it is time to. `under_way` names the pairs that are running.
  void update(Seconds elapsed, const std::function<std::vector<std::string>()>& under_way);

 private:
  bool terminal_;
  std::uint64_t planned_;
  std::optional<Seconds> duration_;
  bool synthetic_;
  std::uint64_t done_ = 0;
  std::uint64_t follow_ups_ = 0;
  std::uint64_t failed_ = 0;
  std::optional<Seconds> began_;
  Seconds shown_at_{};
};

}  // namespace pairqual
