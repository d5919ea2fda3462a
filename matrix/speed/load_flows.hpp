// What one run measured under load, gathered by round and by target.
#pragma once

#include <optional>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

using RoundIndex = std::uint32_t;  // into Plan::load
inline constexpr RoundIndex unplanned_round = UINT32_MAX;

// One running of a planned round.
struct Trial {
  std::uint32_t number = 0;  // its attempts' load_round
  RoundIndex round = 0;
  std::vector<const Row*> rows;
};

// What one pair did with no load round under way.
struct Unloaded {
  bool tried_alone = false;    // in the case of its flow
  std::optional<double> gbps;  // the best of those tries
  bool fails = false;          // in any case
};

// What one target receives in one planned round: from one sender, or from many.
struct Flow {
  RoundIndex round = 0;
  CaseIndex workload = 0;
  DeviceIndex target = 0;
  std::vector<DeviceIndex> senders;
  std::optional<double> gbps;    // its senders' sum, in the trial where that was highest
  std::uint32_t tries = 0;       // the trials that gave such a sum
  std::vector<const Row*> rows;  // of all trials
  // The first failure that is not known to be one end's own; else the fastest sender's pass. Its
  // pair represents the flow when that is run alone.
  const Row* witness = nullptr;
  Unloaded unloaded;  // the witness's pair

  [[nodiscard]] bool failed() const { return witness->attempt->outcome == Outcome::fail; }
};

struct LoadResults {
  std::vector<Trial> trials;  // by number
  std::vector<Flow> flows;    // those with a witness
};

// A failure under load that no planned round accounts for is a flow of its own.
LoadResults read_load_results(const AttemptTable& table, std::uint32_t run);

}  // namespace pairqual::diagnosis
