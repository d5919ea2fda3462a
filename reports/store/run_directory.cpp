#include "reports/store/run_directory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "reports/store/removed_rounds.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw EnvironmentError(fmt::format("cannot create {}: {}", path.string(), error.message()));
  }
}

// The format is looked at first, since a newer one may have changed every other field.
template <class Document>
struct Versioned {
  Document document;

  void fields(auto& field) {
    field.required("format", document.format);
    if (document.format > current_format) {
      throw InputError(fmt::format("format {} needs a newer pairqual; this one reads up to {}",
                                   document.format, current_format));
    }
    document.fields(field);
  }
};

// Opening a pipe would wait for a writer, and a device may never end.
bool is_pipe_or_device(const fs::path& path) {
  std::error_code error;
  return fs::is_other(fs::status(path, error));
}

template <class Document>
Document read_document(const fs::path& path) {
  if (is_pipe_or_device(path)) throw InputError(path.string() + " is not a regular file");
  const std::string text = read_input_file(path);
  try {
    return from_json<Versioned<Document>>(text).document;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

// Growing by doubling would need the memory of a large journal's attempts twice over.
void reserve_by_first_lines(const fs::path& path, std::uint64_t bytes_of_a_line,
                            std::vector<Attempt>& attempts) {
  constexpr std::uint64_t limit = 1U << 24U;
  std::error_code error;
  const std::uint64_t expected = fs::file_size(path, error) / bytes_of_a_line;
  if (!error) attempts.reserve(std::min(limit, expected + expected / 2));
}

Attempt parse_attempt(std::string_view line) {
  auto attempt = from_json_line<Attempt>(line);
  if (attempt.outcome == Outcome::pass && (attempt.fault || !attempt.evidence.empty()))
    throw InputError("it passed, and also has a fault");
  return attempt;
}

// As much of a line as it takes to count a failure.
struct BareAttempt {
  Attempt attempt;

  void fields(auto& field) {
    field("id", attempt.id);
    case_fields(field, attempt.case_name, attempt.variant);
    field.required("initiator", attempt.initiator);
    field.required("target", attempt.target);
    field.required("outcome", attempt.outcome);
  }
};

// A failure stays one, whatever else in its line is not understood.
void salvage_failure(std::string_view line, StoredRun& run) {
  try {
    Attempt attempt = from_json_line<BareAttempt>(line).attempt;
    attempt.reason = "its line in the journal is not fully understood";
    attempt.synthetic = run.record.synthetic;
    if (attempt.outcome == Outcome::fail) run.attempts.push_back(std::move(attempt));
  } catch (const InputError&) {
    return;  // the line is counted as unreadable either way
  }
}

struct AnyObject {
  void fields(auto& /*field*/) {}
};

// Whether a last line with no line feed is what a kill leaves, and shows no failure.
bool is_harmless_scrap(std::string_view line) {
  try {
    from_json_line<AnyObject>(line);
    return false;
  } catch (const InputError&) {
    return line.find("\"fail") == std::string_view::npos;
  }
}

// `passes` becomes `whole` once folding has begun, or has proved to be of no use.
void keep_attempt(Attempt attempt, Passes& passes, StoredRun& run) {
  // translate_old_run() needs those of earlier releases whole. With figures, which a case has on
  // every pair, the analysis would unfold them all.
  if (attempt.workload.empty() ? attempt.case_name != device_check_case
                               : attempt.gbps || attempt.latency) {
    unfold_passes(run);
    passes = Passes::whole;
  }
  if (!run.folded.add(attempt, run.attempts.size())) run.attempts.push_back(std::move(attempt));
  if (run.attempts.size() > attempts_of_a_large_run &&
      std::exchange(passes, Passes::whole) == Passes::folded)
    fold_passes(run);
}

void read_journal(const fs::path& path, Passes passes, StoredRun& run) {
  constexpr std::size_t max_notes = 5;
  constexpr std::size_t sample_lines = 16'384;
  std::vector<char> buffer(64_KiB);
  std::ifstream journal;
  journal.rdbuf()->pubsetbuf(buffer.data(), std::ssize(buffer));
  errno = EINVAL;
  if (!is_pipe_or_device(path)) journal.open(path);
  std::uint64_t bytes_read = 0;
  std::uint64_t& unreadable = run.lost.lines;
  std::string line;
  for (std::size_t number = 1; std::getline(journal, line); ++number) {
    bytes_read += line.size() + 1;
    if (trim(line).empty()) continue;
    try {
      keep_attempt(parse_attempt(line), passes, run);
      if (number == sample_lines) reserve_by_first_lines(path, bytes_read / number, run.attempts);
    } catch (const InputError& error) {
      salvage_failure(line, run);
      if (journal.eof() && is_harmless_scrap(line)) {
        run.lost.attempts = run.record.state == RunState::complete;
        run.notes.push_back(fmt::format("{}: dropped its torn last line", path.string()));
      } else if (++unreadable <= max_notes) {
        run.notes.push_back(fmt::format("{}:{}: {}", path.string(), number, error.what()));
      }
      run.damaged = true;
    }
  }
  if (unreadable > max_notes) {
    run.notes.push_back(fmt::format("{}: {} unreadable lines in all", path.string(), unreadable));
  }
  if (!journal.eof()) {
    run.notes.push_back(fmt::format("cannot read {}: {}", path.string(), error_text(errno)));
    (run.damaged || run.attempts.size() + run.folded.size() > 0 ? run.lost.attempts
                                                                : run.lost.journal) = true;
    run.damaged = true;
  }
}

// What follows the last line feed, and where that starts. Reads no more of the file than it must.
std::pair<std::string, off_t> unended_line(const fs::path& path) {
  std::ifstream journal{path, std::ios::ate};
  const off_t size = journal.tellg();
  for (off_t length = 4096;; length *= 2) {
    const off_t start = std::max<off_t>(0, size - length);
    std::string tail(std::max<off_t>(0, size - start), '\0');
    if (!journal.seekg(start).read(tail.data(), std::ssize(tail))) {
      const int cause = errno;
      throw InputError(fmt::format("cannot read {}: {}", path.string(), error_text(cause)));
    }
    const std::size_t whole = tail.rfind('\n') + 1;
    if (whole > 0 || start == 0) return {tail.substr(whole), start + static_cast<off_t>(whole)};
  }
}

void check_plan(const Plan& plan, const fs::path& file) {
  if (plan.pairs.device_count() != plan.devices.size()) {
    throw InputError(
        fmt::format("{}: plan.pairs needs one row for each of plan.devices", file.string()));
  }
  const std::set<std::string_view> devices{plan.devices.begin(), plan.devices.end()};
  for (const LoadRound& round : plan.load) {
    for (const NamedPair& pair : round.pairs) {
      if (devices.contains(pair.initiator) && devices.contains(pair.target)) continue;
      throw InputError(fmt::format("{}: plan.load has {} -> {}, which plan.devices lacks",
                                   file.string(), pair.initiator, pair.target));
    }
  }
}

}  // namespace

RunWriter::RunWriter(fs::path path, int extra_open_flags)
    : path_{std::move(path)}, journal_path_{path_ / journal_file} {
  journal_ = FileDescriptor{open(
      journal_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | extra_open_flags, 0666)};
  // A file system with no locks only loses the guard against two writers.
  const bool taken = journal_
                         ? flock(journal_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK
                         : errno == EEXIST;
  if (taken) throw InputError(fmt::format("another run is writing to {}", path_.string()));
  if (!journal_) {
    throw EnvironmentError(
        fmt::format("cannot write {}: {}", journal_path_.string(), error_text(errno)));
  }
}

void RunWriter::require_unused(const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error) || (fs::is_directory(path, error) && fs::is_empty(path, error))) {
    return;
  }
  throw InputError(fmt::format("{} is not an empty directory; name a new one{}", path.string(),
                               is_run_directory(path) ? ", or finish that run with --resume" : ""));
}

