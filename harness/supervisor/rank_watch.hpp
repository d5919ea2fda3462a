// Which of the ranks that this one depends on are still there. Rank 0 watches all the others, and
// they watch it.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/sorted.hpp"
#include "harness/protocol/rank_messages.hpp"

namespace pairqual {

class RankWatch {
 public:
  static constexpr Seconds heartbeat_interval{0.5};

  RankWatch(Rank own, Rank size) {
    for (Rank rank = 0; rank < size; ++rank) {
      if ((rank == conductor_rank) == (own == conductor_rank)) continue;
      silence_[rank] = {};
      unheard_.insert(rank);
    }
  }

  // Those that are not lost.
  [[nodiscard]] std::vector<Rank> watched() const {
    return transformed(silence_, [](const auto& entry) { return entry.first; });
  }

  [[nodiscard]] bool is_lost(Rank rank) const { return lost_.contains(rank); }
  [[nodiscard]] bool any_lost() const { return !lost_.empty(); }

  void lose(Rank rank) {
    lost_.insert(rank);
    silence_.erase(rank);
    leaving_since_.erase(rank);
  }

  void hear(Rank rank) {
    if (const auto entry = silence_.find(rank); entry != silence_.end()) entry->second = {};
    unheard_.erase(rank);
  }

  [[nodiscard]] bool has_met_all() const { return unheard_.empty(); }

  // Counts one heartbeat of this process, so that a pause of the whole job loses no rank. Gives
  // those that have now been silent for longer than is allowed.
  std::vector<Rank> beat(Seconds allowed) {
    std::vector<Rank> silent;
    for (auto& [rank, silence] : silence_) {
      if ((silence += heartbeat_interval) > allowed) silent.push_back(rank);
    }
    return silent;
  }

  void hear_answer(Rank rank) { answered_.insert(rank); }

  // That is an answer too: when a whole job is signalled, none of its ranks is to be named.
  void hear_leaving(Rank rank, Seconds now) {
    hear_answer(rank);
    leaving_since_.emplace(rank, now);
  }

  [[nodiscard]] std::vector<Rank> unanswered() const {
    std::vector<Rank> ranks = watched();
    std::erase_if(ranks, [&](Rank rank) { return answered_.contains(rank); });
    return ranks;
  }

  // Those that began to leave so long ago that their signal was not the whole job's.
  [[nodiscard]] std::vector<Rank> singled_out(Seconds now) const {
    std::vector<Rank> ranks;
    for (const auto& [rank, since] : leaving_since_) {
      if (now - since > signals_spread) ranks.push_back(rank);
    }
    return ranks;
  }

 private:
  // How far apart one signal may reach the ranks of a job.
  static constexpr Seconds signals_spread{0.4};

  std::map<Rank, Seconds> silence_;
  std::set<Rank> unheard_;
  std::set<Rank> lost_;
  std::set<Rank> answered_;
  std::map<Rank, Seconds> leaving_since_;
};

}  // namespace pairqual
