#include "harness/supervisor/rank_watch.hpp"

#include "base/sorted.hpp"

namespace pairqual {
namespace {

// How far apart one signal may reach the ranks of a job.
constexpr Seconds signals_spread{0.4};

}  // namespace

RankWatch::RankWatch(Rank own, Rank size) {
  for (Rank rank = 0; rank < size; ++rank) {
    if ((rank == conductor_rank) != (own == conductor_rank)) silence_[rank] = {};
  }
}

std::vector<Rank> RankWatch::watched() const {
  return transformed(silence_, [](const auto& entry) { return entry.first; });
}

void RankWatch::lose(Rank rank) {
  lost_.insert(rank);
  silence_.erase(rank);
  leaving_since_.erase(rank);
}

void RankWatch::hear(Rank rank) {
  if (const auto entry = silence_.find(rank); entry != silence_.end()) entry->second = {};
}

std::vector<Rank> RankWatch::beat(Seconds allowed) {
  std::vector<Rank> silent;
  for (auto& [rank, silence] : silence_) {
    if ((silence += heartbeat_interval) > allowed) silent.push_back(rank);
  }
  return silent;
}

void RankWatch::hear_leaving(Rank rank, Seconds now) {
  hear_answer(rank);
  leaving_since_.emplace(rank, now);
}

std::vector<Rank> RankWatch::unanswered() const {
  std::vector<Rank> ranks = watched();
  std::erase_if(ranks, [&](Rank rank) { return answered_.contains(rank); });
  return ranks;
}

std::vector<Rank> RankWatch::singled_out(Seconds now) const {
  std::vector<Rank> ranks;
  for (const auto& [rank, since] : leaving_since_) {
    if (now - since > signals_spread) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace pairqual
