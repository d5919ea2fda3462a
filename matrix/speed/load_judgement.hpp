// Which flows suffer from the load, and which runs would settle the doubtful ones.
#pragma once

#include <set>

#include "matrix/speed/load_flows.hpp"

namespace pairqual::diagnosis {

enum class FlowState : std::uint8_t {
  fine,
  unrepeated,  // it was slow, in too few trials to be sure
  suffers,     // it failed, or was slow in every trial; what it does alone is not known
  congested,   // the same, and it does better alone
  bad_alone,   // it fails, or is as slow, with no load
};

struct JudgedFlow {
  Flow flow;
  FlowState state = FlowState::fine;
  double like_gbps = 0;  // the best figure of flows between similar ports, loaded or alone
};

struct LoadJudgement {
  std::vector<Trial> trials;
  std::vector<JudgedFlow> flows;
  std::set<RoundIndex> to_repeat;
  std::vector<const Row*>
      baselines;  // to run alone: one for each kind of flow that has no such run
};

LoadJudgement judge_load(const AttemptTable& table, std::uint32_t run);

}  // namespace pairqual::diagnosis
