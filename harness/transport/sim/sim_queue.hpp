// A simulated RC queue pair. It carries out its requests in order, a slice at each poll.
#pragma once

#include <chrono>
#include <deque>

#include "harness/transport/sim/sim_tables.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

class SimQueue {
 public:
  SimQueue(SimTables& tables, std::uint32_t qpn, const QueueShape& shape);
  SimQueue(const SimQueue&) = delete;
  SimQueue& operator=(const SimQueue&) = delete;
  ~SimQueue() { entry_ = {}; }

  Result<> connect(const std::string& address, std::uint32_t remote_qpn);
  void stop();
  Result<> post(const Request& request);
  std::size_t poll(std::span<Completion> into);

  [[nodiscard]] bool has_work() const { return !sends_.empty() && !awaiting_receive_; }
  [[nodiscard]] std::string state() const;
  [[nodiscard]] const QueueShape& shape() const { return shape_; }

 private:
  // Each gives the request's status once it has ended, and nothing while it goes on.
  std::optional<std::uint32_t> advance(const Request& request);
  std::optional<std::uint32_t> copy_slice(const Request& request, std::uint64_t remote_address);
  std::optional<std::uint32_t> deliver(const Request& request, const SimQueueEntry& far);
  std::uint32_t run_atomic(const Request& request);
  std::optional<Completion> take_receive();

  SimTables& tables_;
  SimQueueEntry& entry_;
  QueueShape shape_;
  std::optional<SimPeer> peer_;
  std::uint32_t remote_qpn_ = 0;
  bool failed_ = false;
  std::optional<std::chrono::steady_clock::time_point> unanswered_since_;
  bool awaiting_receive_ = false;
  std::deque<Request> sends_;
  std::uint64_t copied_ = 0;  // of the first send
  std::vector<SimReceive> receives_;
  std::uint64_t receives_posted_ = 0;
  std::uint64_t receives_taken_ = 0;
  std::uint64_t deliveries_ = 0;  // receives of the peer that this end has filled
};

}  // namespace pairqual
