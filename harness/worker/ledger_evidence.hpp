// Reads a ledger into evidence. A worker reads its own; a supervisor reads a dead or hung one's.
#pragma once

#include "harness/worker/ledger.hpp"

namespace pairqual {

// Fills `queues` and `queues_omitted`, faulty queues first. What only the device knows is
// unknown.
void read_queues(const Ledger& ledger, EndEvidence& into);
std::vector<StepState> read_steps(const Ledger& ledger);
std::vector<QueueResult> read_queue_results(const Ledger& ledger);
Cleanup read_cleanup(const Ledger& ledger, bool finished);

CompletionEvidence evidence_of(const Ledger& ledger, const LedgerCompletion& completion);

}  // namespace pairqual
