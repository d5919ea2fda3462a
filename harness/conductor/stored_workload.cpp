#include "harness/conductor/stored_workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/access/grant.hpp"
#include "harness/conductor/command_files.hpp"

namespace pairqual {
namespace {

void enter_stored_folder(StoredRun& stored, bool only_rank) {
  const std::string& folder = stored.record.folder;
  std::error_code error;
  if (folder.empty() || std::filesystem::equivalent(folder, ".", error)) return;
  // Only rank 0 reads the files that flags name, but every rank runs the user's command.
  const bool exec = stored.record.made_by("exec");
  if (exec && !only_rank) {
    throw InputError(fmt::format("{} was started in another folder; launch --resume after: cd {}",
                                 stored.path, shell_word(folder)));
  }
  const std::string path = std::filesystem::absolute(stored.path);
  std::filesystem::current_path(folder, error);
  if (!error) {
    stored.path = path;
    setenv("PWD", folder.c_str(), 1);
  } else if (exec) {
    throw InputError(fmt::format("cannot resume {} in {}, where it was started: {}", stored.path,
                                 folder, error.message()));
  }
}

void set_stored_filter(const StoredRun& stored, bool only_rank) {
  const RunRecord& record = stored.record;
  if (!record.made_by("exec") || record.workloads.empty()) return;
  const Workload::Texts& wanted = record.workloads.front().filter;
  // A release that stored no folder stored no filter either.
  if (wanted.empty() && record.folder.empty()) return;
  const Workload::Texts present = command_workload({}, {}, {}, process_environment()).filter;
  if (present == wanted) return;
  if (!only_rank) {
    const auto setting = [](const auto& entry) {
      return entry.first + "=" + shell_word(entry.second);
    };
    throw InputError(fmt::format(
        "{} ran with another test filter; launch the job with {}", stored.path,
        wanted.empty() ? "no " + present.begin()->first : join(texts_of(wanted, setting), " ")));
  }
  for (const auto& entry : present) unsetenv(entry.first.c_str());
  for (const auto& [name, value] : wanted) {
    if (contains(test_filter_variables, name)) setenv(name.c_str(), value.c_str(), 1);
  }
}

bool is_unchanged(const StoredRun& stored, const Case& planned, const Workload& today) {
  const Interned digest = stored.record.digest_of(today.case_name);
  if (digest == today.digest) return true;
  return digest == today.earlier_digest &&
         std::ranges::all_of(stored.attempts, [&, op = operation_of(planned),
                                               bytes = payload_bytes(planned)](const Attempt& one) {
           return one.case_name != today.case_name || one.op.empty() ||
                  (one.op == op && one.bytes == bytes);
         });
}

}  // namespace

void restore_surroundings(StoredRun& stored, bool resume, bool only_rank) {
  if (resume) enter_stored_folder(stored, only_rank);
  set_stored_filter(stored, only_rank);
}

void keep_stored_workloads(const StoredRun& stored, RunOptions& options) {
  if (options.plan.command) {
    require_command_files(stored, options);
    // The command still holds the id of the job that typed it, which only that job could tell.
    if (!stored.record.workloads.empty() &&
        stored.record.workloads.front().filter == options.record.workloads.front().filter) {
      options.record.workloads = stored.record.workloads;
    }
    return;
  }
  if (options.record.resume.empty()) return;
  for (const Workload& today : options.record.workloads) {
    const auto index = options.plan.index_of_case(today.case_name);
    if (!index || is_unchanged(stored, options.plan.cases[*index], today)) continue;
    throw InputError(fmt::format(
        "the case {} has changed since {} was started; restore its case file, or start a new run",
        today.case_name, stored.path));
  }
}

}  // namespace pairqual
