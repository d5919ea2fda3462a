#include "matrix/records/job_marks.hpp"

#include <algorithm>
#include <bit>

#include "base/enum_names.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

void add_values(const std::map<std::string, std::string>& environment,
                std::span<const std::string_view> variables, std::vector<std::string>& into) {
  for (const std::string_view variable : variables) {
    const auto found = environment.find(std::string{variable});
    if (found != environment.end() && !found->second.empty()) into.push_back(found->second);
  }
  // One may be a part of another.
  std::ranges::stable_sort(into, std::greater{}, &std::string::size);
}

bool is_in_file_names(char c) {
  return is_alphanumeric(c) || c == '.' || c == '_' || c == '-';
}

// Replaces each `mark` for which `accept(text before it, text after it)` holds.
void replace_marks(std::string& word, std::string_view mark, std::string_view with,
                   const auto& accept) {
  for (std::size_t at = word.find(mark); at != std::string::npos; at = word.find(mark, at + 1)) {
    const std::string_view text = word;
    if (!accept(text.substr(0, at), text.substr(at + mark.size()))) continue;
    word.replace(at, mark.size(), with);
    at += with.size() - 1;
  }
}

void replace_folder(std::string& word, std::string_view folder) {
  while (folder.ends_with('/')) folder.remove_suffix(1);
  // All jobs share the first two, and a lone name may be any word.
  if (folder == "/tmp" || folder == "/var/tmp" || folder.find('/') == std::string::npos) return;
  replace_marks(word, folder, "{tmp}", [](std::string_view before, std::string_view after) {
    return (before.empty() || !is_in_file_names(before.back())) &&
           (after.empty() || !is_in_file_names(after.front()));
  });
}

// Job 2 must not change "-n 2", nor job 4096 "--size 4096".
void replace_id(std::string& word, const std::string& id, const std::string& word_before) {
  const auto number = to_number(id);
  const bool may_be_a_count =
      number && (*number < 100 || *number % 100 == 0 || std::has_single_bit(*number));
  const std::string context = lower_case(word_before + " " + word);
  const bool said_to_be_one =
      context.find("job") != std::string::npos || context.find("slurm") != std::string::npos;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  replace_marks(word, id, "{job}", [&](std::string_view before, std::string_view after) {
    if ((!before.empty() && is_digit(before.back())) || (!after.empty() && is_digit(after.front())))
      return false;
    return !may_be_a_count || said_to_be_one || before.ends_with('/');
  });
}

// The names that mktemp and Python's tempfile make up. A program or script with such a name stays:
// nothing else tells it from another.
void replace_made_up_names(std::string& word, bool is_program) {
  for (std::size_t at = word.find("/tmp"); at != std::string::npos;
       at = word.find("/tmp", at + 1)) {
    const std::string_view rest = std::string_view{word}.substr(at + 1);
    const std::string_view name{rest.begin(), std::ranges::find_if_not(rest, is_in_file_names)};
    const std::string_view parent = std::string_view{word}.substr(0, at);
    const bool by_mktemp = name.size() == 14 && name.rfind('.') == 3;
    const bool by_python = name.size() == 11 && name.find_first_of(".-") == std::string::npos &&
                           (parent.ends_with("/tmp") || parent.ends_with("{tmp}"));
    if ((by_mktemp || by_python) && !(is_program && name == rest))
      word.replace(at + 1, name.size(), "{tmp}");
  }
}

}  // namespace

std::vector<std::string> JobMarks::removed_from(std::span<const std::string> words) const {
  std::vector<std::string> plain;
  for (std::string word : words) {
    for (const std::string& folder : folders) replace_folder(word, folder);
    for (const std::string& id : ids) replace_id(word, id, plain.empty() ? "" : plain.back());
    const bool is_script = plain.size() == 1 && word.starts_with('/') &&
                           (plain[0].ends_with("sh") || plain[0].find("python") != SIZE_MAX);
    replace_made_up_names(word, plain.empty() || is_script);
    plain.push_back(std::move(word));
  }
  return plain;
}

JobMarks recorded_job_marks(const std::map<std::string, std::string>& environment,
                            const std::string& run_directory) {
  JobMarks marks{.folders = {run_directory}};
  add_values(environment,
             names("TASKQUEUE_TASK_ID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "GITHUB_RUN_ID",
                   "GITHUB_SHA", "CI_JOB_ID"),
             marks.ids);
  return marks;
}

JobMarks job_marks(const std::map<std::string, std::string>& environment,
                   const std::string& run_directory) {
  JobMarks marks = recorded_job_marks(environment, run_directory);
  add_values(environment,
             names("SLURM_ARRAY_JOB_ID", "JOB_ID", "CI_PIPELINE_ID", "CI_COMMIT_SHA", "BUILD_TAG"),
             marks.ids);
  add_values(environment, names("TMPDIR", "SLURM_TMPDIR", "RUNNER_TEMP", "WORKSPACE_TMP"),
             marks.folders);
  return marks;
}

}  // namespace pairqual
