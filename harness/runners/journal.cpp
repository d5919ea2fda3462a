#include "harness/runners/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/free_memory.hpp"
#include "base/text.hpp"
#include "harness/system/console.hpp"
#include "reports/render/render.hpp"

namespace pairqual {

namespace {

constexpr std::uint64_t max_attempts_reserved = 16'000'000;
// The check costs more than a line does. Every other write makes it, and so does the run's end.
constexpr Seconds append_check_interval{0.01};

}  // namespace

Journal::Journal(RunWriter writer, StoredRun run, std::uint64_t capacity,
                 std::function<Timestamp()> clock)
    : writer_{std::move(writer)},
      run_{std::move(run)},
      capacity_{capacity},
      clock_{std::move(clock)} {
  for (const Attempt& attempt : run_.attempts) {
    if (!attempt.evidence.empty() && evidence_.admit(attempt, {})) count_evidence_bytes(attempt);
  }
  // A resume runs again what the journal lacks. A failure that it has lost stays in the counts.
  run_.record.journal = count_journal(run_.attempts);
  run_.record.journal->failed += run_.lost.failures;
  run_.damaged = run_.lost.lasting();
  if (!run_.damaged) {
    run_.lost = {};
    run_.notes.clear();
  }
  // Growing would need twice the memory for a moment. What is reserved and not used costs none.
  const Plan& plan = run_.record.plan;
  const std::uint64_t planned = plan.pairs.size() * plan.cases.size() * plan.repeat;
  run_.attempts.reserve(std::min(planned + planned / 16, room_to_reserve()));
  save_record();
  if (problem_.empty()) writer_.remove_reports();
}

// With some to spare for the attempts that are under way when the capacity is reached.
std::uint64_t Journal::room_to_reserve() const {
  return std::min(capacity_ + capacity_ / 16, max_attempts_reserved);
}

bool Journal::store(const std::function<void()>& write, Seconds check_interval) {
  try {
    const auto now = std::chrono::steady_clock::now();
    const bool checks = now - checked_ >= check_interval;
    if (checks) checked_ = now;
    if (checks && !writer_.holds_journal()) {
      throw EnvironmentError((writer_.path() / journal_file).string() +
                             " was removed or changed during the run");
    }
    write();
    return true;
  } catch (const std::exception&) {
    if (problem_.empty()) problem_ = current_error_text();
    return false;
  }
}

Attempt Journal::begin_attempt() {
  // The inventory's number keeps a resumed run clear of ids that a killed one had begun to use.
  const auto inventory = static_cast<std::uint32_t>(run_.record.inventories.size() - 1);
  return {.id = fmt::format("{}-{}-{:06}", run_.record.id, inventory, ++attempts_begun_),
          .time = clock_(),
          .inventory = inventory,
          .synthetic = run_.record.synthetic};
}

void Journal::add(Attempt attempt) {
  // As it is stored, so that `report` gives the same sums as this run does.
  attempt.seconds = std::chrono::round<std::chrono::microseconds>(attempt.seconds);
  run_.record.journal->add(attempt);
  appending_ = appending_ && store([&] { writer_.append(attempt); }, append_check_interval);
  if (!attempt.evidence.empty()) count_evidence_bytes(attempt);
  std::vector<Attempt>& whole = run_.attempts;
  // A run with --duration has no planned size. It grows once more, and then never again.
  if (whole.size() == whole.capacity() && whole.size() > capacity_ / 8)
    whole.reserve(room_to_reserve());
  if (!run_.folded.add(attempt, whole.size())) whole.push_back(std::move(attempt));
  if (whole.size() > attempts_of_a_large_run && std::exchange(will_fold_, false)) fold_passes(run_);
  // Folded passes count too: the analysis unfolds those of every pair that has any other attempt.
  if (attempts() > capacity_ && problem_.empty())
    problem_ = fmt::format("there is no memory for more than {}", count_of(capacity_, "attempt"));
}

std::string Journal::save(const Evidence& evidence) {
  std::string file;
  store([&] { file = writer_.write_evidence(evidence); });
  return file;
}

void Journal::save_record() {
  store([&] { writer_.write_record(run_.record); });
  give_back_free_memory();  // its JSON tree took several KiB for each device
}

void Journal::save_reports(const Summary& summary) {
  if (!store([&] { write_run_reports(run_, summary); }) && writer_.holds_journal())
    writer_.remove_reports();
}

void Journal::count_evidence_bytes(const Attempt& attempt) {
  std::error_code error;  // a file that has gone takes no room
  const auto bytes = std::filesystem::file_size(writer_.path() / attempt.evidence.str(), error);
  if (!error) evidence_.add_bytes(bytes);
}

void Journal::save_file(const std::string& relative, std::string_view content) {
  store([&] { writer_.write_file(relative, content); });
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
  attempt.extras.edit().remedy_command = problem.command;
  attempt.fault = problem.fault;
  attempt.reason_code = problem.code;
  attempt.failed_end = End::initiator;
  add(std::move(attempt));
}

}  // namespace pairqual
