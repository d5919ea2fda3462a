// One worker process, its ledger, and the watch on its heartbeat.
#pragma once

#include "harness/protocol/worker_messages.hpp"
#include "harness/system/awake_timer.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/child_process.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {

class WorkerProcess {
 public:
  // Throws EnvironmentError.
  explicit WorkerProcess(const PortSpec& spec);

  void send(const Order& order);
  // Without `ask_socket`, it gives only a reply that came together with an earlier one.
  std::optional<Reply> receive(bool ask_socket);

  // A crash or a hang, once there is one. Call it regularly while the worker has work, and only
  // after receive() has given nothing.
  std::optional<StopCause> watch(Seconds hang_timeout);
  void restart_watch();

  void kill();
  [[nodiscard]] bool killed() const { return killed_at_.has_value(); }
  [[nodiscard]] bool gone() { return process_->exit_status().has_value(); }
  // Whether it has outlived SIGKILL for so long that it must be stuck in the kernel.
  [[nodiscard]] bool unkillable();

  [[nodiscard]] const Ledger& ledger() const { return ledger_.get(); }
  [[nodiscard]] pid_t id() const { return process_->id(); }
  [[nodiscard]] const Channel& channel() const { return *channel_; }

 private:
  [[nodiscard]] StopCause stop_cause(FaultKind kind, const std::string& what) const;

  bool on_a_card_;
  SharedLedger ledger_ = SharedLedger::create();
  std::optional<Channel> channel_;
  std::optional<ChildProcess> process_;
  std::optional<Clock::time_point> killed_at_;

  std::uint64_t last_beat_ = 0;
  AwakeTimer silence_;
  // Its threads' waits for a CPU, when the silence grew suspicious.
  std::optional<std::map<std::string, Seconds>> starved_before_;
};

}  // namespace pairqual
