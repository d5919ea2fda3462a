// What `pairqual run` was asked to do.
#pragma once

#include "cases/catalogue.hpp"
#include "harness/conductor/fleet.hpp"
#include "matrix/pair_plan.hpp"
#include "matrix/run_record.hpp"

namespace pairqual {

// When workers are replaced although nothing went wrong.
enum class Isolation : std::uint8_t { none, pair, each_case };
constexpr auto names_of(Isolation) {
  return names("none", "pair", "case");
}

struct RunOptions {
  std::vector<std::string> command;
  std::map<std::string, std::string> labels;
  std::string host_name;

  SurveyRequest survey;
  std::string devices;
  PairRequest pairs;

  std::vector<Case> cases;
  bool cases_named = false;  // so each always runs, and one that cannot is a skip
  std::uint32_t repeat = 1;
  std::optional<Seconds> duration;
  std::uint64_t seed = 0;
  std::uint32_t retests = 2;
  Isolation isolation = Isolation::none;

  GidChoices gids;
  LinkSettings link;
  Seconds stall_timeout{2};
  Seconds error_wait{3};
  SupervisionSettings supervision;
  bool stop_on_fault = false;
  std::vector<InjectionRule> injections;

  std::optional<double> min_gbps;
  std::optional<double> max_latency_us;
  DegradationLimits degradation;
  bool strict = false;

  std::string out;
  std::string resume;
  std::string baseline;
  bool dry_run = false;

  // The flags given that change the conditions of an attempt, as separate words.
  std::vector<std::string> reproduce_flags;
  // Every setting that can change a result, as it is in force.
  std::map<std::string, std::string> settings;

  [[nodiscard]] bool synthetic() const {
    return survey.backend == Backend::sim || !injections.empty();
  }
};

}  // namespace pairqual
