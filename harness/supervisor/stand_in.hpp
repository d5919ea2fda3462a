// Sends rank 0's heartbeats while its conductor plans, reads a history or analyses a run, which may
// take minutes. It does so only while the process uses a processor, so the other ranks still give
// up on one that is stopped, or stuck in a call.
#pragma once

#include <memory>

#include "harness/protocol/rank_messages.hpp"
#include "harness/supervisor/mpi_job.hpp"

namespace pairqual {

class StandIn {
 public:
  // Starts a thread, if `job` allows one. `job` must outlive this.
  StandIn(MpiJob& job, std::vector<Rank> ranks);
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  // The supervisor has itself just sent a heartbeat to these ranks.
  void note_heartbeat(std::vector<Rank> ranks);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace pairqual
