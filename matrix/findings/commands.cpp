#include "matrix/findings/commands.hpp"

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {

std::string command_line(std::vector<std::string> words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

std::string path_argument(const std::string& path) {
  return path.starts_with('-') ? "./" + path : path;
}

}  // namespace pairqual

namespace pairqual::diagnosis {
namespace {

using Words = std::vector<std::string>;

// Joined only where the value would otherwise be read as a flag.
void add_flag(Words& words, const std::string& flag, const std::string& value) {
  if (value.starts_with('-')) {
    words.push_back(flag + "=" + value);
  } else {
    words.insert(words.end(), {flag, value});
  }
}

}  // namespace

std::string run_command(const AttemptTable& table, const Row& like, Pair pair) {
  const RunRecord& record = table.runs()[like.run].record;
  const bool exec = record.made_by("exec");
  const std::string& from = table.device(pair.initiator);
  const std::string& to = table.device(pair.target);
  Words words{"pairqual", exec ? "exec" : "run"};
  if (is_loopback(pair)) {
    add_flag(words, "--devices", from);
    add_flag(words, "--pairs", "loopback");
  } else if (like.attempt->directed) {
    add_flag(words, "--from", from);
    add_flag(words, "--to", to);
  } else {
    add_flag(words, "--pair", from + "," + to);
  }
  if (!exec && like.attempt->case_name != device_check_case) {
    add_flag(words, "--cases", like.attempt->case_name);
  }
  words.insert(words.end(), record.reproduce_flags.begin(), record.reproduce_flags.end());
  if (exec && std::ranges::find(words, "--") == words.end()) {
    words.insert(words.end(), std::ranges::find(record.command, "--"), record.command.end());
  }
  if (exec && !record.workloads.empty() && !record.workloads.front().filter.empty()) {
    for (const auto& variable : record.workloads.front().filter) {
      if (contains(test_filter_variables, variable.first))
        words.insert(words.begin(), variable.first + "=" + variable.second);
    }
    words.insert(words.begin(), "env");
  }
  return command_line(std::move(words));
}

std::string resume_command(const StoredRun& run) {
  return command_line({"pairqual", run.record.made_by("exec") ? "exec" : "run", "--resume",
                       path_argument(run.path)});
}

std::string explain_command(const AttemptTable& table, const Row& failure) {
  const StoredRun& run = table.runs()[failure.run];
  const Attempt& attempt = *failure.attempt;
  const bool native = run.record.plan.has_cases() && attempt.case_name != device_check_case;
  if (run.path.empty() || (attempt.evidence.empty() && !native)) return "";
  Words words{"pairqual", "explain", path_argument(run.path)};
  add_flag(words, "--from", attempt.initiator);
  add_flag(words, "--to", attempt.target);
  return command_line(std::move(words));
}

}  // namespace pairqual::diagnosis
