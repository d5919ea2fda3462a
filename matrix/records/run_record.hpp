// A run as it is stored: run.json, and the attempts of its journal.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/attempt.hpp"
#include "matrix/records/folded_passes.hpp"
#include "matrix/records/inventory.hpp"
#include "matrix/records/pair_set.hpp"
#include "matrix/records/workload.hpp"

namespace pairqual {

inline constexpr std::uint32_t current_format = 1;

// A run that was killed stays `running`. Only a `complete` one can pass.
enum class RunState : std::uint8_t { running, complete, incomplete };
constexpr auto names_of(RunState) {
  return names("running", "complete", "incomplete");
}
constexpr bool may_grow(RunState) {
  return true;
}

// A selected device that takes no part. Its pairs stay in the plan, untested.
struct UntestedDevice {
  std::string device;
  std::string reason;
  std::string command;  // or flags to add, which deal with the reason

  void fields(auto& field) {
    BY_NAME(field, device, reason);
    field.unless_empty("command", command);
  }
};

// A rank that stopped answering in mid-run.
struct LostRank {
  std::uint32_t rank = 0;
  std::string host;
  Timestamp time;  // when it was noticed

  void fields(auto& field) { BY_NAME(field, rank, host, time); }
};

struct NamedPair {
  std::string initiator;
  std::string target;

  void fields(auto& field) {
    field.required("initiator", initiator);
    field.required("target", target);
  }
};

// Pairs that send all at once. A pair is in at most one round of a case.
struct LoadRound {
  std::string case_name;
  std::vector<NamedPair> pairs;

  void fields(auto& field) {
    field.required("case", case_name);
    field.required("pairs", pairs);
  }
};

// Every case on every pair, and every load round, `repeat` times. An imported run has an empty
// plan.
struct Plan {
  std::vector<std::string> devices;
  PairSet pairs;
  std::vector<std::string> cases;  // cheapest first
  std::uint32_t repeat = 1;
  std::vector<LoadRound> load;  // their cases are not among `cases`

  [[nodiscard]] bool has_cases() const { return !cases.empty() || !load.empty(); }

  void fields(auto& field) {
    BY_NAME(field, devices, pairs, cases, repeat);
    field.unless_empty("load", load);
  }
};

// When a pair that passes counts as degraded.
struct DegradationLimits {
  double of_median = 0.7;  // fraction of the median of similar pairs
  double of_link = 0.7;    // fraction of what its ports and PCIe links allow

  void fields(auto& field) { BY_NAME(field, of_median, of_link); }
};

// The attempts that had ended when run.json was written. A journal with fewer has lost some.
struct JournalCounts {
  std::uint64_t attempts = 0;
  std::uint64_t failed = 0;

  void add(const Attempt& attempt) {
    ++attempts;
    if (attempt.outcome == Outcome::fail) ++failed;
  }

  void fields(auto& field) { BY_NAME(field, attempts, failed); }
};

// How a run's ranks were started, as far as they can tell.
struct LauncherRecord {
  std::vector<std::string> words;          // without the hosts; empty if there was no launcher
  std::string first_host;                  // that of rank 0
  std::vector<std::string> renamed_hosts;  // those with a --host-name

  void fields(auto& field) { BY_NAME(field, words, first_host, renamed_hosts); }
};

struct RunRecord {
  std::uint32_t format = current_format;
  std::string id;
  std::vector<std::string> command;  // as typed, from the program's name on
  RunState state = RunState::running;
  std::string state_reason;  // why it is incomplete
  std::optional<Timestamp> started;
  std::optional<Timestamp> ended;
  std::string tested;  // "verbs, host memory"
  bool synthetic = false;
  bool strict = false;  // a degraded pair fails the run
  DegradationLimits degradation;
  std::uint64_t seed = 0;
  bool reason_codes = false;  // every attempt that needs one was stored with its `reason_code`
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> jobs;  // of an import: names, by the `round` of their attempts
  std::map<std::string, std::string> settings;  // effective flag values, by name without dashes
  // The flags that a command must repeat to meet the same conditions, as separate words.
  std::vector<std::string> reproduce_flags;
  LauncherRecord launcher;
  std::string folder;               // the working folder of its start; empty where unknown
  std::vector<std::string> files;   // the paths in the command of `exec` that existed at its start
  std::vector<Workload> workloads;  // one for each planned case
  Plan plan;
  std::vector<UntestedDevice> untested_devices;
  std::vector<LostRank> lost_ranks;  // since the last start or resume
  std::vector<std::string> warnings;
  std::vector<Inventory> inventories;  // one for each start or resume
  std::optional<JournalCounts> journal;

  [[nodiscard]] Interned digest_of(Interned planned_case) const {
    for (const Workload& workload : workloads) {
      if (workload.case_name == planned_case) return workload.digest;
    }
    return {};
  }
  [[nodiscard]] bool made_by(std::string_view name) const {
    return command.size() > 1 && command[1] == name;
  }
  [[nodiscard]] bool is_imported() const { return made_by("import"); }
  // Whether its devices are plain labels, as those of `exec` and `import` are.
  [[nodiscard]] bool names_labels() const { return is_imported() || made_by("exec"); }

  void fields(auto& field) {
    field.required("format", format);
    field.required("id", id);
    field("command", command);
    field.required("state", state);
    field.unless_empty("state_reason", state_reason);
    BY_NAME(field, started, ended, tested, synthetic, strict, degradation, seed, reason_codes,
            labels, settings, reproduce_flags, launcher);
    field.unless_empty("jobs", jobs);
    field.unless_empty("folder", folder);
    field.unless_empty("files", files);
    field.unless_empty("workloads", workloads);
    field.required("plan", plan);
    field("untested_devices", untested_devices);
    field.unless_empty("lost_ranks", lost_ranks);
    BY_NAME(field, warnings, inventories, journal);
  }
};

// What a run's files no longer tell. A torn last line of a run that was killed is none of these.
struct Losses {
  bool journal = false;        // it is missing, or has been emptied
  bool attempts = false;       // the other files tell of more than the journal holds
  std::uint64_t lines = 0;     // of the journal, which are not understood
  std::uint64_t failures = 0;  // that the other files tell of, and the journal lacks

  // Running the missing attempts again does not make up for these.
  [[nodiscard]] bool lasting() const { return lines + failures > 0; }
  [[nodiscard]] bool any() const { return journal || attempts || lasting(); }
};

struct AlikeRuns;

struct StoredRun {
  std::string path;  // of its directory, as the user would type it
  RunRecord record;
  std::vector<Attempt> attempts;   // but for those in `folded`
  std::vector<std::string> notes;  // what reading it had to skip, such as an unfinished last line
  bool damaged = false;            // attempts may be lost, so it cannot pass
  Losses lost;
  bool dated_ahead = false;  // a history has found that it starts in the future
  // Empty unless fold_passes() was called. Only summarize(), next_tests() and the formats of a
  // report can read such a run, and only by itself.
  FoldedPasses folded;
  // How many runs it counts as, and what is kept of the others: matrix/outcomes/alike_runs.hpp.
  std::uint32_t weight = 1;
  std::shared_ptr<const AlikeRuns> alike;
};

}  // namespace pairqual
