// Connects queue pairs through rdma_cm, as most applications do and as iWARP requires. The queue
// pairs stay the worker's own; rdma_cm only supplies their attributes and the handshake.
#pragma once

#include <rdma/rdma_cma.h>

#include <chrono>
#include <map>

#include "harness/transport/verbs/connection.hpp"

namespace pairqual {

class ConnectionManager {
 public:
  Result<std::uint16_t> listen(const Address& local);
  // Waits for a second at most. Gives true once the queue pair is connected.
  Result<bool> connect(ibv_qp* qp, const Connection& connection);
  // Ends the queue pair's connection, if it has one here. Call it before destroying the queue pair.
  Result<> forget(ibv_qp* qp);
  Result<> close();

 private:
  struct Link {
    ibv_qp* qp = nullptr;
    Connection connection;
    std::chrono::steady_clock::time_point deadline;
    rdma_cm_id* id = nullptr;
    bool request_is_due = false;
    bool established = false;
    std::optional<Error> error;
  };

  Result<> open_channel();
  Result<> take_events();
  Result<> resolve(Link& link);
  static Result<> advance(Link& link, rdma_cm_event_type event, int status);

  rdma_event_channel* channel_ = nullptr;
  std::map<std::string, rdma_cm_id*> listeners_;   // by local address
  std::map<std::uint32_t, Link> links_;            // by local queue pair number
  std::map<std::uint32_t, rdma_cm_id*> requests_;  // by the queue pair that each asks for
};

}  // namespace pairqual
