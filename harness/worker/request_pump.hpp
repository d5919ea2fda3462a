// Posts and reaps all of one end's requests. Each is in the ledger before the device sees it, and
// a completion counts only for the request whose id it carries.
#pragma once

#include <map>

#include "harness/worker/transfer.hpp"

namespace pairqual {

class RequestPump {
 public:
  RequestPump(AttemptContext& context, const Domains& domains);

  // `stream` is null unless the step streams.
  void start(StepIndex step, Stream* stream);
  void on_receives_posted(const ReceivesPosted& news);
  // Posts as much as the queues have room for, earlier steps first. Gives whether it posted any.
  bool post() { return post(Clock::now()); }
  // For a caller that has just read the clock, which takes as long as the rest of a post.
  bool post(Clock::time_point now);
  // Polls the queues that have requests, and those that move data only when polled. Gives whether
  // anything completed.
  bool reap();
  // The same, up to `times` times: until something completes, or a request can be offered again.
  bool reap(int times);
  // Polls a domain's queues whatever they have outstanding, to catch a completion that is nobody's.
  void sweep(DomainIndex domain);
  // Moves the steps that have posted or finished since the last call into `news`. Tells the peer of
  // new receives, if it must wait for them.
  void collect(StepNews& news, Measurements& measured);

  [[nodiscard]] std::span<const ActiveTransfer> active() const { return active_; }
  [[nodiscard]] bool timing() const;
  [[nodiscard]] Clock::time_point last_reaped() const { return last_reaped_; }
  [[nodiscard]] std::uint64_t outstanding() const { return outstanding_; }
  // Whether the device has yet to accept a request that it was offered.
  [[nodiscard]] bool is_refused() const { return refusing_rings_ > 0; }

 private:
  bool post_one(ActiveTransfer& transfer, Clock::time_point now);
  bool poll(std::uint32_t queue_index);
  void on_completion(std::uint32_t queue_index, const Completion& completion,
                     Clock::time_point now);
  void on_stray_completion(const LedgerQueue& queue, const Completion& completion);
  void on_error(LedgerQueue& queue, const LedgerRequest& request, const LedgerCompletion& record);
  bool is_as_expected(const LedgerRequest& request, const Completion& completion);

  AttemptContext& context_;
  Ledger& ledger_;
  const Domains& domains_;
  std::vector<const AttemptPort*> ports_;  // of each queue
  std::vector<ActiveTransfer> active_;
  std::vector<StepIndex> announced_;  // the active steps that are known to have posted
  std::map<StepIndex, std::uint64_t> peers_receives_;  // by the step that sends to them
  std::array<Completion, 32> batch_;
  std::uint64_t last_number_ = 0;
  std::uint64_t outstanding_ = 0;
  std::uint32_t refusing_rings_ = 0;
  Clock::time_point last_reaped_;
};

}  // namespace pairqual
