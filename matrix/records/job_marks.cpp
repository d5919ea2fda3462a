#include "matrix/records/job_marks.hpp"

#include <algorithm>
#include <bit>
#include <optional>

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
  const bool is_small = number && *number < 100;
  const bool is_round =
      number && (std::has_single_bit(*number) || id.find_first_not_of('0', 1) == std::string::npos);
  const std::string context = lower_case(word_before + " " + word);
  const bool said_to_be_one =
      context.find("job") != std::string::npos || context.find("slurm") != std::string::npos;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  replace_marks(word, id, "{job}", [&](std::string_view before, std::string_view after) {
    if ((!before.empty() && is_digit(before.back())) || (!after.empty() && is_digit(after.front())))
      return false;
    if (said_to_be_one || before.ends_with('/')) return true;
    const bool in_a_file_name = before.ends_with('-') || before.ends_with('_') ||
                                before.ends_with('.') || after.starts_with('/');
    return !is_small && (!is_round || in_a_file_name);
  });
}

// People write a word and then perhaps a number, as in "Release2". mktemp rarely does.
bool looks_random(std::string_view text) {
  constexpr std::size_t shortest = 6;
  const std::size_t word_end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1);
  return text.size() >= shortest &&
         text.find_first_not_of("0123456789", word_end) != std::string_view::npos;
}

// What stands for the last name of `path`, if mktemp or Python's tempfile made that up. A file of
// unknown content keeps its name: it may be a script, and nothing else tells it from another.
std::optional<std::string> in_place_of_made_up_name(const JobMarks& marks, const std::string& path,
                                                    bool holds_more) {
  const std::size_t slash = path.rfind('/');
  const std::string parent = path.substr(0, slash);
  const std::string name = path.substr(slash + 1);
  const bool in_temporary_folder =
      parent.ends_with("/tmp") || std::ranges::any_of(marks.folders, [&](const std::string& one) {
        return !one.empty() && (one == parent || one == parent + "/");
      });
  const std::size_t last_part = name.find_last_of("._-") + 1;
  const bool by_default =
      name.starts_with("tmp") &&
      ((name.size() == 14 && name.rfind('.') == 3) ||
       (name.size() == 11 && name.find_first_of(".-") == std::string::npos && in_temporary_folder));
  const bool by_template = in_temporary_folder && looks_random(name.substr(last_part));
  if (!by_default && !by_template) return std::nullopt;
  const PathFacts found = marks.look != nullptr ? marks.look(path) : PathFacts{};
  const std::string kept = by_default ? "" : name.substr(0, last_part);
  if (!found.content.empty()) return kept + "{tmp:" + found.content + "}";
  if (by_default ? holds_more || found.is_folder : found.is_folder && found.is_private)
    return kept + "{tmp}";
  return std::nullopt;
}

std::string without_made_up_names(const JobMarks& marks, std::string_view word) {
  constexpr std::size_t longest_path = 4096;
  std::string plain;
  std::string path;
  while (!word.empty()) {
    const std::string_view name{word.begin(), std::ranges::find_if_not(word, is_in_file_names)};
    const std::string_view next = word.substr(name.size(), 1);
    const bool may_be_made_up = path.ends_with('/') && path.size() < longest_path;
    path += name;
    // The job's own folders are replaced as a whole.
    const auto holds_it = [&](const std::string& folder) { return folder.starts_with(path); };
    const auto other = may_be_made_up && std::ranges::none_of(marks.folders, holds_it)
                           ? in_place_of_made_up_name(marks, path, next == "/")
                           : std::nullopt;
    plain.append(other ? *other : name).append(next);
    next == "/" ? path.push_back('/') : path.clear();
    word.remove_prefix(name.size() + next.size());
  }
  return plain;
}

}  // namespace

std::vector<std::string> JobMarks::removed_from(std::span<const std::string> words) const {
  std::vector<std::string> plain;
  for (const std::string& typed : words) {
    std::string word = without_made_up_names(*this, typed);
    for (const std::string& folder : folders) replace_folder(word, folder);
    for (const std::string& id : ids) replace_id(word, id, plain.empty() ? "" : plain.back());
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
