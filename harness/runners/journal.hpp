// The run as it grows: in memory for the findings, and on disk before anything else is done.
#pragma once

#include "harness/runners/evidence_budget.hpp"
#include "harness/setup/device_problem.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {

class Journal {
 public:
  // A resumed run comes with its attempts. Writes run.json.
  Journal(RunWriter writer, StoredRun run);

  // An attempt with its id, its time and the marks of this run.
  Attempt begin_attempt();
  void add(Attempt attempt);

  // As EvidenceBudget::admit.
  bool admit_evidence(const Attempt& attempt, LikelyCause likely_cause) {
    return evidence_.admit(attempt, likely_cause);
  }
  std::string save(const Evidence& evidence) const { return writer_.write_evidence(evidence); }

  // `relative` is within the run directory.
  void save_file(const std::string& relative, std::string_view content) const;

  // Records problem of one device that belongs to no pair.
  void add_device_check(const std::string& device, const DeviceProblem& problem);
  // Records why a device is no longer used; as an attempt too, unless the outcome is `skip`.
  void set_aside(const std::string& device, const DeviceProblem& problem);

  RunRecord& record() { return run_.record; }
  void save_record() const { writer_.write_record(run_.record); }
  [[nodiscard]] const StoredRun& run() const { return run_; }

 private:
  void count_evidence_bytes(const Attempt& attempt);

  RunWriter writer_;
  StoredRun run_;
  std::uint64_t attempts_begun_ = 0;
  EvidenceBudget evidence_;
};

}  // namespace pairqual
