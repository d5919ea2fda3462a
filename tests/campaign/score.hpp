// Holds findings against the planted faults. Parts that cover the same pairs of the whole cluster
// are the same answer.
#pragma once

#include "base/fields.hpp"
#include "tests/campaign/scenario.hpp"

namespace pairqual::campaign {

// A finding, as a user's script would read it.
struct Reported {
  struct Rival {
    std::string summary;

    void fields(auto& field) { BY_NAME(field, summary); }
  };

  std::string kind;
  std::vector<std::string> devices;
  std::vector<std::vector<std::string>> groups;
  std::vector<Rival> candidates;
  std::vector<std::string> cases;
  std::uint64_t failed = 0;
  std::string summary;
  std::string excuse;

  [[nodiscard]] bool is_definite() const { return kind != "ambiguous"; }
  void fields(auto& field) {
    BY_NAME(field, kind, devices, groups, candidates, cases, failed, summary, excuse);
  }
};

// Best first.
enum class Grade : std::uint8_t {
  exact,
  near,    // the right part, with the wrong direction or groups, or in several findings
  missed,  // a fault has no definite finding
  wrong,   // a definite finding names a part with no fault
};
constexpr auto names_of(Grade) {
  return names("exact", "near", "missed", "wrong");
}

struct Expected {
  FaultSet required = 0;
  FaultSet permitted = 0;  // an exact answer may name these; it includes `required`
  FaultSet blameless = 0;  // to name these is wrong
};

Grade grade_of(const Scenario& scenario, std::span<const Try> log, Expected expected,
               std::span<const Reported> findings);

// The devices whose every pair these faults cover. A partition may leave them out.
std::vector<bool> dead_devices(const Scenario& scenario, FaultSet faults);

std::string findings_text(const Layout& layout, std::span<const Reported> findings);

}  // namespace pairqual::campaign
