// Bounds the evidence that a run keeps, so that one cause with many failures leaves room for the
// first failures of every other.
#pragma once

#include <map>

#include "matrix/plan/likely_cause.hpp"
#include "matrix/records/attempt.hpp"

namespace pairqual {

class EvidenceBudget {
 public:
  // Whether there is room for the evidence of this failure. If so, its file is counted.
  bool admit(const Attempt& attempt, LikelyCause likely_cause) {
    if (files_ >= 2 * plenty_of_files || bytes_ >= 2 * plenty_of_bytes) return false;
    std::size_t& of_cause = likely_cause.of == LikelyCause::Of::pair
                                ? of_pair_[{attempt.initiator, attempt.target}]
                                : of_cause_[likely_cause];
    const bool plenty = files_ >= plenty_of_files || bytes_ >= plenty_of_bytes;
    if (of_cause >= (plenty ? 1 : max_files_of_one_cause)) return false;
    ++of_cause;
    ++files_;
    return true;
  }

  void add_bytes(std::uint64_t bytes) { bytes_ += bytes; }

 private:
  static constexpr std::size_t max_files_of_one_cause = 16;
  // Past either, only a cause's first failure keeps its evidence; past twice either, none does.
  static constexpr std::size_t plenty_of_files = 1000;
  static constexpr std::uint64_t plenty_of_bytes = 32_MiB;

  std::map<std::pair<Interned, Interned>, std::size_t> of_pair_;
  std::map<LikelyCause, std::size_t> of_cause_;
  std::size_t files_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace pairqual
