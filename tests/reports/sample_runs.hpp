// Runs for the renderers' tests.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "matrix/findings/summarize.hpp"
#include "matrix/records/evidence.hpp"
#include "reports/render/render.hpp"

namespace pairqual {

inline const Timestamp sample_start = *parse_time("2026-11-09T03:28:00Z");

// Every case passes once on every directed pair.
inline StoredRun healthy_run(const std::vector<std::string>& devices,
                             const std::vector<std::string>& cases = {"put.1k", "get.1k"}) {
  StoredRun run{.path = "runs/r1",
                .record = {.id = "r1",
                           .state = RunState::complete,
                           .started = sample_start,
                           .tested = "verbs, host memory",
                           .plan = {devices, PairSet{devices.size()}, cases}}};
  for (DeviceIndex from = 0; from < devices.size(); ++from) {
    for (DeviceIndex to = 0; to < devices.size(); ++to) {
      if (from == to) continue;
      run.record.plan.pairs.insert({from, to});
      for (const std::string& name : cases) {
        run.attempts.push_back({.id = fmt::format("r1-{}", run.attempts.size()),
                                .time = sample_start + std::chrono::seconds{run.attempts.size()},
                                .case_name = name,
                                .initiator = devices[from],
                                .target = devices[to],
                                .outcome = Outcome::pass});
      }
    }
  }
  return run;
}

// node1/mlx5_0, node1/mlx5_1 ... node2/mlx5_0 ...
inline std::vector<std::string> cluster(int hosts, int devices_each) {
  std::vector<std::string> names;
  names.reserve(static_cast<std::size_t>(hosts) * devices_each);
  for (int index = 0; index < hosts * devices_each; ++index) {
    names.push_back(fmt::format("node{}/mlx5_{}", 1 + index / devices_each, index % devices_each));
  }
  return names;
}

inline void break_path(StoredRun& run, const std::string& initiator, const std::string& target) {
  for (Attempt& attempt : run.attempts) {
    if (attempt.initiator != initiator || attempt.target != target) continue;
    attempt.outcome = Outcome::fail;
    attempt.fault = FaultKind::stall;
    attempt.reason = "1 request posted, 0 completed in 2.0 s";
  }
}

inline std::string rendered(Format format, const StoredRun& run,
                            const RenderOptions& options = {}) {
  return render(format, summarize({&run, 1}), {&run, 1}, options);
}

// The text on one line with single spaces, for checks that should not depend on its layout.
inline std::string flowing(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  const auto both_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  text.erase(std::unique(text.begin(), text.end(), both_spaces), text.end());
  return text;
}

}  // namespace pairqual
