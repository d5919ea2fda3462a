#include "harness/cli/job.hpp"

#include <exception>

#include "base/sorted.hpp"
#include "harness/supervisor/supervisor.hpp"

namespace pairqual {
namespace {

// A file that the flags name may be on rank 0's host alone, and the others then cannot parse them.
std::string typed_host_name(Arguments arguments) {
  constexpr std::string_view joined = "--host-name=";
  for (std::size_t at = 0; at < arguments.size() && arguments[at] != "--"; ++at) {
    if (arguments[at].starts_with(joined)) return arguments[at].substr(joined.size());
    if (arguments[at] == "--host-name" && at + 1 < arguments.size()) return arguments[at + 1];
  }
  return {};
}

}  // namespace

ExitCode run_in_job(Arguments arguments, const std::function<std::string()>& parse,
                    const std::function<ExitCode(Cluster&)>& conduct) {
  std::string host_name;
  std::exception_ptr complaint;
  try {
    host_name = parse();
  } catch (...) {
    // A rank that left now would have the launcher kill rank 0 before it has said why.
    complaint = std::current_exception();
    host_name = typed_host_name(arguments);
  }
  return Supervisor{host_name}.run([&](Cluster& cluster) {
    return with_errors_reported([&] {
      if (complaint) std::rethrow_exception(complaint);
      return conduct(cluster);
    });
  });
}

Arguments without_appended_grant(Arguments arguments) {
  const bool appended = ends_with_the_grant(arguments) && !contains(arguments, "--");
  return appended ? arguments.first(arguments.size() - 2) : arguments;
}

ExitCode run_session(Arguments arguments, ParseOptions parse) {
  arguments = without_appended_grant(arguments);
  RunOptions options;
  return run_in_job(
      arguments, [&] { return (options = parse(arguments)).fleet.host_name; },
      [&](Cluster& cluster) { return conduct(cluster, options, parse); });
}

}  // namespace pairqual
