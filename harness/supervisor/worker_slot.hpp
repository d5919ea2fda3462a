// The place of one worker: starts it when there is work, speaks for it when it hangs or crashes,
// and replaces it after any fault or error.
#pragma once

#include "harness/protocol/rank_messages.hpp"
#include "harness/supervisor/kernel_log.hpp"
#include "harness/supervisor/worker_process.hpp"
#include "harness/system/captured_command.hpp"

namespace pairqual {

class WorkerSlot {
 public:
  // It speaks through `cluster`, as this rank's worker of that `number`.
  WorkerSlot(Cluster& cluster, std::uint32_t number, PortSpec spec, SupervisionSettings settings);

  // Every assignment ends in a `finished` report, and every device order in a reply.
  void order(Order order);
  // Never waits. Gives whether anything happened. It reads from its worker only if a wait has found
  // that descriptor `ready`.
  bool tick(std::span<const pollfd> ready);

  // Adds what to wait on, and shortens `timeout` if something is due that no descriptor shows.
  void prepare_wait(std::vector<pollfd>& descriptors, Seconds& timeout) const;
  // Kills the worker. Gives whether it has gone.
  bool shut_down();
  // Takes over the killed worker of an earlier run's slot, if that was for the same port.
  void take_worker_of(WorkerSlot& earlier);

 private:
  struct Running {
    Route peer;
    EndReport report;   // the latest
    EndEvidence added;  // by this process: the kernel's log and the collector's output
    bool lost = false;  // the worker hung or crashed
    bool tearing_down = false;
    bool ending = false;  // its last report waits for the worker's process to end
    std::unique_ptr<CapturedCommand> collector;
  };

  void on_signal(const AttemptSignal& signal);
  void start_waiting_order();
  void give_up(const Order& order, StopCause stop_cause, bool unkillable);
  void on_reply(Reply reply);
  void on_loss(StopCause stop_cause);
  void end_attempt_once_worker_is_gone();
  void report(Stage stage);
  void to_conductor(Reply reply) {
    cluster_.send(conductor_rank, FromWorker{number_, std::move(reply)});
  }

  Cluster& cluster_;
  std::uint32_t number_;
  PortSpec spec_;
  SupervisionSettings settings_;
  std::vector<std::string> log_subjects_;
  KernelLog kernel_log_;
  std::unique_ptr<WorkerProcess> worker_;

  std::optional<Order> waiting_;  // until the last worker has gone
  std::vector<Order> early_;      // mail and signals for an attempt that has not begun here
  std::uint64_t last_serial_ = 0;
  std::optional<Running> attempt_;
  std::optional<DeviceOrder> device_order_;
};

}  // namespace pairqual
