// The commands that findings offer, ready to paste into a shell.
#pragma once

#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual {

// The words, each quoted for a POSIX shell if it has to be.
std::string command_line(std::vector<std::string> words);

// The job that the attempt came from: "github 812 (task-submit 41)", or the name that an import
// gave it. Empty if that is not known.
std::string job_name(const RunRecord& record, const Attempt& attempt);

// Runs doctor on the kind of device that the run tested.
std::string doctor_command(const RunRecord& record);

// A path that a command cannot take for a flag: "./-x" for "-x".
std::string path_argument(const std::string& path);

}  // namespace pairqual

// These start pairqual as the run was started: with its launcher, host names and variables.
namespace pairqual::diagnosis {

// A flag to give in place of the run's own. With no value, it is left out.
struct FlagValue {
  std::string flag;
  std::string value;
};

// Runs the case of `like` on a pair, as the run of `like` did. Empty if no command would: for an
// imported case that is no native one, a replaced card, or a program with one card at both ends.
std::string run_command(const AttemptTable& table, const Row& like, Pair pair,
                        const FlagValue& changed = {});
// What a run should vary.
struct Sweep {
  std::vector<std::string> varied;  // "mtu=1024,4096"
  std::string op;                   // if not empty, one such transfer takes the place of the case
};
// The same on the pair of `like`. Empty unless that is a native case.
std::string sweep_command(const AttemptTable& table, const Row& like, const Sweep& sweep);
// Runs load cases with the run's own devices and pairs, since others would give other rounds.
std::string load_command(const RunRecord& record, const std::vector<std::string>& cases);
// Repeats the table's last run without some devices, and with the others kept in `groups` if there
// are several. Empty if that is no native run.
std::string command_without(const AttemptTable& table, const std::vector<std::string>& devices,
                            const std::vector<std::vector<std::string>>& groups);
// Finishes a run that ended early.
std::string resume_command(const StoredRun& run);

// Empty for an imported result, which has no evidence.
std::string explain_command(const AttemptTable& table, const Row& failure);

}  // namespace pairqual::diagnosis
