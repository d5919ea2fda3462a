#include "harness/runners/launches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/runners/command_values.hpp"

namespace pairqual {
namespace {

void copy_result(const Attempt& from, Attempt& to) {
  to.outcome = from.outcome;
  to.reason = from.reason;
  to.remedy = from.remedy;
  to.fault = from.fault;
  to.failed_end = from.failed_end;
  to.gbps = from.gbps;
  to.latency = from.latency;
  to.extras.lend([&](AttemptExtras& extra) { extra.limits = from.extras->limits; });
}

int seriousness(const ProgramLaunch& launch) {
  constexpr std::array rising{Outcome::pass, Outcome::skip, Outcome::error, Outcome::fail};
  return static_cast<int>(std::ranges::find(rising, launch.result.outcome) - rising.begin());
}

// "native passed before framework, failed after", if a step failed whose program had passed.
std::string change_between_steps(std::span<const ProgramLaunch> launches,
                                 std::span<const ProgramStep> steps, std::size_t failed) {
  if (launches[failed].result.outcome != Outcome::fail) return {};
  for (std::size_t earlier = failed; earlier-- > 0;) {
    if (steps[earlier].name != steps[failed].name && steps[earlier].words != steps[failed].words)
      continue;
    if (launches[earlier].result.outcome != Outcome::pass || earlier + 1 == failed) break;
    const auto between = steps.subspan(earlier + 1, failed - earlier - 1);
    return fmt::format("{} passed before {}, failed after", steps[earlier].name,
                       list_in_words(texts_of(between, &ProgramStep::name), between.size()));
  }
  return {};
}

// The reason of a failure in one step, with the changes that it and the later steps show. Whichever
// failure a report cites then tells of them.
std::string with_changes(std::span<const ProgramLaunch> launches,
                         std::span<const ProgramStep> steps, std::size_t index,
                         std::string reason) {
  for (std::size_t at = index; at < launches.size() && !steps.empty(); ++at) {
    const std::string change = change_between_steps(launches, steps, at);
    if (change.empty()) continue;
    reason =
        at == index ? fmt::format("{}: {}", change, reason) : fmt::format("{}; {}", reason, change);
  }
  return reason;
}

}  // namespace

std::string step_label(std::span<const ProgramStep> steps, std::size_t index) {
  const std::string& name = steps[index].name;
  const auto turn = std::ranges::count(steps.first(index + 1), name, &ProgramStep::name);
  return turn == 1 ? name : fmt::format("{}#{}", name, turn);
}

void judge_launches(std::span<const ProgramLaunch> launches, std::span<const ProgramStep> steps,
                    Attempt& whole) {
  const auto worst = static_cast<std::size_t>(std::ranges::max_element(launches, {}, seriousness) -
                                              launches.begin());
  copy_result(launches[worst].result, whole);
  if (steps.empty()) return;
  whole.gbps.reset();  // each step has its own figures
  whole.latency.reset();
  if (whole.outcome == Outcome::pass) return;
  const bool is_named = !change_between_steps(launches, steps, worst).empty();
  whole.reason =
      with_changes(launches, steps, worst,
                   (is_named ? "" : "step " + launches[worst].step + ": ") + whole.reason.str());
}

std::vector<Attempt> parts_of(const Attempt& whole, std::span<const ProgramLaunch> launches,
                              const ExecOptions& exec) {
  const std::span steps{exec.steps};
  std::vector<Attempt> parts;
  const auto add = [&](const std::string& name, Seconds seconds, const Attempt& result) {
    Attempt& part = parts.emplace_back(whole);
    part.id = whole.id.str() + fmt::format(".{}", parts.size());
    part.case_name = whole.case_name + "/" + name;
    part.seconds = seconds;
    copy_result(result, part);
    if (part.outcome != Outcome::fail) part.evidence = {};
  };
  for (std::size_t index = 0; index < launches.size(); ++index) {
    const ProgramLaunch& launch = launches[index];
    const auto told = [&](Attempt result) {
      if (result.outcome == Outcome::fail)
        result.reason = with_changes(launches, steps, index, result.reason);
      return result;
    };
    for (const SubCase& test : launch.tests) {
      Attempt result{.outcome = test.outcome, .reason = test.reason};
      if (test.outcome == Outcome::fail) result.fault = FaultKind::command;
      add((steps.empty() ? "" : launch.step + "/") + test.name, test.seconds, told(result));
    }
    if (!steps.empty()) add(launch.step, launch.seconds, told(launch.result));
    if (launch.result.outcome != Outcome::pass) continue;
    Attempt like = steps.empty() ? whole : parts.back();
    like.id = whole.id;
    std::ranges::move(
        attempts_of_rows(launch.reports.initiator->findings.rows, exec, like, parts.size()),
        std::back_inserter(parts));
  }
  return parts;
}

void add_endings(const ProgramLaunch& launch, Timestamp time, Evidence& evidence) {
  for (const End end : both_ends) {
    const std::optional<CommandReport>& report = launch.reports[end];
    if (!report || report->findings.first_fault.empty()) continue;
    const char* const program = end == End::initiator ? "the program" : "the server";
    evidence.consequences.push_back(
        {.kind = FaultKind::command,
         .phase = Phase::destroy,
         .time = time,
         .end = end,
         .summary = report->ending.empty()
                        ? fmt::format("{} was still running, so pairqual ended it", program)
                        : fmt::format("{} ended with {}", program, report->ending),
         .call = "command"});
  }
}

bool add_printed_versions(const ProgramLaunch& launch, PerEnd<std::size_t> hosts,
                          std::vector<Inventory>& inventories) {
  bool changed = false;
  for (const End end : both_ends) {
    if (!launch.reports[end]) continue;
    for (const auto& [name, version] : launch.reports[end]->findings.versions) {
      const auto [known, added] =
          inventories.back().hosts[hosts[end]].versions.try_emplace(name, version);
      changed = changed || added || known->second != version;
      if (known->second == version) continue;
      inventories.push_back(Inventory{now_utc(), inventories.back().hosts});
      inventories.back().hosts[hosts[end]].versions[name] = version;
    }
  }
  return changed;
}

void describe_programs(const ProgramLaunch& launch, Evidence& evidence) {
  for (const End end : both_ends) {
    const std::optional<CommandReport>& report = launch.reports[end];
    EndEvidence& here = evidence.ends[end];
    here.unavailable["queues"] = "they belong to the program";
    here.unavailable["counters"] = "exec does not read them";
    evidence.cleanup[end].finished =
        !report || (report->stage == CommandReport::Stage::finished && report->survivors == 0);
    if (report && !report->output.empty())
      here.program = {report->findings.telling_lines, launch.log(end)};
  }
}

}  // namespace pairqual
