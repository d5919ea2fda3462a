// Which of the ranks that this one depends on are still there. Rank 0 watches all the others, and
// they watch it.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "harness/protocol/rank_messages.hpp"

namespace pairqual {

class RankWatch {
 public:
  static constexpr Seconds heartbeat_interval{0.5};

  RankWatch(Rank own, Rank size);

  // Those that are not lost.
  [[nodiscard]] std::vector<Rank> watched() const;
  [[nodiscard]] bool is_lost(Rank rank) const { return lost_.contains(rank); }
  [[nodiscard]] bool any_lost() const { return !lost_.empty(); }
  void lose(Rank rank);

  void hear(Rank rank);
  // Counts one heartbeat of this process, so that a pause of the whole job loses no rank. Gives
  // those that have now been silent for longer than is allowed.
  std::vector<Rank> beat(Seconds allowed);

  void hear_answer(Rank rank) { answered_.insert(rank); }
  // That is an answer too: when a whole job is signalled, none of its ranks is to be named.
  void hear_leaving(Rank rank, Seconds now);
  [[nodiscard]] std::vector<Rank> unanswered() const;
  // Those that began to leave so long ago that their signal was not the whole job's.
  [[nodiscard]] std::vector<Rank> singled_out(Seconds now) const;

 private:
  std::map<Rank, Seconds> silence_;
  std::set<Rank> lost_;
  std::set<Rank> answered_;
  std::map<Rank, Seconds> leaving_since_;
};

}  // namespace pairqual
