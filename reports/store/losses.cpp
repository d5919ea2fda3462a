// What a run's other files show that its journal has lost. They can keep a run from passing, and
// never add a result to it.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/summarize.hpp"
#include "matrix/outcomes/seen_attempts.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

// The quoted word that follows the first "verdict", in JSON and in JUnit's <property> alike.
std::optional<std::string_view> word_after_verdict(std::string_view text) {
  constexpr std::string_view key = "\"verdict\"";
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) return std::nullopt;
  text.remove_prefix(found + key.size());
  const std::size_t open = text.find('"');
  if (open == std::string_view::npos) return std::nullopt;
  const std::string_view between = trim(text.substr(0, open));
  if (between != ":" && between != "value=") return std::nullopt;
  const std::size_t close = text.find('"', open + 1);
  if (close == std::string_view::npos) return std::nullopt;
  return text.substr(open + 1, close - open - 1);
}

class LossFinder {
 public:
  explicit LossFinder(StoredRun& run) : run_{run}, held_{count_journal(run.attempts)} {
    held_.attempts += run.folded.size();
  }

  void find() {
    check_counts();
    check_evidence();
    for (const char* report : {summary_file, junit_file}) check_report(report);
  }

 private:
  void note(const char* file, std::string_view what) {
    run_.notes.push_back(fmt::format("{}: {}", (fs::path{run_.path} / file).string(), what));
    run_.damaged = true;
  }

  // The files tell of the same failures, so their counts do not add up.
  void lose_failures(std::uint64_t count) {
    run_.lost.failures = std::max(run_.lost.failures, count);
  }

  void check_counts() {
    const RunRecord& record = run_.record;
    const bool had_attempts = record.journal ? record.journal->attempts > 0
                                             : record.state == RunState::complete &&
                                                   record.plan.pairs.size() > 0 &&
                                                   record.untested_devices.empty();
    if (had_attempts && held_.attempts == 0 && !run_.damaged) {
      run_.lost.journal = true;
      note(journal_file, "it has been emptied");
    }
    if (!record.journal) return;
    const JournalCounts& counted = *record.journal;
    if (counted.failed > held_.failed) {
      lose_failures(counted.failed - held_.failed);
      note(record_file, fmt::format("it counts {}, but the journal has {}",
                                    count_of(counted.failed, "failure"), held_.failed));
    } else if (counted.attempts > held_.attempts) {
      run_.lost.attempts = true;
      note(record_file, fmt::format("it counts {}, but the journal has {}",
                                    count_of(counted.attempts, "attempt"), held_.attempts));
    }
    // A history leaves out synthetic runs, and would take real failures along.
    if (record.synthetic && !(std::ranges::all_of(run_.attempts, &Attempt::synthetic) &&
                              std::ranges::all_of(run_.folded.shapes(), &Attempt::synthetic))) {
      run_.lost.attempts = true;
      note(record_file, "it is that of a synthetic run, but the journal is not");
    }
  }

  void check_evidence() {
    std::vector<std::string> files = evidence_files(run_.path);
    if (files.empty()) return;
    std::set<std::string> strays{files.begin(), files.end()};
    for (const Attempt& attempt : run_.attempts) {
      // What began as a fault may have proved to be the environment's.
      if (attempt.outcome != Outcome::fail && attempt.outcome != Outcome::error) continue;
      strays.erase(attempt.evidence.empty() ? attempt.id.str() + ".json"
                                            : fs::path{attempt.evidence.str()}.filename().string());
    }
    if (strays.empty()) return;
    lose_failures(strays.size());
    files.assign(strays.begin(), strays.end());
    note(evidence_folder, fmt::format("it holds the evidence of {} that the journal lacks: {}",
                                      count_of(files.size(), "failure"), short_list(files, 2)));
  }

  void check_report(const char* report) {
    const std::optional<Verdict> stated = stated_verdict(fs::path{run_.path} / report);
    if (!stated || stated == Verdict::pass || held_.failed > 0) return;
    if (stated == Verdict::incomplete && run_.record.state != RunState::complete) return;
    if (!own_verdict_) own_verdict_ = summarize({&run_, 1}).verdict;
    if (own_verdict_ == stated || own_verdict_ == Verdict::fail) return;
    if (stated == Verdict::fail) lose_failures(1);
    run_.lost.attempts = true;
    note(report,
         fmt::format("its verdict is {}, but the journal does not show why", name_of(*stated)));
  }

  StoredRun& run_;
  JournalCounts held_;
  std::optional<Verdict> own_verdict_;
};

}  // namespace

JournalCounts count_journal(std::span<const Attempt> attempts) {
  JournalCounts counts;
  SeenAttempts seen{attempts.size()};
  for (const Attempt& attempt : attempts) {
    if (seen.is_new(attempt)) counts.add(attempt);
  }
  return counts;
}

std::optional<Verdict> stated_verdict(const fs::path& report) {
  if (std::error_code error; !fs::is_regular_file(report, error)) return std::nullopt;
  // It is near the start, unless a tool has sorted the keys. The whole may be hundreds of MB.
  for (const std::uint64_t bytes : {4_KiB, 4_MiB}) {
    std::ifstream file{report};
    std::string start(bytes, '\0');
    start.resize(file.read(start.data(), std::ssize(start)).gcount());
    if (const auto word = word_after_verdict(start))
      return find_enum<Verdict>(*word).value_or(Verdict::incomplete);
    if (start.size() < bytes) break;
  }
  return std::nullopt;
}

std::vector<std::string> evidence_files(const fs::path& directory) {
  std::vector<std::string> files = list_folder(directory / evidence_folder);
  std::erase_if(files, [](const std::string& name) {
    return name.starts_with('.') || !name.ends_with(".json") || name.ends_with(withdrawn_suffix);
  });
  return files;
}

std::vector<Attempt> unjournalled_failures(const StoredRun& run) {
  std::vector<Attempt> failures;
  const std::vector<std::string> files = evidence_files(run.path);
  std::set<std::string> strays{files.begin(), files.end()};
  for_each_attempt(run, [&](const Attempt& attempt) {
    if (!strays.empty()) strays.erase(attempt.id.str() + ".json");
  });
  for (const std::string& file : strays) {
    const std::string path = fmt::format("{}/{}", evidence_folder, file);
    try {
      const std::optional<Attempt> line = read_evidence(run, {.evidence = path}).journal_line;
      const std::vector<std::string>& devices = run.record.plan.devices;
      if (line && line->outcome == Outcome::fail && line->evidence == path &&
          line->inventory < run.record.inventories.size() &&
          contains(devices, line->initiator.str()) && contains(devices, line->target.str()))
        failures.push_back(*line);
    } catch (const InputError&) {
      continue;  // find_losses() tells of the file
    }
  }
  return failures;
}

void find_losses(StoredRun& run) {
  // A record that has lost this mark would make a history take the run for a real one.
  run.record.synthetic |= std::ranges::any_of(run.attempts, &Attempt::synthetic) ||
                          std::ranges::any_of(run.folded.shapes(), &Attempt::synthetic);
  LossFinder{run}.find();
}

}  // namespace pairqual
