#include "harness/conductor/command_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/hash.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;
using CommandWords = std::vector<std::string>;

bool is_there(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

// Each word, and the pieces of one such as --config=FILE or a script for sh -c.
void add_possible_paths(const std::string& word, CommandWords& paths) {
  paths.push_back(word);
  for (std::size_t start = 0; start < word.size();) {
    const std::size_t end = std::min(word.find_first_of(" \t\n=:,;&|<>()'\"", start), word.size());
    const std::string_view before = trim(std::string_view{word}.substr(0, start));
    // The command makes the files to which it sends its output.
    if (end > start && !before.ends_with('>')) paths.push_back(word.substr(start, end - start));
    start = end + 1;
  }
}

// The words that can only be a program's file. For a run that has not recorded its files.
CommandWords program_files_in(const RunOptions& options) {
  CommandWords files;
  for (const CommandWords& words : programs_of(options)) {
    bool after_interpreter = false;
    for (const std::string& word : words) {
      const fs::path path{word};
      const bool on_path = &word == words.data() && !path.has_parent_path();
      if (!on_path && word.find_first_of("{= ") == std::string::npos && !word.starts_with('-') &&
          (after_interpreter || word.starts_with("./") || word.starts_with("../") ||
           contains(names(".sh", ".bash", ".py", ".pl"), path.extension().string()))) {
        files.push_back(word);
      }
      after_interpreter =
          contains(names("sh", "bash", "python", "python3", "perl"), path.filename().string()) ||
          (after_interpreter && contains(names("-e", "-u", "-x", "-eu"), word) &&
           !contains(words, "perl"));
    }
  }
  return files;
}

// A path to the run that only goes down from its start can lead to it from no other folder.
bool path_of_run_leads_from_here(const StoredRun& stored) {
  const CommandWords& typed = stored.record.command;
  const auto divider = std::ranges::find(typed, "--");
  const auto value_of = [&](std::string_view flag) {
    const auto found = std::find(typed.begin(), divider, flag);
    return divider - found > 1 ? found[1] : "";
  };
  fs::path path = value_of("--out");
  if (path.empty()) {
    const std::string history = value_of("--history");
    path = fs::path{history.empty() ? "pairqual-runs" : history} / stored.record.id;
  }
  std::error_code error;
  return path.is_relative() && *path.lexically_normal().begin() != ".." &&
         fs::equivalent(path, stored.path, error);
}

}  // namespace

std::vector<CommandWords> programs_of(const RunOptions& options) {
  if (!options.plan.command) return {};
  std::vector<CommandWords> programs{options.plan.command->words, options.exec.server};
  for (const ProgramStep& step : options.exec.steps) programs.push_back(step.words);
  return programs;
}

PathFacts look_at_path(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  const fs::perms shared = status.permissions() & (fs::perms::group_all | fs::perms::others_all);
  PathFacts facts{.is_folder = fs::is_directory(status), .is_private = shared == fs::perms::none};
  if (!fs::is_regular_file(status)) return facts;
  std::ifstream file{path};
  if (!file) return facts;
  std::string start(4_MiB, '\0');
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  facts.content =
      std::to_string(stable_hash(start, stable_hash(std::to_string(fs::file_size(path, error)))));
  // In letters, so that no job's id is found in it.
  for (char& digit : facts.content) digit = static_cast<char>(digit - '0' + 'a');
  return facts;
}

std::vector<std::string> existing_paths_in(const RunOptions& options) {
  CommandWords paths;
  for (const CommandWords& words : programs_of(options)) {
    for (const std::string& word : words) {
      const bool on_path = &word == words.data() && word.find('/') == std::string::npos;
      if (!on_path) add_possible_paths(word, paths);
    }
  }
  sort_unique(paths);
  std::erase_if(paths, [](const std::string& path) { return !is_there(path); });
  return paths;
}

void require_command_files(const StoredRun& stored, const RunOptions& options) {
  const RunRecord& record = stored.record;
  const bool resume = !options.record.resume.empty();
  std::error_code error;
  const bool in_its_folder = fs::equivalent(record.folder, ".", error);
  const std::string here = fs::current_path(error);
  // A new run may do without the first one's other files, such as those that it writes.
  for (const std::string& path :
       resume&& in_its_folder ? record.files : program_files_in(options)) {
    if (is_there(path) || (in_its_folder && !contains(record.files, path))) continue;
    throw InputError(
        fmt::format("the command of {} names {}, which is not found from {}{}", stored.path, path,
                    here, in_its_folder ? "" : "; go to the folder in which that run was started"));
  }
  if (!resume || !record.folder.empty() || options.record.same_folder ||
      path_of_run_leads_from_here(stored))
    return;
  for (const std::string& path : existing_paths_in(options)) {
    if (path.starts_with('/') || !fs::is_regular_file(path, error)) continue;
    throw InputError(fmt::format(
        "{} does not say in which folder it was started, so {} in {} may be another file than it "
        "used; go to that folder, and add --same-folder",
        stored.path, path, here));
  }
}

}  // namespace pairqual
