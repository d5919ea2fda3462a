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
  bool admit(const Attempt& attempt, LikelyCause likely_cause);
  void add_bytes(std::uint64_t bytes) { bytes_ += bytes; }

 private:
  std::map<std::pair<Interned, Interned>, std::size_t> of_pair_;
  std::map<LikelyCause, std::size_t> of_cause_;
  std::size_t files_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace pairqual
