#include "reports/render/page_sign_off.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/render/device_table.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/text/scope_text.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_findings_with_queues = 200;
constexpr std::size_t max_short_table = 32;
constexpr std::size_t max_page_device_figures = 8192;

// A run keeps evidence for only so many faults, so the same fault may have it at another attempt.
RunAttempt with_evidence(const RunAttempt& cited) {
  const Attempt& first = *cited.attempt;
  if (!first.evidence.empty()) return cited;
  const auto other = std::ranges::find_if(cited.run->attempts, [&](const Attempt& one) {
    return !one.evidence.empty() && one.initiator == first.initiator &&
           one.target == first.target && one.fault == first.fault;
  });
  return other == cited.run->attempts.end() ? cited : RunAttempt{cited.run, &*other};
}

FindingQueues queues_of(const Finding& finding, const RunAttempt& fault) {
  const Attempt& attempt = *fault.attempt;
  FaultStory story = tell_fault(*fault.run, attempt);
  FindingQueues shown{.finding = finding.summary,
                      .attempt = fmt::format("{} on {}, attempt {}", attempt.case_name.str(),
                                             pair_name(attempt), attempt.id.str()),
                      .devices = story.devices,
                      .observed = story.observed};
  if (story.queues.empty()) {
    shown.missing =
        story.missing_evidence.empty() ? "Its evidence holds no queues." : story.missing_evidence;
  } else {
    shown.queues = std::move(story.queues.front());
  }
  return shown;
}

void add_queues(const Summary& summary, std::span<const StoredRun> runs, PageSignOff& page) {
  std::vector<const Finding*> findings;
  for (const Finding& finding : summary.findings) {
    if (finding.excuse.empty() && !finding.first_attempt.empty()) findings.push_back(&finding);
  }
  if (findings.empty()) return;
  page.queues_left_out = findings.size() - std::min(findings.size(), max_findings_with_queues);
  findings.resize(findings.size() - page.queues_left_out);
  const std::vector<AttemptId> ids =
      transformed(findings, [](const Finding* one) { return AttemptId{one->first_attempt}; });
  std::vector<RunAttempt> cited(findings.size());
  for (const StoredRun& run : runs) {
    for (const Attempt& attempt : run.attempts) {
      for (std::size_t at = 0; attempt.outcome == Outcome::fail && at < ids.size(); ++at) {
        if (cited[at].run == nullptr && attempt.id == ids[at]) cited[at] = {&run, &attempt};
      }
    }
  }
  for (std::size_t at = 0; at < findings.size(); ++at) {
    if (cited[at].run != nullptr)
      page.queues.push_back(queues_of(*findings[at], with_evidence(cited[at])));
  }
}

}  // namespace

PageSignOff page_sign_off(const Summary& summary, std::span<const StoredRun> runs) {
  PageSignOff page{.coverage = coverage_sentence(summary, runs),
                   .covers_the_plan = covers_the_plan(summary),
                   .has_plan = summary.coverage.planned_pairs > 0,
                   .limits = applied_limits(runs),
                   .devices = summary.device_health};
  std::size_t figures = 0;
  for (DeviceHealth& row : page.devices) {
    figures += row.bandwidth.size();
    if (figures > max_page_device_figures) row.bandwidth.clear();
  }
  for (const DeviceHealth* row : telling_devices(summary, max_short_table))
    page.telling.push_back(static_cast<std::uint64_t>(row - summary.device_health.data()));
  add_queues(summary, runs, page);
  return page;
}

}  // namespace pairqual
