// Runs both ends of an attempt on two threads, and stands in for their supervisors and conductor.
#pragma once

#include "harness/protocol/worker_messages.hpp"
#include "harness/worker/worker.hpp"

namespace pairqual {

struct Judged {
  Attempt attempt;
  std::optional<Evidence> evidence;
  PerEnd<bool> fit;  // for another attempt
};

// `assignment` serves for both ends. Throws if they have not finished within a minute.
Judged run_two_ends(Assignment assignment, Transport& initiator, Transport& target);
// The same, for workers that live on from one attempt to the next.
Judged run_two_ends(Assignment assignment, Transport& initiator, Transport& target,
                    PerEnd<KeptMemory>& kept);
Judged run_two_ends(Assignment assignment, const PerEnd<Equipment>& equipment,
                    PerEnd<KeptMemory>& kept);

// Throws if the catalogue has none of that name.
Case built_in(std::string_view name);

}  // namespace pairqual
