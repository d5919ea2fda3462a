#include "harness/supervisor/worker_slot.hpp"

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;

std::optional<std::uint64_t> serial_of(const Order& order) {
  if (const auto* const mail = std::get_if<PeerMail>(&order)) return mail->serial;
  if (const auto* const signal = std::get_if<AttemptSignal>(&order)) return signal->serial;
  if (const auto* const phase = std::get_if<PhaseMessage>(&order)) return phase->serial;
  return std::nullopt;
}

}  // namespace

WorkerSlot::WorkerSlot(Cluster& cluster, std::uint32_t number, PortSpec spec,
                       SupervisionSettings settings)
    : cluster_{cluster},
      number_{number},
      spec_{std::move(spec)},
      settings_{std::move(settings)},
      log_subjects_{spec_.device} {}

void WorkerSlot::order(Order order) {
  const auto serial = serial_of(order);
  if (!serial) {
    const auto* const assignment = std::get_if<Assignment>(&order);
    if (assignment != nullptr && assignment->fresh_worker && worker_) worker_->kill();
    waiting_ = std::move(order);
    start_waiting_order();
  } else if (*serial > last_serial_) {
    early_.push_back(std::move(order));  // ranks do not order their messages against each other's
  } else if (attempt_ && *serial == last_serial_) {
    if (const auto* const signal = std::get_if<AttemptSignal>(&order)) return on_signal(*signal);
    if (!attempt_->lost) worker_->send(order);
  }
}

void WorkerSlot::on_signal(const AttemptSignal& signal) {
  if (signal.signal == Signal::collect) {
    auto variables = signal.variables;
    std::vector<std::string> qpns;
    for (const QueueEvidence& queue : attempt_->report.evidence->queues)
      qpns.push_back(std::to_string(queue.qpn));
    variables.insert({{"PAIRQUAL_WORKER_PID", std::to_string(worker_->id())},
                      {"PAIRQUAL_QPNS", join(qpns, " ")}});
    attempt_->collector =
        std::make_unique<CapturedCommand>(shell_launch(settings_.collector, variables),
                                          CommandLimits{.deadline = settings_.collector_timeout});
    return;
  }
  attempt_->tearing_down = attempt_->tearing_down || signal.signal == Signal::tear_down;
  if (!attempt_->lost) return worker_->send(signal);
  attempt_->ending = attempt_->tearing_down;
}

void WorkerSlot::start_waiting_order() {
  if (!waiting_) return;
  if (worker_ && worker_->gone()) worker_.reset();
  const bool stuck = worker_ && worker_->unkillable();
  if (worker_ && worker_->killed() && !stuck) return;
  const Order order = *std::exchange(waiting_, std::nullopt);
  const auto* const device_order = std::get_if<DeviceOrder>(&order);
  if (!worker_ && device_order != nullptr && *device_order == DeviceOrder::close) {
    return to_conductor(DeviceReply{});
  }
  if (stuck) {
    const Fault fault{.kind = FaultKind::hang,
                      .phase = Phase::destroy,
                      .time = now_utc(),
                      .summary = "worker is stuck in the kernel and cannot be killed"};
    return give_up(order, {.fault = fault, .local = true}, true);
  }
  try {
    if (!worker_) worker_ = std::make_unique<WorkerProcess>(spec_);
  } catch (const EnvironmentError& error) {
    const Error cause =
        environment_error(error.what(), "check the limits on processes, open files and memory");
    return give_up(order, {.local = true, .error = cause}, false);
  }
  worker_->restart_watch();
  worker_->send(order);
  if (device_order != nullptr) {
    device_order_ = *device_order;
    return;
  }
  const auto& assignment = std::get<Assignment>(order);
  last_serial_ = assignment.serial;
  attempt_ = Running{.peer = assignment.peer,
                     .report = {.serial = assignment.serial, .end = assignment.end}};
  kernel_log_.skip_to_now();
  for (Order& early : std::exchange(early_, {})) this->order(std::move(early));
}

void WorkerSlot::give_up(const Order& order, StopCause stop_cause, bool unkillable) {
  if (const auto* const assignment = std::get_if<Assignment>(&order)) {
    last_serial_ = assignment->serial;
    if (stop_cause.fault) stop_cause.fault->end = assignment->end;
    return to_conductor(EndReport{.serial = assignment->serial,
                                  .end = assignment->end,
                                  .stop_cause = std::move(stop_cause),
                                  .halted = true,
                                  .unkillable = unkillable});
  }
  if (stop_cause.error) return to_conductor(DeviceReply{.error = stop_cause.error});
  to_conductor(
      DeviceReply{.error = Error{stop_cause.fault->summary}, .lost = stop_cause.fault->kind});
}

