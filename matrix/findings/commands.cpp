#include "matrix/findings/commands.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pairqual::diagnosis {
namespace {

using Words = std::vector<std::string>;

std::string command_line(Words words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

}  // namespace

std::string run_command(const AttemptTable& table, const Row& like, Pair pair) {
  const RunRecord& record = table.runs()[like.run].record;
  const bool exec = record.command.size() > 1 && record.command[1] == "exec";
  const std::string& from = table.devices()[pair.initiator];
  const std::string& to = table.devices()[pair.target];
  Words words{"pairqual", exec ? "exec" : "run"};
  if (is_loopback(pair)) {
    words.insert(words.end(), {"--devices", from, "--pairs", "loopback"});
  } else if (like.attempt->directed) {
    words.insert(words.end(), {"--from", from, "--to", to});
  } else {
    words.insert(words.end(), {"--pair", from + "," + to});
  }
  if (!exec && like.attempt->case_name != device_check_case) {
    words.insert(words.end(), {"--cases", like.attempt->case_name});
  }
  words.insert(words.end(), record.reproduce_flags.begin(), record.reproduce_flags.end());
  if (exec && std::ranges::find(words, "--") == words.end()) {
    words.insert(words.end(), std::ranges::find(record.command, "--"), record.command.end());
  }
  return command_line(std::move(words));
}

std::string explain_command(const AttemptTable& table, const Row& failure) {
  const StoredRun& run = table.runs()[failure.run];
  const Attempt& attempt = *failure.attempt;
  const bool native = run.record.plan.has_cases() && attempt.case_name != device_check_case;
  if (run.path.empty() || (attempt.evidence.empty() && !native)) return "";
  return command_line(
      {"pairqual", "explain", run.path, "--from", attempt.initiator, "--to", attempt.target});
}

}  // namespace pairqual::diagnosis