RunWriter RunWriter::create(const fs::path& path) {
  require_unused(path);
  make_folder(path);
  return RunWriter{path, O_EXCL};
}

RunWriter RunWriter::reopen(const fs::path& path) {
  RunWriter writer{path, 0};
  const fs::path journal = path / journal_file;
  const auto [line, start] = unended_line(journal);
  writer.journal_bytes_ = start;
  if (!line.empty() && !is_harmless_scrap(line)) {
    write_all(writer.journal_.get(), "\n", journal);
  } else if (!line.empty() && ftruncate(writer.journal_.get(), start) != 0) {
    throw EnvironmentError(fmt::format("cannot mend {}: {}", journal.string(), error_text(errno)));
  }
  StoredRun run{.path = path.string(), .record = read_document<RunRecord>(path / record_file)};
  if (!evidence_files(path).empty()) read_journal(journal, Passes::whole, run);
  for (const Attempt& failure : unjournalled_failures(run)) writer.append(failure);
  return writer;
}

void RunWriter::write_record(const RunRecord& record) const {
  // The journal reaches the disk before a record that may call it complete.
  if (fdatasync(journal_.get()) != 0 && errno != EINVAL) {
    throw EnvironmentError(
        fmt::format("cannot write {}: {}", (path_ / journal_file).string(), error_text(errno)));
  }
  write_file_atomically(path_ / record_file, to_json(record) + "\n");
  repeat_in_copy([&](const RunWriter& copy) { copy.write_record(record); });
}

