#include "tests/stub_cluster/stub_cluster.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "base/sorted.hpp"
#include "harness/setup/fleet.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

constexpr Seconds time_to_post{0.001};
constexpr Seconds time_to_verify{0.005};
constexpr Seconds time_to_capture{0.005};
constexpr Seconds time_to_replace_a_worker{0.02};
constexpr Seconds longest_silence{3600};

HostSurvey survey_of(Rank rank, std::uint32_t devices) {
  HostSurvey survey{.host = {.boot_id = fmt::format("boot{}", rank)}};
  for (std::uint32_t number = 0; number < devices; ++number)
    survey.ports.ports.push_back(fmt::format("mlx5_{}", number));
  return survey;
}

// About as much as a real end gives.
EndEvidence evidence_of(bool posted, Timestamp time) {
  EndEvidence evidence{.time = time, .queues = {{.qpn = 17, .posted = posted ? 1U : 0U}}};
  evidence.kernel_log.assign(20, std::string(100, 'k'));
  return evidence;
}

}  // namespace

StubCluster::StubCluster(StubFabric& fabric, Timestamp start)
    : fabric_{fabric},
      start_{start},
      index_(Fleet::workers_per_device * std::size_t{fabric_.hosts()} *
             fabric_.devices_per_host()) {
  for (Rank rank = 0; rank < fabric_.hosts(); ++rank) {
    replies_.push_back(
        {rank, Hello{.host = fmt::format("node{}", rank), .boot_id = fmt::format("boot{}", rank)}});
  }
}

void StubCluster::send(Rank to, RankMessage message) {
  if (silent(to)) return;
  if (const auto* const order = std::get_if<ToWorker>(&message)) {
    on_order(to, order->worker, order->order);
  } else if (const auto* const settings = std::get_if<SupervisionSettings>(&message)) {
    if (const auto lost = fabric_.lost_host())
      loss_noticed_at_ = lost->second + settings->rank_timeout;

  } else if (std::holds_alternative<SurveyRequest>(message)) {
    replies_.push_back({to, survey_of(to, fabric_.devices_per_host())});
  } else if (std::holds_alternative<LockRequest>(message)) {
    replies_.push_back({to, LockReply{}});
  }
}

void StubCluster::on_order(Rank rank, std::uint32_t worker, const Order& order) {
  if (const auto* const assignment = std::get_if<Assignment>(&order)) {
    begin(worker, *assignment);
  } else if (const auto* const signal = std::get_if<AttemptSignal>(&order)) {
    on_signal(worker, *signal);
  } else if (const auto* const call = std::get_if<PhaseMessage>(&order)) {
    on_phase(worker, *call);
  } else if (const auto* const spec = std::get_if<PortSpec>(&order)) {
    const auto number = static_cast<DeviceIndex>(DeviceName::parse(spec->device).number().value());
    index_.at(worker) = rank * fabric_.devices_per_host() + number;
  } else if (std::holds_alternative<DeviceOrder>(order)) {
    asked_of_devices_.push_back({rank, worker});
  }
}

void StubCluster::begin(std::uint32_t worker, const Assignment& assignment) {
  if (work_[worker].serial != 0) throw std::logic_error("a worker was given two attempts at once");
  const bool initiates = assignment.end == End::initiator;
  const bool peer_silent = silent(assignment.peer.rank);
  const Pair pair{index_[worker], index_[assignment.peer.worker]};  // if it initiates
  if (initiates) {
    under_load_ = assignment.follows_load_phases;
    duration_ = fabric_.attempt({.pair = pair,
                                 .case_name = assignment.workload.name,
                                 .now = now_,
                                 .number = stamps_,
                                 .fresh_worker = assignment.fresh_worker});
  }
  Work& work = work_[worker] = {.serial = assignment.serial,
                                .end = assignment.end,
                                .bytes = initiates ? 0 : payload_bytes(assignment.workload),
                                .began = now_,
                                .peer = assignment.peer.worker,
                                .window = timed_duration(assignment.workload)};
  if (duration_ && !peer_silent && under_load_) {
    work.waits = true;
    if (initiates) answer_at(*duration_, worker, LoadPhase::set_up);
    return;
  }
  if (duration_ && !peer_silent) {
    if (initiates && any_measures({&assignment.workload, 1}, Measure::bandwidth))
      work.gbps = fabric_.gbps({&pair, 1}).front();
    return report_at(*duration_ + work.window, worker, Stage::finished);
  }
  work.waits = !initiates || peer_silent;
  if (work.waits) return;
  work.stalls = work.halted = true;
  if (!first_stall_) first_stall_ = now_;
  report_at(assignment.stall_timeout, worker, Stage::capturing);
  if (assignment.error_wait > Seconds{})
    report_at(assignment.stall_timeout + time_to_capture, worker, Stage::captured);
  report_at(assignment.stall_timeout + assignment.error_wait + time_to_capture, worker,
            Stage::holding);
}

