#include <fmt/format.h>

#include <csignal>
#include <string_view>
#include <vector>

#include "base/enum_names.hpp"
#include "harness/cli/command.hpp"
#include "harness/inventory/build_info.hpp"

namespace pairqual {
namespace {

std::string usage() {
  std::string text =
      "pairqual tests RDMA devices pair by pair, and names the one that fails.\n\n"
      "Usage: pairqual COMMAND [FLAGS]\n\n";
  for (const Command& command : Command::all()) {
    if (!command.job.empty()) text += fmt::format("  {:<9}{}\n", command.name, command.job);
  }
  return text +
         "\nSee pairqual COMMAND --help.\n"
         "Exit codes: 0 passed, 1 failed, 2 bad flags or input, 3 incomplete.\n";
}

ExitCode dispatch(Arguments arguments) {
  if (arguments.empty()) throw InputError("no command given\n\n" + usage());
  const std::string& name = arguments.front();
  if (name == "--help" || name == "-h" || name == "help") throw HelpRequested{usage()};
  if (name == "--version") {
    throw HelpRequested{fmt::format("pairqual {} ({})\n", pairqual_version(), pairqual_commit())};
  }
  std::vector<std::string_view> valid;
  for (const Command& command : Command::all()) {
    if (command.name == name) return command.run(arguments.subspan(1));
    if (!command.job.empty()) valid.push_back(command.name);
  }
  if (name.starts_with('-')) throw_unknown("flag", name, names("--help", "--version"));
  throw_unknown("command", name, valid);
}

}  // namespace
}  // namespace pairqual

int main(int argc, char** argv) {
  // A closed pipe or a file-size limit must come back as a failed write, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  pairqual::fill_closed_streams();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const pairqual::ExitCode code =
      pairqual::with_errors_reported([&] { return pairqual::dispatch(arguments); });
  pairqual::flush_console();
  return static_cast<int>(code);
}
