// The run as it grows: in memory for the findings, and on disk before anything else is done.
#pragma once

#include "reports/run_directory.hpp"

namespace pairqual {

struct DeviceTrouble {
  Outcome outcome = Outcome::skip;
  std::string reason;
  std::string remedy;
  std::optional<FaultKind> fault;
};

class Journal {
 public:
  // A resumed run comes with its attempts. Writes run.json.
  Journal(RunWriter writer, StoredRun run);

  // An attempt with its id, its time and the marks of this run.
  Attempt begin_attempt();
  void add(Attempt attempt);

  // Whether the bounds on evidence leave room for another file of this pair. If so, it is counted.
  bool admit_evidence(const Attempt& attempt);
  std::string save(const Evidence& evidence) const { return writer_.write_evidence(evidence); }

  // `relative` is within the run directory.
  void save_file(const std::string& relative, std::string_view content) const;

  // Records trouble of one device that belongs to no pair.
  void add_device_check(const std::string& device, const DeviceTrouble& trouble);
  // Records why a device takes no further part; as an attempt too, unless the outcome is `skip`.
  void set_aside(const std::string& device, const DeviceTrouble& trouble);

  RunRecord& record() { return run_.record; }
  void save_record() const { writer_.write_record(run_.record); }
  [[nodiscard]] const StoredRun& run() const { return run_; }

 private:
  RunWriter writer_;
  StoredRun run_;
  std::uint64_t attempts_begun_ = 0;
  std::map<std::pair<std::string, std::string>, std::size_t> evidence_of_pair_;
  std::size_t evidence_files_ = 0;
};

}  // namespace pairqual
