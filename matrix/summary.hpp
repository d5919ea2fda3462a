// What the attempts of one run or many mean. Every report format is rendered from this.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "matrix/history.hpp"
#include "matrix/run_record.hpp"

namespace pairqual {

enum class Verdict : std::uint8_t { pass, fail, incomplete };
constexpr auto names_of(Verdict) {
  return names("pass", "fail", "incomplete");
}

constexpr ExitCode exit_code_of(Verdict verdict) {
  if (verdict == Verdict::pass) return ExitCode::pass;
  return verdict == Verdict::fail ? ExitCode::fail : ExitCode::incomplete;
}

// Worst first.
enum class Status : std::uint8_t { fail, flaky, incomplete, degraded, pass, untested };
constexpr auto names_of(Status) {
  return names("fail", "flaky", "incomplete", "degraded", "pass", "untested");
}

struct CaseHealth {
  std::string case_name;
  Status status = Status::untested;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t errors = 0;
  std::uint64_t not_applicable = 0;
  std::optional<double> gbps;        // median
  std::optional<double> latency_us;  // median of the attempts' medians

  void fields(auto& field) {
    field("case", case_name);
    field("status", status);
    field("passed", passed);
    field("failed", failed);
    field("skipped", skipped);
    field("errors", errors);
    field("not_applicable", not_applicable);
    field("gbps", gbps);
    field("latency_us", latency_us);
  }
};

struct PairHealth {
  std::string initiator;
  std::string target;
  bool directed = true;
  Status status = Status::untested;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t errors = 0;
  std::vector<CaseHealth> cases;

  void fields(auto& field) {
    field("initiator", initiator);
    field("target", target);
    field("directed", directed);
    field("status", status);
    field("passed", passed);
    field("failed", failed);
    field("skipped", skipped);
    field("errors", errors);
    field("cases", cases);
  }
};

enum class FindingKind : std::uint8_t {
  path,
  pair,
  initiator,
  target,
  device,
  host,
  leaf_switch,
  partition,
  congestion,
  workload,
  environment,
  ambiguous,
};
constexpr auto names_of(FindingKind) {
  return names("path", "pair", "initiator", "target", "device", "host", "switch", "partition",
               "congestion", "case", "environment", "ambiguous");
}

struct Finding {
  FindingKind kind = FindingKind::path;
  std::vector<std::string> devices;
  std::string summary;
  std::string next_step;
  std::optional<double> p_value;

  void fields(auto& field) {
    field("kind", kind);
    field("devices", devices);
    field("summary", summary);
    field("next_step", next_step);
    field("p_value", p_value);
  }
};

struct Summary {
  std::uint32_t format = current_format;
  Verdict verdict = Verdict::incomplete;
  bool synthetic = false;
  std::string tested;
  std::vector<std::string> devices;
  std::vector<PairHealth> pairs;
  std::vector<Finding> findings;
  std::vector<UntestedDevice> untested_devices;
  std::vector<std::string> notes;
  std::optional<History> history;

  void fields(auto& field) {
    field("format", format);
    field("verdict", verdict);
    field("synthetic", synthetic);
    field("tested", tested);
    field("devices", devices);
    field("pairs", pairs);
    field("findings", findings);
    field("untested_devices", untested_devices);
    field("notes", notes);
    field("history", history);
  }
};

// A pure function of the runs.
Summary summarize(std::span<const StoredRun> runs);

}  // namespace pairqual
