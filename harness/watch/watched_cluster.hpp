// The job as a watcher's rounds see it. Whoever waits for a message also does the watcher's chores,
// and a rank that is lost stays known.
#pragma once

#include <functional>
#include <map>

#include "harness/protocol/rank_messages.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

class WatchedCluster final : public Cluster {
 public:
  WatchedCluster(Cluster& job, std::function<void()> chores)
      : job_{job}, chores_{std::move(chores)} {}

  [[nodiscard]] Rank size() const override { return job_.size(); }
  void send(Rank to, RankMessage message) override { job_.send(to, std::move(message)); }
  [[nodiscard]] Seconds elapsed() const override { return job_.elapsed(); }
  Timestamp now() override { return job_.now(); }
  [[nodiscard]] std::optional<std::string> interruption() const override {
    return job_.interruption();
  }
  [[nodiscard]] bool is_lost(Rank rank) const override { return job_.is_lost(rank); }
  void stop_workers() override { job_.stop_workers(); }

  std::optional<Delivery> receive(Seconds timeout) override {
    chores_();
    std::optional<Delivery> delivery = job_.receive(std::min(timeout, Seconds{0.1}));
    if (!delivery) return delivery;
    if (const auto* const hello = std::get_if<Hello>(&delivery->message))
      hosts_[delivery->from] = hello->host;
    if (std::holds_alternative<RankLost>(delivery->message)) note_loss(delivery->from);
    return delivery;
  }

  std::vector<Rank> ping_ranks() override {
    std::vector<Rank> absent = job_.ping_ranks();
    for (const Rank rank : absent) note_loss(rank);
    return absent;
  }

  // Every rank ends its workers and gives up its locks, and is then ready for another round.
  void restart_ranks() {
    for (Rank rank = 0; rank < size(); ++rank) send(rank, Restart{});
  }

  [[nodiscard]] std::size_t losses() const { return lost_.size(); }
  // The ranks of the hosts that have none left.
  [[nodiscard]] std::vector<LostRank> of_lost_hosts() const {
    std::vector<LostRank> ranks = lost_;
    for (const auto& entry : hosts_) {
      if (!is_lost(entry.first))
        std::erase_if(ranks, [&](const LostRank& lost) { return lost.host == entry.second; });
    }
    return ranks;
  }

 private:
  void note_loss(Rank rank) {
    const auto host = hosts_.find(rank);
    lost_.push_back({rank, host == hosts_.end() ? unknown_fact : host->second, now()});
  }

  Cluster& job_;
  std::function<void()> chores_;
  std::map<Rank, std::string> hosts_;
  std::vector<LostRank> lost_;
};

}  // namespace pairqual
