// Writing and reading a run directory. docs/run-directory.md describes its files.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/files.hpp"
#include "matrix/records/evidence.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

inline constexpr const char* record_file = "run.json";
inline constexpr const char* journal_file = "attempts.jsonl";
inline constexpr const char* evidence_folder = "faults";
inline constexpr const char* summary_file = "summary.json";
inline constexpr const char* junit_file = "junit.xml";
inline constexpr const char* page_file = "report.html";
// Ends the name of evidence whose fault did not count, because the other end may have been gone.
inline constexpr std::string_view withdrawn_suffix = ".withdrawn.json";

// The one writer of a directory, which it keeps locked. A failed write throws EnvironmentError.
class RunWriter {
 public:
  // Throws InputError if `path` is anything but an empty or missing directory.
  static void require_unused(const std::filesystem::path& path);
  static RunWriter create(const std::filesystem::path& path);
  // Goes on with a stored run, first cutting off a torn last line that tells of no failure, and
  // adding the failures that only their evidence holds.
  static RunWriter reopen(const std::filesystem::path& path);

  void write_record(const RunRecord& record) const;
  // One write for each line, so that a kill can tear only the last.
  void append(const Attempt& attempt) const;
  // Returns the file's path within the run. Writing the same attempt's again replaces it.
  std::string write_evidence(const Evidence& evidence) const;
  void withdraw_evidence(const AttemptId& attempt) const;
  // Those of an earlier end of this run, which would contradict its record.
  void remove_reports() const;
  // Any other file of the run, such as a program's log.
  void write_file(const std::filesystem::path& relative, std::string_view content) const;

  // From now on, all that this writes also goes to that folder, so that it is there after a kill.
  void keep_copy_in(const std::filesystem::path& folder);
  // Copies the other files. Gives why the copy is not whole, or an empty text.
  const std::string& finish_copy() const;

  // Whether the directory still holds the journal, with all that was written to it. If not, it may
  // be another run's by now.
  [[nodiscard]] bool holds_journal() const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  RunWriter(std::filesystem::path path, int extra_open_flags);
  void repeat_in_copy(const std::function<void(const RunWriter&)>& write) const;
  void drop_copy(const std::exception& error) const;

  std::filesystem::path path_;
  std::filesystem::path journal_path_;
  FileDescriptor journal_;
  mutable std::uint64_t journal_bytes_ = 0;
  mutable std::unique_ptr<RunWriter> copy_;
  mutable std::string copy_problem_;
};

bool is_run_directory(const std::filesystem::path& path);

// What reading does with the plain passes of a large run. See StoredRun::folded.
enum class Passes : std::uint8_t { whole, folded };

// Throws InputError if run.json is unreadable. What else is lost is named in the notes.
StoredRun read_run(const std::filesystem::path& path, Passes passes = Passes::whole);

// The text of a run.json, by the journal's fast parser. Nothing if that fails: read_run() then
// decides, and says why.
std::optional<RunRecord> skim_record(std::string_view text);

// Throws InputError if the attempt's evidence is unreadable or lies outside the run.
Evidence read_evidence(const StoredRun& run, const Attempt& attempt);

// Each attempt counts once, however often its line was copied.
JournalCounts count_journal(std::span<const Attempt> attempts);

// The verdict in one of a run's stored reports, even if the file is cut short. A verdict that is
// not known is `incomplete`.
std::optional<Verdict> stated_verdict(const std::filesystem::path& report);

// The names in the directory's faults/ that each tell of a failure.
std::vector<std::string> evidence_files(const std::filesystem::path& directory);

// The failures that were certain when the run was killed, and had not reached its journal.
std::vector<Attempt> unjournalled_failures(const StoredRun& run);

// Holds the journal against run.json's counts, the evidence and the stored reports, and marks the
// run as damaged if any of them tells of more.
void find_losses(StoredRun& run);

// Brings what earlier releases stored up to date, so that no other code knows their ways.
// Only in memory: the files stay as they are.
void translate_old_run(StoredRun& run);

}  // namespace pairqual
