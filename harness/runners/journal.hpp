// The run as it grows: counted in memory first, and then put on disk. A write that fails never
// throws, so that it cannot take a result with it. It becomes the problem that ends the run.
#pragma once

#include "harness/runners/evidence_budget.hpp"
#include "harness/setup/device_problem.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {

class Journal {
 public:
  // A resumed run comes with its attempts. `capacity` is how many fit in memory. Writes run.json.
  Journal(RunWriter writer, StoredRun run, std::uint64_t capacity,
          std::function<Timestamp()> clock = now_utc);

  // Why the run cannot go on, or be complete. Empty if there is no such reason.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  // An attempt with its id, its time and the marks of this run.
  Attempt begin_attempt();
  void add(Attempt attempt);
  // Once the run is large, add() then folds its plain passes, also those that it has already.
  void fold_when_large() { will_fold_ = true; }
  // Folded ones too.
  [[nodiscard]] std::uint64_t attempts() const { return run_.record.journal->attempts; }

  // As EvidenceBudget::admit.
  bool admit_evidence(const Attempt& attempt, LikelyCause likely_cause) {
    return evidence_.admit(attempt, likely_cause);
  }
  // Gives the file's path within the run, or nothing if it was not stored.
  std::string save(const Evidence& evidence);
  // For an attempt that is given up after its evidence was saved, and before its fault was certain.
  [[nodiscard]] const std::string& finish_copy() const { return writer_.finish_copy(); }
  void withdraw_evidence(const Attempt& attempt) const { writer_.withdraw_evidence(attempt.id); }

  // `relative` is within the run directory.
  void save_file(const std::string& relative, std::string_view content);

  // Records problem of one device that belongs to no pair.
  void add_device_check(const std::string& device, const DeviceProblem& problem);
  // Records why a device is no longer used; as an attempt too, unless the outcome is `skip`.
  void set_aside(const std::string& device, const DeviceProblem& problem);

  RunRecord& record() { return run_.record; }
  void save_record();
  // Stores all of the reports or none.
  void save_reports(const Summary& summary);
  [[nodiscard]] const StoredRun& run() const { return run_; }

 private:
  // Gives whether `write` worked. It first checks that the journal is still in its place, unless it
  // has within `check_interval`.
  bool store(const std::function<void()>& write, Seconds check_interval = {});
  [[nodiscard]] std::uint64_t room_to_reserve() const;
  void count_evidence_bytes(const Attempt& attempt);

  RunWriter writer_;
  StoredRun run_;
  std::uint64_t capacity_;
  std::function<Timestamp()> clock_;
  std::string problem_;
  std::chrono::steady_clock::time_point checked_;
  bool appending_ = true;  // a line after a torn one would be lost with it
  bool will_fold_ = false;
  std::uint64_t attempts_begun_ = 0;
  EvidenceBudget evidence_;
};

// How many attempts rank 0 has memory for, with their diagnosis and reports.
struct AttemptCapacity {
  std::uint64_t attempts = 0;
  bool set_by_ulimit = false;  // then no memory that others give back can raise it
};
AttemptCapacity attempt_capacity();

}  // namespace pairqual
