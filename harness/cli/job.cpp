#include "harness/cli/job.hpp"

#include <exception>

#include "harness/supervisor/supervisor.hpp"

namespace pairqual {

ExitCode run_in_job(const std::function<std::string()>& parse,
                    const std::function<ExitCode(Cluster&)>& conduct) {
  std::string host_name;
  std::exception_ptr complaint;
  try {
    host_name = parse();
  } catch (...) {
    // A rank that left now would have the launcher kill rank 0 before it has said why.
    complaint = std::current_exception();
  }
  return Supervisor{host_name}.run([&](Cluster& cluster) {
    return with_errors_reported([&] {
      if (complaint) std::rethrow_exception(complaint);
      return conduct(cluster);
    });
  });
}

}  // namespace pairqual
