// Takes a pair's locks before each attempt of another runner, and gives them up after it.
#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "harness/runners/runner.hpp"

namespace pairqual {
namespace {

class LockRunner final : public Runner {
 public:
  LockRunner(const RunnerContext& context, std::unique_ptr<Runner> inner)
      : Runner{context}, inner_{std::move(inner)} {}

  void start(Task task) override {
    Claim& claim = claims_[task.pair.initiator];
    claim = {.task = std::move(task), .since = cluster_.elapsed()};
    ask(claim);
    advance();
  }

  void on_message(RankMessage&& message) override {
    if (const auto* const reply = std::get_if<BriefLockReply>(&message)) {
      on_reply(*reply);
    } else {
      inner_->on_message(std::move(message));
    }
    advance();
  }

  void attend() override {
    inner_->attend();
    advance();
  }

  void abandon(std::optional<Rank> rank) override {
    inner_->abandon(rank);
    for (auto& entry : claims_) {
      Claim& claim = entry.second;
      const bool needs_it =
          needs_rank(claim.task, rank) || std::ranges::any_of(both_ends, [&](End end) {
            return keepers_[claim.task.pair[end]] == rank;
          });
      if (needs_it && !claim.running && !claim.ended) claim.ended = Ended{claim.task};
    }
    advance();
  }

  void close_devices(const std::vector<bool>& usable) override { inner_->close_devices(usable); }
  [[nodiscard]] bool busy() const override { return !claims_.empty() || inner_->busy(); }

  [[nodiscard]] std::vector<Pair> pairs_under_way() const override {
    return inner_->pairs_under_way();
  }

  [[nodiscard]] bool has_direction(const Case& workload) const override {
    return inner_->has_direction(workload);
  }

 private:
  // Longer than a rank gives way for, so that only a run which stays costs a pair its turn.
  static constexpr Seconds lock_timeout{1.5};
  static constexpr Seconds retry_interval{0.1};

  struct Claim {
    Task task;
    Seconds since{};
    std::set<std::uint64_t> awaited;  // the serials of its requests
    std::map<Rank, std::vector<std::string>> held;
    PerEnd<bool> refused;
    std::optional<Seconds> retry_at;
    bool running = false;
    std::optional<Ended> ended;
  };

  void ask(Claim& claim) {
    claim.refused = {};
    claim.retry_at.reset();
    std::map<Rank, BriefLockRequest> requests;
    for (const End end : both_ends) {
      const DeviceIndex device = claim.task.pair[end];
      const std::optional<Rank> keeper = keepers_[device];
      if (!keeper || !claim.task.skip_reason.empty()) continue;
      // The device's own rank may have gone on.
      if (cluster_.is_lost(*keeper))
        return give_up(claim, {end == End::initiator, end == End::target});
      requests[*keeper].devices.push_back(fleet_.devices[device].name.on_host());
    }
    for (auto& [rank, request] : requests) {
      claim.awaited.insert(request.serial = ++last_serial_);
      asked_[request.serial] = {rank, claim.task.pair.initiator};
      cluster_.send(rank, std::move(request));
    }
    if (requests.empty()) settle(claim);
  }

  void on_reply(const BriefLockReply& reply) {
    const auto asked = asked_.extract(reply.serial);
    if (asked.empty()) return;
    const auto [rank, initiator] = asked.mapped();
    const auto entry = claims_.find(initiator);
    if (entry == claims_.end() || entry->second.awaited.erase(reply.serial) == 0) {
      if (reply.refused.empty()) cluster_.send(rank, BriefLockRelease{reply.devices});
      return;  // it was abandoned
    }
    Claim& claim = entry->second;
    if (reply.refused.empty()) claim.held[rank] = reply.devices;
    for (const End end : both_ends) {
      const DeviceIndex device = claim.task.pair[end];
      claim.refused[end] |= keepers_[device] == rank &&
                            contains(reply.refused, fleet_.devices[device].name.on_host());
    }
    if (claim.awaited.empty()) settle(claim);
  }

  // Every rank that was asked has answered.
  void settle(Claim& claim) {
    if (!claim.refused.initiator && !claim.refused.target) {
      claim.running = true;
      return inner_->start(claim.task);
    }
    release(claim);
    if (cluster_.elapsed() - claim.since > lock_timeout) return give_up(claim, claim.refused);
    claim.retry_at = cluster_.elapsed() + retry_interval;
  }

  static void give_up(Claim& claim, PerEnd<bool> in_use) {
    claim.ended = Ended{.task = claim.task, .in_use = in_use};
  }

  void release(Claim& claim) {
    for (auto& [rank, devices] : std::exchange(claim.held, {}))
      cluster_.send(rank, BriefLockRelease{std::move(devices)});
  }

  void advance() {
    for (auto& entry : claims_) {
      Claim& claim = entry.second;
      if (!claim.ended && claim.retry_at && cluster_.elapsed() >= *claim.retry_at) ask(claim);
    }
    while (std::optional<Ended> ended = inner_->take_ended())
      claims_.at(ended->task.pair.initiator).ended = std::move(ended);
    for (auto entry = claims_.begin(); entry != claims_.end();) {
      Claim& claim = entry->second;
      if (!claim.ended) {
        ++entry;
        continue;
      }
      release(claim);
      ended_.push_back(std::move(*claim.ended));
      entry = claims_.erase(entry);
    }
  }

  std::unique_ptr<Runner> inner_;
  std::vector<std::optional<Rank>> keepers_ = fleet_.lock_keepers();
  std::map<DeviceIndex, Claim> claims_;  // by initiator, since a device is in one pair at a time
  std::map<std::uint64_t, std::pair<Rank, DeviceIndex>> asked_;  // by serial, until answered
};

}  // namespace

std::unique_ptr<Runner> with_brief_locks(const RunnerContext& context,
                                         std::unique_ptr<Runner> runner) {
  return std::make_unique<LockRunner>(context, std::move(runner));
}

}  // namespace pairqual
