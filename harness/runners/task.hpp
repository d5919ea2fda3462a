// One case to run on one pair.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "matrix/plan/likely_cause.hpp"
#include "matrix/records/attempt.hpp"
#include "matrix/records/pair_set.hpp"

namespace pairqual {

// Why a task has no result.
struct SkipReason {
  Interned text;
  std::optional<ReasonCode> code;
  Outcome outcome = Outcome::skip;
};

struct Task {
  Pair pair;
  std::size_t case_index = 0;
  Purpose purpose = Purpose::planned;
  std::uint32_t repetition = 0;
  bool alone = false;
  bool first_of_pair = false;
  std::string skip_reason;  // if not empty, it is recorded as a skip and not run
  LikelyCause likely_cause;
  std::optional<std::uint32_t> load_round;
  PerEnd<std::uint32_t> workers;  // which of each device's workers runs it
  std::uint64_t turn = 0;         // the dispatcher's number for the tasks that a pair runs in a row
  AttemptId attempt_id;           // if --before has been told one
  bool in_host_memory = false;    // a control, for a case that is planned only in a GPU's memory
};

}  // namespace pairqual
