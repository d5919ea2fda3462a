// What is to run, on which pairs, and how often.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cases/catalogue.hpp"
#include "matrix/plan/pair_plan.hpp"
#include "matrix/records/variant.hpp"

namespace pairqual {

// When workers are replaced although nothing went wrong.
enum class Isolation : std::uint8_t { none, pair, each_case };
constexpr auto names_of(Isolation) {
  return names("none", "pair", "case");
}

struct UserCommand {
  std::vector<std::string> words;  // none with --step
  Seconds timeout{300};
};

struct PlannedVariant {
  Variant variant;
  Variant link;  // those of its values that hold for every case
};

struct PlanOptions {
  PairRequest pairs;
  std::vector<Case> cases;             // the load cases come last
  bool cases_named = false;            // so each always runs, and one that cannot is a skip
  std::optional<UserCommand> command;  // of `exec`, whose cases have only names
  std::uint32_t repeat = 1;
  std::optional<Seconds> duration;
  std::optional<Seconds> time_limit;
  std::uint64_t seed = 0;
  std::uint32_t retests = 2;
  bool exhaustive = false;  // no pair is skipped for a known cause
  bool stop_on_fault = false;
  Isolation isolation = Isolation::none;
  bool names_pkey = false;  // by --pkey-index
  bool dry_run = false;
  std::map<std::string, PlannedVariant> varied;  // by the case's name

  [[nodiscard]] PlannedVariant varied_at(std::size_t case_index) const {
    const auto found = varied.find(cases[case_index].name);
    return found == varied.end() ? PlannedVariant{} : found->second;
  }
  [[nodiscard]] Variant variant_of(std::size_t case_index) const {
    return varied_at(case_index).variant;
  }
  [[nodiscard]] Interned plain_name(std::size_t case_index) const {
    return variant_of(case_index).removed_from(cases[case_index].name);
  }

  // When attempts have to be given up. The rest of the time limit is for writing the reports.
  [[nodiscard]] std::optional<Seconds> end_of_attempts() const {
    if (!time_limit) return std::nullopt;
    return *time_limit - std::clamp(*time_limit / 20, Seconds{0.25}, Seconds{10});
  }

  // Those that run on every pair.
  [[nodiscard]] std::span<const Case> pair_cases() const {
    std::size_t count = cases.size();
    while (count > 0 && cases[count - 1].load != Load::none) --count;
    return std::span{cases}.first(count);
  }
  [[nodiscard]] std::span<const Case> load_cases() const {
    return std::span{cases}.subspan(pair_cases().size());
  }
  [[nodiscard]] std::optional<std::size_t> index_of_case(std::string_view name) const {
    for (std::size_t index = 0; index < cases.size(); ++index) {
      if (cases[index].name == name) return index;
    }
    return std::nullopt;
  }
};

}  // namespace pairqual
