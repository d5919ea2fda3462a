#include <fmt/format.h>

#include <algorithm>

#include "harness/runners/results.hpp"
#include "harness/runners/speed_limits.hpp"
#include "matrix/findings/wrong_neighbour.hpp"

namespace pairqual {
namespace {

const StopCause* stop_cause_at(const EndReports& reports, End end) {
  const std::optional<EndReport>& report = reports.latest[end];
  return report && report->stop_cause ? &*report->stop_cause : nullptr;
}

// Lower is more likely to be the cause of the other end's stop, whichever was reported first: a
// hang takes seconds to notice, by when the peer's requests have long failed.
int precedence(const StopCause& stop_cause) {
  if (!stop_cause.fault) return 2;
  const FaultKind kind = stop_cause.fault->kind;
  if (stop_cause.local &&
      (kind == FaultKind::hang || kind == FaultKind::crash || kind == FaultKind::connect))
    return 0;
  if (kind != FaultKind::connect) return 1;
  return stop_cause.fault->end == End::initiator ? 3 : 4;  // both ends fail to connect at once
}

// Whether it is what an end sees when its peer has gone. Wrong data is not.
bool follows_from(const StopCause& effect, const StopCause& cause) {
  if (!cause.killed || !effect.fault || effect.local) return false;
  return effect.fault->kind != FaultKind::data_mismatch &&
         effect.fault->kind != FaultKind::isolation;
}

void add_measurements(const EndReport& report, Attempt& attempt) {
  const Measurements& measured = report.measured;
  attempt.bytes_verified += measured.bytes_verified;
  attempt.request_bytes = std::max(attempt.request_bytes, measured.request_bytes);
  if (measured.gbps) attempt.gbps = attempt.gbps.value_or(0) + *measured.gbps;
  if (measured.latency) attempt.latency = measured.latency;
  const bool counted_already = report.end == End::target && attempt.initiator == attempt.target;
  if (measured.retransmissions && !counted_already) {
    attempt.retransmissions = attempt.retransmissions.value_or(0) + *measured.retransmissions;
  }
  if (!measured.links_down.empty()) attempt.extras.edit().link_flaps.push_back(report.end);
  for (const LinkDown& down : measured.links_down) attempt.extras.edit().links_down.push_back(down);
  if (measured.address_kind) attempt.address_kind = name_of(*measured.address_kind);
  if (measured.pkey) attempt.pkey = measured.pkey->text();
  if (attempt.extras->gpus) (*attempt.extras.edit().gpus)[report.end].route = measured.memory_route;
  if (report.end == End::initiator && !measured.queues.empty())
    attempt.extras.edit().queues = measured.queues;
  for (const auto& [kind, count] : measured.leaked)
    attempt.extras.edit().leaked.edit()[kind] += count;
}

void record_environment_error(const Error& error, bool optional_case, Attempt& attempt) {
  attempt.reason = error.message;
  attempt.remedy = error.remedy;
  attempt.extras.edit().remedy_command = error.command;
  attempt.outcome = Outcome::error;
  if (error.blame != Error::Blame::unsupported) return;
  attempt.outcome = optional_case ? Outcome::not_applicable : Outcome::skip;
  attempt.failed_end.reset();
}

std::string reason_of(const Evidence& evidence, const Attempt& attempt) {
  const Fault& fault = evidence.first_fault;
  if (attempt.failed_end) {
    return fmt::format("at the {}: {}", name_of(*attempt.failed_end), fault.summary);
  }
  if (fault.kind != FaultKind::stall && fault.kind != FaultKind::completion_error)
    return fault.summary;
  switch (evidence.data_landed) {
    case DataLanded::none: return fault.summary + "; no data landed";
    case DataLanded::all: return fault.summary + "; all its data landed";
    case DataLanded::partial:
      return fmt::format("{}; {} of {} landed", fault.summary, format_size(*evidence.landed_bytes),
                         format_size(*evidence.expected_bytes));
    default: return fault.summary;
  }
}

}  // namespace

void EndReports::add(EndReport&& report) {
  if (report.stop_cause && !first_stopped) first_stopped = report.end;
  latest[report.end] = std::move(report);
}

std::optional<Stage> EndReports::common_stage() const {
  if (!latest[End::initiator] || !latest[End::target]) return std::nullopt;
  return std::min(latest[End::initiator]->stage, latest[End::target]->stage);
}

const StopCause* EndReports::root_cause() const {
  if (!first_stopped) return nullptr;
  const StopCause* const first = stop_cause_at(*this, *first_stopped);
  const StopCause* const second = stop_cause_at(*this, other(*first_stopped));
  if (second == nullptr || follows_from(*second, *first)) return first;
  return follows_from(*first, *second) || precedence(*second) < precedence(*first) ? second : first;
}

bool EndReports::lost_its_worker(End end) const {
  if (!latest[end] || !latest[end]->stop_cause) return false;
  const StopCause& cause = *latest[end]->stop_cause;
  return cause.killed || (cause.fault && (cause.fault->kind == FaultKind::hang ||
                                          cause.fault->kind == FaultKind::crash));
}

bool EndReports::has_fault() const {
  return first_stopped && root_cause()->fault;
}

std::optional<Evidence> judge_attempt(const EndReports& reports, const Case& workload,
                                      bool cases_named, const SpeedLimits& limits,
                                      Attempt& attempt) {
  for (const End end : both_ends) {
    if (reports.latest[end]) add_measurements(*reports.latest[end], attempt);
  }
  const StopCause* const root = reports.root_cause();
  if (root != nullptr) {
    attempt.gbps.reset();
    attempt.latency.reset();
    const End end = root == stop_cause_at(reports, End::initiator) ? End::initiator : End::target;
    const StopCause* const others = stop_cause_at(reports, other(end));
    const bool at_both_ends = root->error && others != nullptr && others->error;
    if (root->local && !at_both_ends) attempt.failed_end = end;
    if (root->error) {
      // A device that cannot do even the quick cases has not been tested at all.
      record_environment_error(*root->error, !cases_named && workload.level != Level::quick,
                               attempt);
      return std::nullopt;
    }
  }
  if (root == nullptr && std::ranges::any_of(both_ends, [&](End end) {
        return !reports.latest[end] || reports.latest[end]->halted;
      })) {
    attempt.outcome = Outcome::skip;
    attempt.reason = "an end stopped before its last step, and gave no cause";
    return std::nullopt;
  }
  // A stream gets no figure by which a window with no data could be judged.
  if (root == nullptr && attempt.load_round &&
      (!attempt.gbps || (is_streamed(workload) && *attempt.gbps == 0))) {
    attempt.outcome = Outcome::skip;
    attempt.reason = "it was not ready in time, and measured nothing while the others sent";
    return std::nullopt;
  }
  // The processors that fill and check it may be its limit, so its speed says nothing of a device.
  if (is_streamed(workload)) attempt.gbps.reset();
  const std::optional<Fault> fault = root != nullptr ? root->fault : below_limits(limits, attempt);
  attempt.outcome = fault ? Outcome::fail : Outcome::pass;
  skip_if_not_judged(limits, attempt);
  if (!fault) return std::nullopt;
  attempt.fault = fault->kind;
  if (root != nullptr) attempt.reason_code = root->code;
  Evidence evidence = assemble_evidence(*fault, reports.latest, workload, attempt);
  attempt.reason = reason_of(evidence, attempt) + wrong_neighbours(evidence);
  return evidence;
}

}  // namespace pairqual