bool WorkerSlot::tick(std::span<const pollfd> ready) {
  start_waiting_order();
  bool happened = false;
  while (worker_) {
    auto reply = worker_->receive(!happened &&
                                  contains(ready, worker_->channel().descriptor(), &pollfd::fd));
    if (!reply) break;
    happened = true;
    on_reply(std::move(*reply));
  }
  if (device_order_ || (attempt_ && !attempt_->lost && !attempt_->ending)) {
    if (auto stop_cause = worker_->watch(settings_.hang_timeout)) on_loss(std::move(*stop_cause));
  }
  if (attempt_ && attempt_->collector) {
    if (const auto result = attempt_->collector->poll()) {
      attempt_->collector.reset();
      attempt_->added.collector = {result->ending, result->output, result->omitted_bytes};
      report(Stage::collected);
    }
  }
  if (attempt_ && attempt_->ending) end_attempt_once_worker_is_gone();
  return happened;
}

void WorkerSlot::on_reply(Reply reply) {
  if (const auto* const device = std::get_if<DeviceReply>(&reply)) {
    if (!device_order_) return;  // too late: it has been given up on
    if (*std::exchange(device_order_, std::nullopt) == DeviceOrder::close) worker_->kill();
    const DeviceInventory& facts = device->inventory;
    spec_.numa_node = facts.numa_node;
    for (const std::string& subject : {facts.driver, facts.pci_address}) {
      if (subject != unknown_fact) log_subjects_.push_back(subject);
    }
    return to_conductor(std::move(reply));
  }
  if (!attempt_ || attempt_->lost) return;
  if (auto* const mail = std::get_if<PeerMail>(&reply))
    return cluster_.order(attempt_->peer, std::move(*mail));
  if (std::holds_alternative<PhaseMessage>(reply)) return to_conductor(std::move(reply));
  attempt_->report = std::get<EndReport>(std::move(reply));
  const Stage stage = attempt_->report.stage;
  attempt_->ending = stage == Stage::finished && attempt_->report.halted;
  if (attempt_->ending) return;
  report(stage);
  if (stage == Stage::finished) attempt_.reset();
}

void WorkerSlot::on_loss(StopCause stop_cause) {
  if (device_order_) {
    worker_->kill();
    return give_up(*std::exchange(device_order_, std::nullopt), std::move(stop_cause), false);
  }
  EndReport& latest = attempt_->report;
  const Ledger& ledger = worker_->ledger();
  const bool began = ledger.serial == latest.serial;
  const bool was_holding = latest.halted && latest.stage >= Stage::holding;
  if (stop_cause.fault) {
    stop_cause.fault->end = latest.end;
    if (!began) stop_cause.fault->phase = Phase::open;
  }
  if (!latest.halted) {
    if (began) read_queues(ledger, latest.evidence.edit());
    if (began) latest.steps = read_steps(ledger);
    latest.stop_cause = std::move(stop_cause);
  } else if (stop_cause.fault) {
    latest.consequences.push_back(*stop_cause.fault);
  }
  if (!was_holding)
    latest.evidence.edit().unavailable["device_state"] =
        "the worker was lost before it could ask the device";
  if (began) latest.cleanup = read_cleanup(ledger, false);
  latest.halted = attempt_->lost = true;
  // A hung worker is left as it is for now, so that its queues are there for the collector.
  attempt_->ending = attempt_->tearing_down;
  if (!was_holding) report(Stage::holding);
}

void WorkerSlot::end_attempt_once_worker_is_gone() {
  worker_->kill();
  attempt_->report.unkillable = worker_->unkillable();
  if (!worker_->gone() && !attempt_->report.unkillable) return;
  report(Stage::finished);
  attempt_.reset();
}

void WorkerSlot::report(Stage stage) {
  EndReport sent = attempt_->report;
  sent.stage = stage;
  if (sent.halted) {
    EndEvidence& added = attempt_->added;
    kernel_log_.add_to(added, log_subjects_);
    EndEvidence& evidence = sent.evidence.edit();
    evidence.kernel_log = added.kernel_log;
    evidence.kernel_log_omitted = added.kernel_log_omitted;
    evidence.collector = added.collector;
    evidence.unavailable.insert(added.unavailable.begin(), added.unavailable.end());
  }
  to_conductor(std::move(sent));
}

void WorkerSlot::prepare_wait(std::vector<pollfd>& descriptors, Seconds& timeout) const {
  if (!worker_) return;
  descriptors.push_back(worker_->channel().wanted_events());
  const bool dying =
      worker_->killed() || (worker_->channel().closed() && !(attempt_ && attempt_->lost));
  if (dying && (waiting_ || attempt_ || device_order_)) timeout = std::min<Seconds>(timeout, 2ms);
  if (attempt_ && attempt_->collector) {
    descriptors.push_back(attempt_->collector->wanted_events());
    timeout = std::min(timeout, attempt_->collector->timeout());
  }
}

void WorkerSlot::take_worker_of(WorkerSlot& earlier) {
  if (!worker_ && earlier.spec_.device == spec_.device && earlier.spec_.port == spec_.port)
    worker_ = std::move(earlier.worker_);
}

bool WorkerSlot::shut_down() {
  attempt_.reset();
  if (worker_) worker_->kill();
  return !worker_ || worker_->gone();
}

}  // namespace pairqual