void RunWriter::append(const Attempt& attempt) const {
  const std::string line = to_json_line(attempt) + "\n";
  write_all(journal_.get(), line, journal_path_);
  journal_bytes_ += line.size();
  repeat_in_copy([&](const RunWriter& copy) { copy.append(attempt); });
}

bool RunWriter::holds_journal() const {
  struct stat open {};
  struct stat named {};
  return fstat(journal_.get(), &open) == 0 && stat(journal_path_.c_str(), &named) == 0 &&
         named.st_dev == open.st_dev && named.st_ino == open.st_ino &&
         std::cmp_greater_equal(open.st_size, journal_bytes_);
}

void RunWriter::withdraw_evidence(const AttemptId& attempt) const {
  const std::string stem = path_ / evidence_folder / attempt.str();
  std::error_code ignored;  // if the file keeps its name, the run cannot pass
  fs::rename(stem + ".json", stem + std::string{withdrawn_suffix}, ignored);
  repeat_in_copy([&](const RunWriter& copy) { copy.withdraw_evidence(attempt); });
}

void RunWriter::remove_reports() const {
  std::error_code ignored;  // the next write then says what is wrong
  for (const char* name : {summary_file, junit_file, page_file}) fs::remove(path_ / name, ignored);
}

std::string RunWriter::write_evidence(const Evidence& evidence) const {
  make_folder(path_ / evidence_folder);
  std::string relative = fmt::format("{}/{}.json", evidence_folder, evidence.attempt);
  write_file_atomically(path_ / relative, to_json(evidence) + "\n");
  repeat_in_copy([&](const RunWriter& copy) { copy.write_evidence(evidence); });
  return relative;
}

void RunWriter::write_file(const fs::path& relative, std::string_view content) const {
  std::error_code ignored;  // the write then says what is wrong
  fs::create_directories((path_ / relative).parent_path(), ignored);
  write_file_atomically(path_ / relative, content);
  repeat_in_copy([&](const RunWriter& copy) { copy.write_file(relative, content); });
}

bool is_run_directory(const fs::path& path) {
  std::error_code error;
  return fs::exists(path / record_file, error);
}

StoredRun read_run(const fs::path& path, Passes passes) {
  StoredRun run{.path = path.string(), .record = read_document<RunRecord>(path / record_file)};
  check_plan(run.record.plan, path / record_file);
  read_journal(path / journal_file, run.record.reason_codes ? passes : Passes::whole, run);
  std::ranges::move(unjournalled_failures(run), std::back_inserter(run.attempts));
  if (!run.folded.empty() && !has_distinct_ids(run)) unfold_passes(run);
  translate_old_run(run);
  find_losses(run);
  return run;
}

std::optional<RunRecord> skim_record(std::string_view text) {
  try {
    RunRecord record = from_json_line<Versioned<RunRecord>>(text).document;
    check_plan(record.plan, record_file);
    return record;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

RemovedRounds read_removed_rounds(const fs::path& file) {
  return read_document<RemovedRounds>(file);
}

Evidence read_evidence(const StoredRun& run, const Attempt& attempt) {
  const fs::path relative = fs::path{attempt.evidence.str()}.lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
    throw InputError(
        fmt::format("attempt {} has no evidence inside {}", attempt.id.str(), run.path));
  }
  return read_document<Evidence>(run.path / relative);
}

}  // namespace pairqual
