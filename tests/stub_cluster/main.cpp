// `pairqual run` over stub workers, with the real conductor, journal, diagnosis and reports:
//
//   stub_cluster HOSTS DEVICES_PER_HOST FAULTS [flags of run]
//
// The faults are those of NamedFaults. Its last line is JSON, with the simulated time.
#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/conductor/session.hpp"
#include "tests/stub_cluster/named_faults.hpp"
#include "tests/stub_cluster/stub_cluster.hpp"

namespace pairqual {
namespace {

std::uint32_t count_in(const std::string& text) {
  const auto count = to_number(text);
  if (!count || *count == 0 || *count > 65536) throw InputError("'" + text + "' is not a count");
  return static_cast<std::uint32_t>(*count);
}

ExitCode run_over_stubs(Arguments arguments) {
  if (arguments.size() < 3) throw InputError("give HOSTS DEVICES_PER_HOST FAULTS [flags of run]");
  NamedFaults fabric{count_in(arguments[0]), count_in(arguments[1]), arguments[2]};
  StubCluster cluster{fabric};
  const ExitCode code = conduct(cluster, parse_run_flags(arguments.subspan(3)), parse_run_flags);
  print_result(fmt::format(
      "{{\"simulated_seconds\": {}, \"idle_fraction\": {}, \"failing_seconds\": {}}}\n",
      cluster.elapsed().count(), cluster.idle_fraction(), cluster.failing_time().count()));
  return code;
}

}  // namespace
}  // namespace pairqual

int main(int count, char** words) {
  const std::vector<std::string> arguments{words + 1, words + count};
  return static_cast<int>(
      pairqual::with_errors_reported([&] { return pairqual::run_over_stubs(arguments); }));
}
