// The steps of judging load rounds: read the flows, judge them, and find where they suffer.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/speed/listed_ports.hpp"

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
  bool passes = false;         // in one of those tries
  std::optional<double> gbps;  // the best of them, if the case measures that
  bool fails = false;          // in any case
};

enum class FlowState : std::uint8_t {
  fine,
  unrepeated,  // it was slow, in too few trials to be sure
  suffers,     // it failed, or was slow in every trial; what it does alone is not known
  congested,   // the same, and it does better alone
  bad_alone,   // it fails, or is as slow, with no load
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
  FlowState state = FlowState::fine;

  [[nodiscard]] bool failed() const { return witness->attempt->outcome == Outcome::fail; }
};

struct LoadResults {
  std::vector<Trial> trials;  // by number
  std::vector<Flow> flows;    // those with a witness
  std::set<RoundIndex> to_repeat;
  std::vector<const Row*>
      baselines;  // to run alone: one for each kind of flow that has no such run
};

// A failure under load that no planned round accounts for is a flow of its own.
LoadResults read_load_results(const AttemptTable& table, std::uint32_t run);

// The same, with the flows' states, `to_repeat` and `baselines`.
LoadResults judge_load(const AttemptTable& table, const ListedPorts& ports, std::uint32_t run);

enum class SiteKind : std::uint8_t { device, host, leaf_switch };

struct Bottleneck {
  SiteKind kind = SiteKind::device;
  std::vector<std::string> sites;    // empty if the flows have no site in common
  std::vector<DeviceIndex> devices;  // the flows' ends at those sites, or all their ends
  std::vector<const Flow*> flows;
  std::size_t fine_there = 0;  // flows that touch those sites and do not suffer
};

// Each suffering flow is in exactly one of them.
std::vector<Bottleneck> find_bottlenecks(const AttemptTable& table,
                                         std::span<const Flow* const> suffering,
                                         std::span<const Flow* const> fine);

}  // namespace pairqual::diagnosis
