#include "harness/runners/journal.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pairqual {

namespace {

constexpr std::size_t max_attempts_reserved = 16'000'000;

}  // namespace

Journal::Journal(RunWriter writer, StoredRun run)
    : writer_{std::move(writer)}, run_{std::move(run)} {
  for (const Attempt& attempt : run_.attempts) {
    if (!attempt.evidence.empty() && evidence_.admit(attempt, {})) count_evidence_bytes(attempt);
  }
  // Growing would need twice the memory for a moment. What is reserved and not used costs none.
  const Plan& plan = run_.record.plan;
  const std::size_t planned = plan.pairs.size() * plan.cases.size() * plan.repeat;
  run_.attempts.reserve(std::min(planned + planned / 16, max_attempts_reserved));
  save_record();
}

Attempt Journal::begin_attempt() {
  // The inventory's number keeps a resumed run clear of ids that a killed one had begun to use.
  const auto inventory = static_cast<std::uint32_t>(run_.record.inventories.size() - 1);
  return {.id = fmt::format("{}-{}-{:06}", run_.record.id, inventory, ++attempts_begun_),
          .time = now_utc(),
          .inventory = inventory,
          .synthetic = run_.record.synthetic};
}

void Journal::add(Attempt attempt) {
  writer_.append(attempt);
  if (!attempt.evidence.empty()) count_evidence_bytes(attempt);
  run_.attempts.push_back(std::move(attempt));
}

void Journal::count_evidence_bytes(const Attempt& attempt) {
  std::error_code error;  // a file that has gone takes no room
  const auto bytes = std::filesystem::file_size(writer_.path() / attempt.evidence.str(), error);
  if (!error) evidence_.add_bytes(bytes);
}

void Journal::save_file(const std::string& relative, std::string_view content) const {
  const std::filesystem::path path = writer_.path() / relative;
  std::error_code ignored;  // the write then says what is wrong
  std::filesystem::create_directories(path.parent_path(), ignored);
  write_file_atomically(path, content);
}

void Journal::set_aside(const std::string& device, const DeviceProblem& problem) {
  run_.record.untested_devices.push_back({device, problem.reason, problem.command});
  if (problem.outcome != Outcome::skip) add_device_check(device, problem);
}

void Journal::add_device_check(const std::string& device, const DeviceProblem& problem) {
  Attempt attempt = begin_attempt();
  attempt.case_name = device_check_case;
  attempt.op = "none";
  attempt.initiator = attempt.target = device;
  attempt.outcome = problem.outcome;
  attempt.reason = problem.reason;
  attempt.remedy = problem.remedy;
  attempt.remedy_command = problem.command;
  attempt.fault = problem.fault;
  attempt.reason_code = problem.code;
  attempt.failed_end = End::initiator;
  add(std::move(attempt));
}

}  // namespace pairqual
