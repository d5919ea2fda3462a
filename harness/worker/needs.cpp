#include "harness/worker/needs.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pairqual {
namespace {

bool reads_behind_a_write(const Case& workload, const Step& step) {
  return step.action == Action::get && std::ranges::any_of(step.during, [&](StepIndex earlier) {
           return workload.steps[earlier].action == Action::put &&
                  workload.steps[earlier].to == step.from;
         });
}

std::optional<std::string> unmet_need_of(const Case& workload, const Step& step,
                                         const Limits& limits) {
  if (is_atomic(step.action) && !limits.atomics) return "needs atomics, which a device lacks";
  if (step.action == Action::send && !limits.messages) return "needs SEND, which a device lacks";
  if (step.action == Action::put_immediate && !limits.immediates)
    return "needs writes with immediate data, which a device lacks";
  if (step.posting.send_inline && !limits.inline_data)
    return "needs inline data, which a device lacks or a card's memory does not allow";
  if (step.posting.must_be_refused && !limits.reports_refusals)
    return "needs a WRITE's completion to report a refusal, which a device does not do";
  if (step.posting.fence && step.action != Action::send && !limits.fences_writes)
    return "needs a fence before a WRITE, which a device does not promise";
  if (reads_behind_a_write(workload, step) && !limits.reads_follow_writes)
    return "needs a READ to stay behind a WRITE, which a device does not promise";
  const bool reads = step.action == Action::get || step.posting.streams ||
                     (step.flush && limits.needs_flushing_read);
  if (reads && limits.read_depth == 0) return "needs RDMA READ, which a device lacks";
  const std::uint32_t allowed = step.action == Action::get ? limits.read_segments : limits.segments;
  if (!sends_requests(step) || step.posting.segments <= allowed) return std::nullopt;
  return fmt::format("needs {} segments in a request; the devices allow {}", step.posting.segments,
                     allowed);
}

}  // namespace

std::optional<std::string> unmet_need(const Case& workload, const Limits& limits, bool beside) {
  for (const Domain& domain : workload.domains) {
    if (domain.beside == beside && domain.depth > limits.queue_depth) {
      return fmt::format("needs queues {} deep; the devices allow {}", domain.depth,
                         limits.queue_depth);
    }
  }
  for (const Step& step : workload.steps) {
    if (workload.domains[step.domain].beside != beside) continue;
    if (auto need = unmet_need_of(workload, step, limits)) return need;
  }
  return std::nullopt;
}

}  // namespace pairqual
