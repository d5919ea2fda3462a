// A fabric made of rules, and a conductor in miniature that journals runs on it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "matrix/findings/next_tests.hpp"
#include "matrix/findings/summarize.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

// Devices h0/d0, h0/d1...: numbered through, so that the number alone names one.
class ModelFabric {
 public:
  // Changes an attempt, which comes to it as a pass.
  using Behaviour = std::function<void(Pair, Attempt&)>;
  using Rule = std::function<bool(Pair, const Attempt&)>;

  explicit ModelFabric(DeviceIndex devices, std::vector<std::string> cases = {"put.1k", "get.1k"},
                       DeviceIndex per_host = 8)
      : allowed{devices} {
    run.path = "runs/one";
    run.record.id = "one";
    run.record.state = RunState::complete;
    plan().cases = std::move(cases);
    HostInventory listed;
    for (DeviceIndex device = 0; device < devices; ++device) {
      plan().devices.push_back("h" + std::to_string(device / per_host) + "/d" +
                               std::to_string(device));
      listed.devices.push_back({.name = plan().devices.back()});
    }
    run.record.inventories.push_back({.hosts = {listed}});
    plan_pairs([](Pair pair) { return pair.initiator != pair.target; });
    allowed = pairs_where([](Pair) { return true; });
  }

  Plan& plan() { return run.record.plan; }
  DeviceInventory& facts(DeviceIndex device) {
    return run.record.inventories[0].hosts[0].devices[device];
  }

  PairSet pairs_where(const std::function<bool(Pair)>& wanted) {
    PairSet pairs{plan().devices.size()};
    for (DeviceIndex from = 0; from < pairs.device_count(); ++from) {
      for (DeviceIndex to = 0; to < pairs.device_count(); ++to) {
        if (wanted({from, to})) pairs.insert({from, to});
      }
    }
    return pairs;
  }
  void plan_pairs(const std::function<bool(Pair)>& wanted) { plan().pairs = pairs_where(wanted); }

  void fail_when(const Rule& rule) {
    behaviours.emplace_back([rule](Pair pair, Attempt& attempt) {
      if (!rule(pair, attempt)) return;
      attempt.outcome = Outcome::fail;
      attempt.fault = FaultKind::stall;
      attempt.reason = "no progress";
    });
  }
  void break_path(Pair broken) {
    fail_when([broken](Pair pair, const Attempt& attempt) {
      return pair == broken || (!attempt.directed && pair == Pair{broken.target, broken.initiator});
    });
  }

  // A case's name gives its operation and size; both.* is undirected.
  Attempt& attempt(Pair pair, const std::string& name, Purpose purpose = Purpose::planned,
                   bool alone = false, std::uint32_t repetition = 0) {
    Attempt made{.id = run.record.id + "-" + std::to_string(run.attempts.size()),
                 .time = Timestamp{std::chrono::milliseconds{run.attempts.size()}},
                 .case_name = name,
                 .op = name.find("get") == std::string::npos ? "put" : "get",
                 .bytes = name.ends_with(".1k") ? 1_KiB : 64_KiB,
                 .initiator = plan().devices[pair.initiator],
                 .target = plan().devices[pair.target],
                 .directed = !name.starts_with("both."),
                 .purpose = purpose,
                 .repetition = repetition,
                 .outcome = Outcome::pass,
                 .alone = alone};
    for (const Behaviour& behaviour : behaviours) behaviour(pair, made);
    return run.attempts.emplace_back(std::move(made));
  }

  void run_plan() {
    for (std::uint32_t repetition = 0; repetition < plan().repeat; ++repetition) {
      for (const Pair pair : plan().pairs.list()) run_pair(pair, repetition);
    }
  }

  // Returns the number of waves.
  int follow_up() {
    int waves = 0;
    for (; waves < max_follow_up_waves; ++waves) {
      const std::vector<FollowUp> wanted = next_tests(run, allowed);
      if (wanted.empty()) break;
      for (const FollowUp& next : wanted) {
        attempt(next.pair, next.case_name, next.purpose, next.alone);
        asked.push_back(next);
      }
    }
    return waves;
  }

  [[nodiscard]] Summary summary() const { return summarize({&run, 1}); }
  Summary run_all() {
    run_plan();
    follow_up();
    return summary();
  }

  StoredRun run;
  PairSet allowed;
  std::vector<Behaviour> behaviours;
  std::vector<FollowUp> asked;
  int retests = 2;

 private:
  void run_pair(Pair pair, std::uint32_t repetition) {
    int small_failures = 0;
    bool retested = false;
    for (const std::string& name : plan().cases) {
      Attempt& made = attempt(pair, name, Purpose::planned, false, repetition);
      if (small_failures == 2) made.outcome = Outcome::skip;
      if (made.outcome != Outcome::fail) continue;
      small_failures += name.ends_with(".1k") ? 1 : 0;
      for (int count = 0; count < retests && !retested; ++count) {
        attempt(pair, name, Purpose::retest);
      }
      retested = true;
    }
  }
};

// "path 5 6": a kind, and the numbers of its devices.
template <class FindingOrCandidate>
std::string brief(const FindingOrCandidate& finding) {
  std::string text{name_of(finding.kind)};
  for (const std::string& device : finding.devices) {
    text += " " + device.substr(device.find_last_not_of("0123456789") + 1);
  }
  return text;
}

template <class FindingOrCandidate>
std::vector<std::string> briefs(const std::vector<FindingOrCandidate>& findings) {
  std::vector<std::string> all;
  all.reserve(findings.size());
  for (const auto& finding : findings) all.push_back(brief(finding));
  return all;
}

// All that a report would print of it.
inline std::string text_of(const Finding& finding) {
  std::string text = finding.summary + "\n";
  for (const Observation& line : finding.lines())
    text += line.label + ": " + line.text + line.command + "\n";
  return text;
}

}  // namespace pairqual