void StubCluster::on_signal(std::uint32_t worker, const AttemptSignal& signal) {
  Work& work = work_[worker];
  if (work.serial != signal.serial) return;
  if (signal.signal == Signal::tear_down)
    return report_at(time_to_replace_a_worker, worker, Stage::finished);
  if (!std::exchange(work.waits, false)) return;
  work.halted = true;
  sending_.erase(worker);
  report_at(time_to_capture, worker, Stage::holding);
}

void StubCluster::on_phase(std::uint32_t worker, PhaseMessage call) {
  Work& work = work_[worker];
  if (work.serial != call.serial || work.halted) return;
  if (call.phase == LoadPhase::stop) {
    sending_.erase(worker);
    for (const std::uint32_t end : {worker, work.peer}) {
      if (std::exchange(work_[end].waits, false)) report_at(time_to_verify, end, Stage::finished);
    }
    return;
  }
  if (call.phase == LoadPhase::send) {
    sending_[worker] = {index_[worker], index_[work.peer]};
    return answer_at(time_to_post, worker, call.phase);
  }
  if (!work.gbps) {
    const std::vector<double> each =
        fabric_.gbps(transformed(sending_, [](const auto& entry) { return entry.second; }));
    auto figure = each.begin();
    for (const auto& entry : sending_) work_[entry.first].gbps = *figure++;
  }
  answer_at(work.window, worker, call.phase);
}

void StubCluster::answer_at(Seconds delay, std::uint32_t worker, LoadPhase phase) {
  events_.push({.time = now_ + delay,
                .order = ++events_made_,
                .worker = worker,
                .answer = PhaseMessage{work_[worker].serial, phase}});
}

void StubCluster::report_at(Seconds delay, std::uint32_t worker, Stage stage) {
  events_.push({now_ + delay, ++events_made_, worker, stage});
}

std::optional<Delivery> StubCluster::receive(Seconds timeout) {
  if (!replies_.empty()) {
    Delivery first = std::move(replies_.front());
    replies_.pop_front();
    return first;
  }
  if (!asked_of_devices_.empty()) {
    const Route from = asked_of_devices_.front();
    asked_of_devices_.pop_front();
    const DeviceInventory facts{.link_layer = "Ethernet", .port_state = "ACTIVE", .rate_gbps = 400};
    return Delivery{from.rank, FromWorker{from.worker, DeviceReply{facts}}};
  }
  if (loss_noticed_at_ && now_ >= *loss_noticed_at_) {
    loss_noticed_at_.reset();
    return Delivery{fabric_.lost_host()->first, RankLost{}};
  }
  if (events_.empty() || events_.top().time > now_ + timeout) {
    now_ += timeout;
    if (now_ - last_report_ > longest_silence)
      throw std::logic_error("the conductor waits for what no stub will send");
    return std::nullopt;
  }
  const Event event = events_.top();
  events_.pop();
  now_ = last_report_ = event.time;
  if (silent(rank_of(event.worker))) return std::nullopt;
  if (event.answer) return Delivery{rank_of(event.worker), FromWorker{event.worker, *event.answer}};
  return Delivery{rank_of(event.worker), FromWorker{event.worker, report_of(event)}};
}

EndReport StubCluster::report_of(const Event& event) {
  Work& work = work_[event.worker];
  EndReport report{.serial = work.serial,
                   .end = work.end,
                   .stage = event.stage,
                   .halted = work.halted,
                   .measured = {.bytes_verified = work.halted ? 0 : work.bytes, .gbps = work.gbps}};
  if (work.halted && fabric_.gives_evidence())
    report.evidence.edit() = evidence_of(work.stalls, last_stamp());
  if (work.stalls) {
    report.stop_cause = {Fault{.kind = FaultKind::stall,
                               .phase = Phase::poll,
                               .time = last_stamp(),
                               .summary = "1 request posted, 0 completed"}};
  }
  if (event.stage == Stage::finished) {
    if (event.worker % Fleet::workers_per_device == 0) busy_ += now_ - work.began;
    if (work.stalls) last_stall_ = now_;
    work = {};
  }
  return report;
}

Timestamp StubCluster::now() {
  ++stamps_;
  return last_stamp();
}

Timestamp StubCluster::last_stamp() const {
  using std::chrono::microseconds;
  return start_ + std::chrono::floor<microseconds>(now_) + microseconds{stamps_};
}

Rank StubCluster::rank_of(std::uint32_t worker) const {
  return index_[worker] / fabric_.devices_per_host();
}

bool StubCluster::silent(Rank rank) const {
  const auto lost = fabric_.lost_host();
  return lost && lost->first == rank && now_ >= lost->second;
}

double StubCluster::idle_fraction() const {
  return 1 - busy_ / (now_ * static_cast<double>(fabric_.hosts() * fabric_.devices_per_host()));
}

}  // namespace pairqual
