// Writing and reading a run directory. docs/run-directory.md describes its files.
#pragma once

#include <filesystem>
#include <string>

#include "base/files.hpp"
#include "matrix/records/evidence.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

// The one writer of a directory, which it keeps locked. A failed write throws EnvironmentError.
class RunWriter {
 public:
  // Throws InputError if `path` is anything but an empty or missing directory.
  static void require_unused(const std::filesystem::path& path);
  static RunWriter create(const std::filesystem::path& path);
  // Goes on with a stored run, first cutting off a torn last line of its journal.
  static RunWriter reopen(const std::filesystem::path& path);

  void write_record(const RunRecord& record) const;
  // One write for each line, so that a kill can tear only the last.
  void append(const Attempt& attempt) const;
  // Returns the file's path within the run. Writing the same attempt's again replaces it.
  std::string write_evidence(const Evidence& evidence) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  RunWriter(std::filesystem::path path, int extra_open_flags);

  std::filesystem::path path_;
  FileDescriptor journal_;
};

bool is_run_directory(const std::filesystem::path& path);

// Throws InputError if run.json is unreadable. Journal lines that are so are named in the notes.
StoredRun read_run(const std::filesystem::path& path);

// Throws InputError if the attempt's evidence is unreadable or lies outside the run.
Evidence read_evidence(const StoredRun& run, const Attempt& attempt);

// Brings what earlier releases stored up to date, so that no other code knows their ways.
// Only in memory: the files stay as they are.
void translate_old_run(StoredRun& run);

}  // namespace pairqual
