#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/cli/pair_flags.hpp"
#include "reports/bundle/bundle.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

ExitCode bundle_run(Arguments arguments) {
  std::string path;
  std::string output;
  bool anonymize = false;
  Flags flags{"bundle", "Packs a run, its evidence and its reports into one .tar.gz for a vendor."};
  flags.text("RUN", "", "A run directory, or a folder of them", path).required = true;
  FaultSelection pair;
  declare_chosen_pair_flags(flags, pair);
  flags.text("-o,--output", "FILE", "The archive, which must be new. Default: pairqual-ID.tar.gz",
             output);
  flags.toggle("--anonymize,--anonymise",
               "Replace host names and addresses, each with the same made-up name everywhere",
               anonymize);
  flags.parse(arguments);
  const Bundle bundle = is_run_directory(path) ? make_bundle(path, anonymize)
                                               : make_history_bundle(path, pair, anonymize);
  if (is_run_directory(path) && !(pair.from + pair.to).empty())
    print_notice("one run is packed whole, with all its pairs");
  if (output.empty()) output = bundle.name + (anonymize ? "-anonymized.tar.gz" : ".tar.gz");
  if (std::error_code ignored; std::filesystem::exists(output, ignored)) {
    throw InputError(fmt::format("{} exists; remove it, or name another with --output", output));
  }
  write_file_atomically(output, bundle.archive);
  for (const std::string& file : bundle.left_out) print_notice("left out " + file);
  for (const auto& [host, alias] : bundle.hosts) {
    print_notice(fmt::format("{} replaces {}", alias, host));
  }
  print_result(printable(output) + "\n");
  return ExitCode::pass;
}

const Command bundle_command{"bundle", bundle_run,
                             "One archive of a run, or of a pair's history, for a vendor"};

}  // namespace
}  // namespace pairqual
