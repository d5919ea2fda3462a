// How each attempt is run and judged.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/protocol/command_messages.hpp"
#include "harness/protocol/worker_messages.hpp"
#include "matrix/records/rate_limit.hpp"

namespace pairqual {

// An attempt that is outside these fails.
struct SpeedLimits {
  RateLimit min_gbps;
  RateLimit max_latency_us;
};

struct CaseOptions {
  LinkSettings link;
  std::map<std::string, LinkSettings>
      varied_links;  // in its place, by the name of a variant's case
  Seconds stall_timeout{2};
  std::optional<Seconds> error_wait;  // by default it follows from the providers
  bool spreads_over_bonds = true;     // bw.* and load.* take more queue pairs there
  std::vector<InjectionRule> injections;
  SpeedLimits limits;

  [[nodiscard]] const LinkSettings& link_of(const std::string& case_name) const {
    const auto own = varied_links.find(case_name);
    return own == varied_links.end() ? link : own->second;
  }
};

// One of the programs of --step.
struct ProgramStep {
  std::string name;  // as given, so it may repeat
  std::vector<std::string> words;
};

struct ExecOptions {
  std::vector<ProgramStep> steps;  // in place of the plan's command
  std::vector<std::string> server;
  Readiness readiness;
  Seconds server_timeout{30};
  Seconds fault_grace{5};
  OutputPatterns patterns;
  std::string server_pass_pattern;
  double gbps_per_unit = 1;
  bool one_at_a_time = false;  // on each machine
  SpeedLimits limits;
};

}  // namespace pairqual
