#include "tests/harness/supervisor/roles.hpp"

#include <unistd.h>

#include <thread>

#include "harness/cli/command.hpp"
#include "harness/supervisor/supervisor.hpp"
#include "harness/system/console.hpp"
#include "harness/worker/worker.hpp"

namespace pairqual {
namespace {

class ScriptedWorker {
 public:
  [[noreturn]] void serve() {
    while (true) {
      const Order order = next_order();
      if (const auto* const spec = std::get_if<PortSpec>(&order)) device_ = spec->device;
      if (const auto* const assignment = std::get_if<Assignment>(&order)) attempt(*assignment);
      if (!std::holds_alternative<DeviceOrder>(order)) continue;
      if (device_ == "hangs") hang();
      reply(DeviceReply{.inventory = {.driver = "scripted"}});
    }
  }

 private:
  [[noreturn]] static void hang() {
    while (true) pause();
  }

  Order next_order() {
    while (!channel_.closed()) {
      ledger_.get().keep_beating();
      if (const auto line = channel_.receive()) return decode_order(*line);
      pollfd wanted = channel_.wanted_events();
      wait_for_events({&wanted, 1}, Seconds{0.01});
    }
    _exit(0);
  }

  void reply(const Reply& message) { channel_.send_all(encode(message)); }

  void attempt(const Assignment& assignment) {
    const std::string& script = assignment.workload.name;
    ledger_.get().serial = assignment.serial;
    if (script == "hang") hang();
    if (script == "exit") _exit(9);
    EndReport report{.serial = assignment.serial,
                     .end = assignment.end,
                     .measured = {.bytes_verified = static_cast<std::uint64_t>(getpid())}};
    if (script == "echo") reply(std::get<PhaseMessage>(next_order()));
    if (script == "fault") {
      report.stage = Stage::holding;
      report.halted = true;
      report.stop_cause = {Fault{.kind = FaultKind::stall}};
      reply(report);
      while (std::get<AttemptSignal>(next_order()).signal != Signal::tear_down) continue;
      report.stage = Stage::finished;
    }
    reply(report);
  }

  Channel channel_{FileDescriptor{worker_socket_descriptor}};
  SharedLedger ledger_{FileDescriptor{worker_ledger_descriptor}};
  std::string device_;
};

// The others allow six times the rank timeout. Rank 1's answer to the request comes while the
// conductor is away, and must not be lost.
ExitCode stay_away(Cluster& cluster, bool computes) {
  constexpr Seconds rank_timeout{0.4};
  constexpr Seconds away{5};
  for (Rank greeted = 0; greeted < cluster.size();) greeted += cluster.receive(away) ? 1 : 0;
  cluster.send(1, SupervisionSettings{.rank_timeout = rank_timeout});
  cluster.send(1, LockRequest{});
  const Seconds until = cluster.elapsed() + away;
  if (!computes) std::this_thread::sleep_for(12 * away);
  while (cluster.elapsed() < until) continue;
  const std::optional<Delivery> answer = cluster.receive(away);
  const bool answered = answer && std::holds_alternative<LockReply>(answer->message);
  return answered ? ExitCode::pass : ExitCode::fail;
}

}  // namespace

int play_worker() {
  bind_life_to_parent();
  ScriptedWorker{}.serve();
}

int play_rank(const std::string& conductor) {
  const ExitCode code = with_errors_reported([&] {
    return Supervisor{""}.run(
        [&](Cluster& cluster) { return stay_away(cluster, conductor == "computes"); });
  });
  flush_console();
  return static_cast<int>(code);
}

}  // namespace pairqual
