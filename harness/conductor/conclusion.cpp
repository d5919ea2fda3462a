#include "harness/conductor/conclusion.hpp"

#include <unistd.h>

#include "harness/system/console.hpp"
#include "harness/system/launcher.hpp"
#include "matrix/findings/summarize.hpp"
#include "reports/render/render.hpp"

namespace pairqual {
namespace {

// For a reader of the results who has stopped reading. `report` can print them again.
constexpr Seconds readers_allowance{10};

// A run that has not been stored is not complete. Gives whether this changed its state.
bool note_storage_problem(Journal& journal) {
  RunRecord& record = journal.record();
  if (journal.problem().empty() || record.state != RunState::complete) return false;
  record.state = RunState::incomplete;
  record.state_reason = journal.problem();
  journal.save_record();
  return true;
}

}  // namespace

ExitCode conclude(Cluster& cluster, Journal& journal,
                  const std::optional<std::string>& incomplete) {
  const std::span runs{&journal.run(), 1};
  ExitCode code = exit_code_of(verdict_of({.failures = count_failures(runs)}));
  return finish_with(code, [&] {
    RunRecord& record = journal.record();
    record.state_reason = incomplete.value_or(journal.problem());
    record.state = record.state_reason.empty() ? RunState::complete : RunState::incomplete;
    record.ended = cluster.now();
    journal.save_record();
    note_storage_problem(journal);
    cluster.stop_workers();
    Summary summary = summarize(runs);
    code = exit_code_of(summary.verdict);
    journal.save_reports(summary);
    if (note_storage_problem(journal)) {
      summary.incomplete_reasons.push_back("the run did not finish: " + record.state_reason);
      summary.decide();
      code = exit_code_of(summary.verdict);
    }
    if (!journal.problem().empty()) print_notice(journal.problem());
    if (const std::string& why = journal.finish_copy(); !why.empty())
      print_notice("warning: the --history folder lacks this run, or a part of it: " + why);
    limit_console_waits(readers_allowance);
    // mpirun gives every rank a pseudo-terminal, also when its own output goes to a log.
    print_result(render(Format::table, summary, runs,
                        under_a_launcher() ? RenderOptions{} : terminal_options(STDOUT_FILENO)));
  });
}

}  // namespace pairqual
