#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/regex.hpp"
#include "base/sorted.hpp"
#include "harness/runners/results.hpp"
#include "harness/runners/speed_limits.hpp"

namespace pairqual {
namespace {

using CommandReports = PerEnd<std::optional<CommandReport>>;

// Automake's and CTest's code for a skip, and pytest's for having found no test.
constexpr int skip_code = 77;
constexpr int no_tests_code = 5;

// What the program itself said of its failure, to follow a reason.
std::string own_words(const ProgramFindings& findings) {
  if (!findings.first_fault.empty()) return ": " + findings.first_fault;
  const std::string& error = findings.error_line;
  if (findings.failed.empty() && error.empty())
    return findings.last_line.empty() ? "" : "; its last line: " + findings.last_line;
  if (findings.failed.empty()) return ": " + error;
  const bool adds_something = !error.empty() && error.find(findings.failed) == std::string::npos;
  return ": " + findings.failed + (adds_something ? "; " + error : "");
}

void fail(Attempt& attempt, FaultKind kind, const std::string& reason,
          const ProgramFindings& findings) {
  attempt.outcome = Outcome::fail;
  attempt.fault = kind;
  attempt.reason = reason + own_words(findings);
}

void leave_undecided(Attempt& attempt, Outcome outcome, Interned reason, Interned remedy = {}) {
  attempt.outcome = outcome;
  attempt.reason = reason;
  attempt.remedy = remedy;
}

void judge_bandwidth(const ProgramFindings& findings, const ExecOptions& exec, Attempt& attempt) {
  const double gbps = findings.bandwidth.value_or(NAN) * exec.gbps_per_unit;
  if (!std::isfinite(gbps) || gbps < 0) {
    return leave_undecided(attempt, Outcome::skip,
                           "--bandwidth-pattern found no usable number in its output");
  }
  attempt.gbps = gbps;
  if (const auto slow = below_limits(exec.limits, attempt))
    return fail(attempt, slow->kind, slow->summary, {});
  if (gbps > 0) return;
  // Tools also print 0 for a figure that is too small for their format, so no device is blamed.
  attempt.gbps.reset();
  leave_undecided(attempt, Outcome::skip, "it printed a bandwidth of 0, so no data may have moved");
}

void judge_latency(const ProgramFindings& findings, const ExecOptions& exec, Attempt& attempt) {
  const double us = findings.latency.value_or(0);
  if (us <= 0) {
    attempt.gbps.reset();
    return leave_undecided(attempt, Outcome::skip,
                           "--latency-pattern found no number above 0 in its output");
  }
  attempt.latency = Latency{us, us, us};
  if (const auto slow = below_limits(exec.limits, attempt))
    fail(attempt, slow->kind, slow->summary, {});
}

void judge_client(const CommandReport& report, const ExecOptions& exec, Attempt& attempt) {
  const ProgramFindings& findings = report.findings;
  const bool says_skip = report.exit_code == skip_code ||
                         (report.exit_code == no_tests_code && !findings.skipped.empty());
  attempt.outcome = Outcome::pass;
  if (report.timed_out && findings.first_fault.empty()) {
    fail(attempt, FaultKind::hang, "still running after " + format_duration(*report.timed_out),
         findings);
  } else if (report.ending.empty() && findings.tell_of_a_failure()) {
    fail(attempt, FaultKind::command, "it reported a fault", findings);
  } else if (report.ending.empty()) {
    leave_undecided(attempt, Outcome::skip, "it was ended before it had a result");
  } else if ((report.exit_code != 0 && !says_skip) || findings.tell_of_a_failure()) {
    fail(attempt, FaultKind::command, report.ending, findings);
  } else if (says_skip || !findings.skipped.empty()) {
    leave_undecided(
        attempt, Outcome::skip,
        findings.skipped.empty() ? report.ending + ", which means skipped" : findings.skipped);
  } else if (!findings.unreadable.empty()) {
    leave_undecided(attempt, Outcome::error, findings.unreadable,
                    "make each process write its own, complete results file");
  } else if (!findings.unfinished.empty()) {
    leave_undecided(attempt, Outcome::skip, findings.unfinished);
  } else if (!exec.patterns.pass.empty() && !findings.pass_seen) {
    leave_undecided(attempt, Outcome::skip, "no line of its output matches --pass-pattern");
  } else if (!exec.patterns.bandwidth.empty()) {
    judge_bandwidth(findings, exec, attempt);
  }
  if (attempt.outcome == Outcome::pass && !exec.patterns.latency.empty())
    judge_latency(findings, exec, attempt);
  skip_if_not_judged(exec.limits, attempt);
}

// No client was started.
void judge_lone_server(const CommandReport& server, Attempt& attempt) {
  const ProgramFindings& findings = server.findings;
  if (server.ending.empty() && findings.first_fault.empty()) {
    // Far more often the wrong sign of readiness than a device that hangs.
    return leave_undecided(
        attempt, Outcome::error,
        "the server was not ready after " + format_duration(server.timed_out.value_or(Seconds{})),
        "check --server-ready and --server-timeout against the server's log in the run directory");
  }
  if (findings.first_fault.empty() &&
      (server.exit_code == skip_code || !findings.skipped.empty())) {
    return leave_undecided(
        attempt, Outcome::skip,
        fmt::format("the server skipped, with {} {}", server.ending, findings.skipped));
  }
  attempt.failed_end = End::target;
  fail(attempt, FaultKind::command,
       fmt::format("the server {} before it was ready",
                   server.ending.empty() ? "reported a fault" : "ended with " + server.ending),
       findings);
}

// `attempt` has the client's result.
void add_server(const CommandReport& server, const ExecOptions& exec, Attempt& attempt) {
  const ProgramFindings& findings = server.findings;
  const std::string subject =
      server.ending.empty() ? "the server" : "the server ended with " + server.ending;
  if (attempt.outcome == Outcome::fail) {
    if (server.faulted_first) attempt.fault = FaultKind::command;
    if (server.faulted_first || (server.ended_first && server.exit_code != 0)) {
      attempt.reason =
          fmt::format("{}{}; then the client: {}", subject, own_words(findings), attempt.reason);
    }
    return;
  }
  // A server that is still running when its client has ended is no fault.
  if ((!server.ending.empty() && server.exit_code != 0) || findings.tell_of_a_failure()) {
    fail(attempt, FaultKind::command, subject, findings);
  } else if (attempt.outcome == Outcome::pass && !findings.skipped.empty()) {
    leave_undecided(attempt, Outcome::skip, "the server: " + findings.skipped);
  } else if (attempt.outcome == Outcome::pass && !server.ending.empty() &&
             !findings.unfinished.empty()) {
    leave_undecided(attempt, Outcome::skip, "the server: " + findings.unfinished);
  } else if (attempt.outcome == Outcome::pass && !exec.server_pass_pattern.empty() &&
             !findings.pass_seen) {
    leave_undecided(attempt, Outcome::skip,
                    "no line of the server's output matches --server-pass-pattern");
  }
}

void judge(const CommandReports& reports, const ExecOptions& exec, Attempt& attempt) {
  for (const End end : both_ends) {
    if (!reports[end] || reports[end]->error.empty()) continue;
    return leave_undecided(
        attempt, Outcome::error, reports[end]->error,
        "check that the command and the run directory's path work on every host");
  }
  if (!reports.initiator) return judge_lone_server(*reports.target, attempt);
  judge_client(*reports.initiator, exec, attempt);
  if (reports.target) add_server(*reports.target, exec, attempt);
}

// A program that says that it could not start its test blames no device, however it ends. A line of
// --fault-pattern still does, and so does a single test that failed.
void allow_for_error_lines(const CommandReports& reports, Attempt& attempt) {
  std::optional<End> said;
  for (const End end : both_ends) {
    if (!reports[end]) continue;
    const ProgramFindings& findings = reports[end]->findings;
    if (!findings.first_fault.empty() ||
        contains(findings.sub_cases, Outcome::fail, &SubCase::outcome))
      return;
    if (!said && !findings.first_error.empty()) said = end;
  }
  if (!said) return;
  attempt.fault.reset();
  attempt.failed_end = said;
  attempt.gbps.reset();
  attempt.latency.reset();
  leave_undecided(attempt, Outcome::error, reports[*said]->findings.first_error,
                  "check the program, its flags and its devices' names on that host");
}

// The end whose program the kernel killed for memory. A fault that it had reported by then stands.
std::optional<End> killed_for_memory(const CommandReports& reports) {
  for (const End end : both_ends) {
    if (reports[end] && reports[end]->out_of_memory && !reports[end]->findings.tell_of_a_failure())
      return end;
  }
  return std::nullopt;
}

// A pattern that was given up may have missed any line. And the deadline does not stop while a
// program waits for a slow pattern to take its output.
void allow_for_slow_patterns(const CommandReports& reports, Attempt& attempt) {
  if (reports.initiator && attempt.fault == FaultKind::command) return;  // the program said so
  for (const End end : both_ends) {
    if (!reports[end]) continue;
    const SlowestPattern& slowest = reports[end]->findings.slowest_pattern;
    const bool held_up =
        attempt.fault == FaultKind::hang &&
        slowest.lag > std::max(*reports.initiator->timed_out / 10, harmless_pattern_lag);
    if (!slowest.given_up && !held_up) continue;
    attempt.fault.reset();
    attempt.failed_end.reset();
    attempt.gbps.reset();
    attempt.latency.reset();
    return leave_undecided(attempt, Outcome::error,
                           slowest.name + " is too slow for the program's output",
                           SlowPatternError::remedy);
  }
}

}  // namespace

std::vector<SubCase> judge_command(const CommandReports& reports, const ExecOptions& exec,
                                   Attempt& attempt) {
  if (const auto end = killed_for_memory(reports)) {
    attempt.failed_end = end;
    leave_undecided(
        attempt, Outcome::error,
        fmt::format("the kernel killed the {} because memory ran out ({})",
                    end == End::initiator ? "command" : "server", reports[*end]->ending),
        "give the job more memory, or run fewer programs at once on that host");
    return {};  // a client's tests fail when its server goes
  }
  judge(reports, exec, attempt);
  allow_for_error_lines(reports, attempt);
  allow_for_slow_patterns(reports, attempt);
  if (!reports.initiator) return {};
  std::vector<SubCase> sub_cases = reports.initiator->findings.sub_cases;
  const std::string& fault = reports.initiator->findings.first_fault;
  for (SubCase& sub_case : sub_cases) {
    if (sub_case.outcome == Outcome::error && attempt.outcome != Outcome::fail) {
      sub_case.outcome = Outcome::skip;
    } else if (sub_case.outcome == Outcome::error) {
      // It began and did not finish, so it is where the program failed.
      sub_case.outcome = Outcome::fail;
      sub_case.reason += ": " + (fault.empty() ? attempt.reason.str() : fault);
    } else if (sub_case.outcome == Outcome::fail &&
               sub_case.reason.find(fault) == std::string::npos) {
      sub_case.reason += "; the first fault: " + fault;
    }
  }
  return sub_cases;
}

}  // namespace pairqual
