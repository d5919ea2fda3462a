#include <algorithm>

#include "harness/runners/results.hpp"

namespace pairqual {
namespace {

using Reports = PerEnd<std::optional<EndReport>>;

constexpr std::size_t max_steps_shown = 200;

StepState state_at(const std::optional<EndReport>& report, StepIndex index, const Step& step) {
  if (report && !report->halted)
    return step.action == Action::verify ? StepState::verified : StepState::completed;
  return report && index < report->steps.size() ? report->steps[index] : StepState::waiting;
}

StepState state_of(const Reports& reports, StepIndex index, const Step& step) {
  if (!runs_at_both_ends(step.action)) return state_at(reports[step.end], index, step);
  const auto [less, more] = std::minmax(
      {state_at(reports.initiator, index, step), state_at(reports.target, index, step)});
  if (more == StepState::failed || less == more) return more;
  return StepState::started;
}

std::vector<StepEvidence> all_steps(const Reports& reports, const Case& workload) {
  std::vector<StepEvidence> steps;
  for (StepIndex index = 0; index < workload.steps.size(); ++index) {
    const Step& step = workload.steps[index];
    steps.push_back(
        {.index = index,
         .action = std::string{name_of(step.action)},
         .end = std::string{runs_at_both_ends(step.action) ? "both" : name_of(step.end)},
         .domain = step.domain,
         .bytes = step.bytes,
         .state = state_of(reports, index, step)});
  }
  for (const End end : both_ends) {
    if (!reports[end]) continue;
    for (const Landing& landing : reports[end]->landings)
      steps.at(landing.step).landed_bytes = landing.right_bytes;
  }
  return steps;
}

// The transfer that the fault concerns or, if it names none, those that were under way.
std::vector<StepIndex> transfers_concerned(const Fault& fault, const Case& workload,
                                           std::span<const StepEvidence> steps) {
  if (fault.step) {
    const StepIndex index = workload.steps.at(*fault.step).subject.value_or(*fault.step);
    return sends_requests(workload.steps[index]) ? std::vector{index} : std::vector<StepIndex>{};
  }
  std::vector<StepIndex> under_way;
  for (const StepEvidence& step : steps) {
    if (step.state == StepState::posted && sends_requests(workload.steps[step.index]))
      under_way.push_back(step.index);
  }
  return under_way;
}

void add_landing(const Case& workload, std::span<const StepEvidence> steps, Evidence& evidence) {
  const std::vector<StepIndex> concerned =
      transfers_concerned(evidence.first_fault, workload, steps);
  if (concerned.empty()) {
    const bool any_posted = std::ranges::any_of(steps, [&](const StepEvidence& step) {
      return sends_requests(workload.steps[step.index]) && step.state != StepState::waiting;
    });
    if (!any_posted) evidence.data_landed = DataLanded::none;
    return;
  }
  std::uint64_t landed = 0;
  std::uint64_t expected = 0;
  for (const StepIndex index : concerned) {
    if (!steps[index].landed_bytes) return;
    landed += *steps[index].landed_bytes;
    expected += steps[index].bytes;
  }
  evidence.landed_bytes = landed;
  evidence.expected_bytes = expected;
  evidence.data_landed = landed == expected ? DataLanded::all : DataLanded::partial;
  if (landed == 0) evidence.data_landed = DataLanded::none;
}

// Of too many steps, those that had begun and not finished are kept first.
void add_steps(std::vector<StepEvidence> steps, Evidence& evidence) {
  std::ranges::stable_sort(steps, {}, [](const StepEvidence& step) {
    const bool at_rest = step.state == StepState::waiting || step.state == StepState::completed ||
                         step.state == StepState::verified;
    return std::pair{step.state != StepState::failed, at_rest};
  });
  evidence.steps_omitted = steps.size() - std::min(steps.size(), max_steps_shown);
  steps.resize(steps.size() - evidence.steps_omitted);
  std::ranges::sort(steps, {}, &StepEvidence::index);
  evidence.steps = std::move(steps);
}

void add_end(End end, const std::optional<EndReport>& report, Evidence& evidence) {
  EndEvidence& here = evidence.ends[end];
  if (!report || !report->halted) {
    here.unavailable["queues"] =
        report ? "this end had finished and released them" : "this end sent no report";
    evidence.cleanup[end].finished = report.has_value();
    return;
  }
  here = *report->evidence;
  evidence.cleanup[end] = report->cleanup;
  if (end != evidence.first_fault.end && report->stop_cause && report->stop_cause->fault) {
    evidence.consequences.push_back(*report->stop_cause->fault);
  }
  evidence.consequences.insert(evidence.consequences.end(), report->consequences.begin(),
                               report->consequences.end());
}

}  // namespace

Evidence assemble_evidence(const Fault& first, const Reports& reports, const Case& workload,
                           const Attempt& attempt) {
  Evidence evidence{.attempt = attempt.id,
                    .case_name = attempt.case_name,
                    .synthetic = attempt.synthetic,
                    .started = attempt.time.value_or(first.time),
                    .first_fault = first,
                    .queue_field_sources = queue_field_sources()};
  for (const End end : both_ends) add_end(end, reports[end], evidence);
  evidence.ends.initiator.device = attempt.initiator;
  evidence.ends.target.device = attempt.target;
  std::ranges::stable_sort(evidence.consequences, {}, &Fault::time);
  std::vector<StepEvidence> steps = all_steps(reports, workload);
  add_landing(workload, steps, evidence);
  if (first.kind == FaultKind::slow) evidence.data_landed = DataLanded::all;
  add_steps(std::move(steps), evidence);
  return evidence;
}

}  // namespace pairqual
