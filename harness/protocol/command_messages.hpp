// What a monitor is told and what it answers. A monitor is the process that runs one user's
// program, or the hooks at one end of an attempt, and that ends everything they started.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

// Regular expressions, each matched against one line of output. Empty: not used.
struct OutputPatterns {
  std::string skip;
  std::string pass;  // must appear
  std::string fault;
  std::string bandwidth;                        // its first group is the number
  std::map<std::string, std::string> versions;  // likewise, by name
  std::vector<std::string> allowed_skips;       // globs for the names of tests
  std::string latency;                          // in microseconds
  std::string size;                             // the bytes of a line's figure
  std::string error;                            // the environment is at fault

  [[nodiscard]] bool gives_a_speed() const { return !bandwidth.empty() || !latency.empty(); }

  void fields(auto& field) {
    BY_NAME(field, skip, pass, fault, bandwidth, versions, latency, size, error, allowed_skips);
  }
};

// How a server shows that a client may start.
struct Readiness {
  enum class Sign : std::uint8_t { port, output, delay };

  Sign sign = Sign::port;
  std::uint16_t port = 0;  // 0: the one chosen for {port}
  std::string pattern;
  Seconds delay{};

  // "port", "port:18515", "output:PATTERN" or "delay:2s". Throws InputError, but does not check
  // the pattern.
  static Readiness parse(std::string_view text);

  void fields(auto& field) { BY_NAME(field, sign, port, pattern, delay); }
};
constexpr auto names_of(Readiness::Sign) {
  return names("port", "output", "delay");
}

struct CommandOrder {
  std::vector<std::string> words;             // with their placeholders
  std::map<std::string, std::string> values;  // of the placeholders, by name
  Seconds timeout{};                          // to end or, for a server, to get ready
  OutputPatterns patterns;
  std::optional<Readiness> server;

  void fields(auto& field) { BY_NAME(field, words, values, timeout, patterns, server); }
};

// Replaces the timeout of a client, if it is shorter.
struct EarlyDeadline {
  Seconds timeout{};

  void fields(auto& field) { BY_NAME(field, timeout); }
};

// The other end has failed. The answer is a report of how things stand at this one.
struct ReportNow {
  void fields(auto& /*field*/) {}
};

// End the command's processes, unless they end by themselves within `grace`.
struct CommandFinish {
  Seconds grace{};

  void fields(auto& field) { BY_NAME(field, grace); }
};

// A user's shell command: --before, --on-fault or --after. Its result is the report's `hook`.
struct HookOrder {
  std::string command;  // if empty, nothing is run
  Seconds timeout{};
  std::map<std::string, std::string> variables;
  bool last = true;  // if not, what it leaves running lives on until the last one has ended

  void fields(auto& field) { BY_NAME(field, command, timeout, variables, last); }
};

using MonitorOrder = std::variant<CommandOrder, EarlyDeadline, ReportNow, CommandFinish, HookOrder>;

struct SubCase {
  std::string name;
  Outcome outcome = Outcome::skip;
  std::string reason;
  Seconds seconds{};

  void fields(auto& field) { BY_NAME(field, name, outcome, reason, seconds); }
};

// A pattern that is no further behind than this may only have met a busy machine.
inline constexpr Seconds harmless_pattern_lag{0.6};

// The pattern that fell furthest behind the program's output.
struct SlowestPattern {
  std::string name;  // its flag and its text
  Seconds lag{};
  bool given_up = false;  // so some lines were not searched

  void fields(auto& field) { BY_NAME(field, name, lag, given_up); }
};

// The figures that a program printed for one message size, in its own units.
struct SizeRow {
  std::uint64_t bytes = 0;
  std::optional<double> bandwidth;
  std::optional<double> latency;

  void fields(auto& field) { BY_NAME(field, bytes, bandwidth, latency); }
};

// What a program's output and results files say.
struct ProgramFindings {
  std::vector<SubCase> sub_cases;
  std::string skipped;      // the first line that says that something did not run
  std::string unfinished;   // why a test runner seems to have stopped before its end
  std::string failed;       // a line that says that something failed
  std::string first_fault;  // the first that the user's pattern matches
  std::string unreadable;   // why a results file cannot be read
  std::string error_line;   // the line that best says what went wrong, if something did
  std::string last_line;
  std::vector<std::string> telling_lines;
  bool pass_seen = false;
  std::optional<double> bandwidth;  // the last one; absent if that was not finite
  std::map<std::string, std::string> versions;
  SlowestPattern slowest_pattern;
  std::optional<double> latency;  // as `bandwidth`
  std::vector<SizeRow> rows;
  std::string first_error;  // the first line that --error-pattern matches

  [[nodiscard]] bool tell_of_a_failure() const { return !failed.empty() || !first_fault.empty(); }

  void fields(auto& field) {
    BY_NAME(field, sub_cases, skipped, unfinished, failed, first_fault, unreadable, error_line,
            last_line, telling_lines, pass_seen, bandwidth, versions, slowest_pattern);
    BY_NAME(field, latency, rows, first_error);
  }
};

struct CommandReport {
  enum class Stage : std::uint8_t {
    running,   // it has started, or has printed that something failed, or was asked
    ready,     // a server is
    ended,     // the command has, or has met its deadline; its processes are still there
    finished,  // they are gone
  };

  Stage stage = Stage::finished;
  std::uint16_t port = 0;
  std::uint32_t process = 0;         // its id, once it has started
  std::string error;                 // why the command could not be run at all
  std::optional<Seconds> timed_out;  // after this long
  bool out_of_memory = false;        // SIGKILL ended it, and the kernel killed for memory meanwhile
  bool ended_first = false;          // a server did, while its client was still running
  bool faulted_first = false;        // a server printed a fault line before its client had failed
  std::optional<int> exit_code;      // absent if a signal ended it, or it was still running
  std::string ending;                // in words; empty if it was still running
  ProgramFindings findings;
  std::string output;
  std::uint64_t survivors = 0;  // processes that SIGKILL did not end
  std::optional<CollectorEvidence> hook;

  void fields(auto& field) {
    BY_NAME(field, stage, port, process, error, timed_out, out_of_memory, ended_first,
            faulted_first, exit_code, ending, findings, output, survivors, hook);
  }
};
constexpr auto names_of(CommandReport::Stage) {
  return names("running", "ready", "ended", "finished");
}

// How long a server gets to end by itself, and then each process to obey SIGTERM and SIGKILL.
inline constexpr Seconds exit_grace{2};

}  // namespace pairqual
