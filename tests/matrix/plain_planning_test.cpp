// The planner and the scheduler take short cuts. Models that look at every pair must agree with
// them, pair for pair, since a seed replays a run.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/random.hpp"
#include "base/text.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/plan/pair_plan.hpp"
#include "matrix/plan/pair_scheduler.hpp"

namespace pairqual {
namespace {

template <class T>
T one_among(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(choices.size())];
}

template <class T>
void mix_up(std::vector<T>& items, Random& random) {
  for (std::size_t left = items.size(); left > 1; --left)
    std::swap(items[left - 1], items[random.below(left)]);
}

struct RandomJob {
  explicit RandomJob(Random& random) {
    const auto hosts = one_among<std::uint64_t>(random, {1, 2, 5, 32});
    const bool mixed = random.chance(0.3);
    for (std::uint64_t host = 0; host < hosts; ++host) {
      for (auto card = 1 + random.below(6); card-- > 0;) {
        devices.push_back(
            DeviceName::parse("h" + std::to_string(host) + "/c" + std::to_string(card)));
        fabrics.emplace_back(mixed ? one_among(random, {"", "E", "E a", "E b", "IB"}) : "E");
        request.rails.push_back(random.chance(0.1) ? "other" : devices.back().device);
      }
    }
    request.modes =
        PairModes::parse(one_among(random, {"all", "all", "intra-host", "inter-host", "rail",
                                            "loopback", "rail,loopback", "@f"}));
    if (random.chance(0.7)) request.modes.sample = one_among<std::uint32_t>(random, {1, 2, 4, 7});
    request.seed = random.next();
    request.undirected = random.chance(0.2);
    request.both_ways = random.chance(0.2);
    if (random.chance(0.3)) request.from = one_among(random, {"h0/*", "c0", "h0/c0"});
    if (random.chance(0.3)) request.to = one_among(random, {"h0/*", "c0", "h0/c0"});
    if (hosts > 2 && random.chance(0.3)) request.groups = "h0/*,h2/*;^h0/*,h1/*,h2/*";
    add_named_pairs(random);
  }

  void add_named_pairs(Random& random) {
    const auto any = [&] { return static_cast<DeviceIndex>(random.below(devices.size())); };
    std::set<Pair> refused;
    for (auto left = random.below(30); left > 0; --left) {
      if (random.chance(0.2)) refused.insert({any(), any()});
      const Pair pair = *listed.insert({any(), any()}).first;
      request.file_content += join(std::vector<std::string>{devices[pair.initiator].full(),
                                                            devices[pair.target].full(), "\n"},
                                   " ");
    }
    request.without_access = {refused.begin(), refused.end()};
  }

  std::vector<DeviceName> devices;
  std::vector<std::string> fabrics;
  std::set<Pair> listed;
  PairRequest request;
};

class PlainPlan {
 public:
  explicit PlainPlan(const RandomJob& job) : job_{job} {
    for (DeviceIndex a = 0; a < count_; ++a) {
      for (DeviceIndex b = 0; b < count_; ++b) {
        if (!is_wanted(a, b) || !share_a_group(a, b)) continue;
        if (!may_meet(job.fabrics[a], job.fabrics[b]) ||
            std::ranges::count(request_.without_access, Pair{a, b}) > 0) {
          ++not_applicable;
        } else if (!request_.undirected || !allowed.contains({b, a})) {
          allowed.insert({a, b});
        }
      }
    }
    if (request_.modes.sample) draw_sample();
    for (const Pair pair : allowed.list()) {
      if (!request_.modes.sample || pair.initiator == pair.target) planned.insert(pair);
    }
    if (!request_.from.empty() || !request_.to.empty() || !request_.modes.file.empty()) return;
    for (DeviceIndex device = 0; device < count_; ++device) allowed.insert({device, device});
  }

 private:
  [[nodiscard]] bool is_wanted(DeviceIndex a, DeviceIndex b) const {
    const PairModes& modes = request_.modes;
    if (!(from_[a] && to_[b]) && !(request_.both_ways && from_[b] && to_[a])) return false;
    if (a == b && modes.loopback) return true;
    if (!modes.file.empty() && !job_.listed.contains({a, b})) return false;
    if (a == b) {
      const bool one_device = from_ == to_ && std::count(to_.begin(), to_.end(), true) == 1;
      return (one_device || !modes.file.empty()) && !modes.inter_host && !modes.rail;
    }
    if (!modes.between_devices) return false;
    if (job_.devices[a].host == job_.devices[b].host) return !modes.inter_host && !modes.rail;
    return !modes.intra_host && (!modes.rail || request_.rails[a] == request_.rails[b]);
  }

  [[nodiscard]] bool share_a_group(DeviceIndex a, DeviceIndex b) const {
    const auto group_of = [&](DeviceIndex device) -> std::int64_t {
      const std::string& host = job_.devices[device].host;
      if (host == "h1") return device;
      return host == "h0" || host == "h2" ? -1 : -2;
    };
    return request_.groups.empty() || group_of(a) == group_of(b);
  }

  void draw_sample() {
    std::vector<DeviceIndex> ring(count_);
    std::iota(ring.begin(), ring.end(), 0);
    Random random{request_.seed};
    mix_up(ring, random);
    std::vector<int> targeted(count_);
    for (std::size_t turn = 0; turn < *request_.modes.sample * count_; ++turn) {
      std::optional<Pair> best;
      for (std::size_t step = 1; step < count_; ++step) {
        const Pair pair{ring[turn % count_], ring[(turn + step) % count_]};
        if (!allowed.contains(pair) || planned.contains(pair)) continue;
        if (!best || targeted[pair.target] < targeted[best->target]) best = pair;
      }
      if (!best) continue;
      planned.insert(*best);
      ++targeted[best->target];
    }
  }

  const RandomJob& job_;
  const PairRequest& request_ = job_.request;
  std::size_t count_ = job_.devices.size();
  std::vector<bool> from_ = DeviceLists{job_.devices, {}}.mask(request_.from);
  std::vector<bool> to_ = DeviceLists{job_.devices, {}}.mask(request_.to);

 public:
  PairSet allowed{count_};
  PairSet planned{count_};
  std::size_t not_applicable = 0;
};

TEST(PairPlan, IsWhatLookingAtEveryPairGives) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Random random{seed};
    const RandomJob job{random};
    const PairPlan plan = plan_pairs(job.request, job.devices, job.fabrics);
    const PlainPlan expected{job};
    ASSERT_TRUE(plan.allowed == expected.allowed);
    ASSERT_TRUE(plan.planned == expected.planned);
    ASSERT_EQ(plan.not_applicable, expected.not_applicable);
  }
}

class PlainScheduler {
 public:
  PlainScheduler(std::size_t devices, std::vector<Pair> order)
      : order_{std::move(order)}, waiting_{devices}, busy_(devices), left_(devices) {}

  void add(std::span<const Pair> pairs) {
    for (const Pair pair : pairs) {
      waiting_.insert(pair);
      for (const End end : both_ends) ++left_[pair[end]];
    }
    idle_.clear();
    fresh_.clear();
    for (auto device = static_cast<DeviceIndex>(busy_.size()); device-- > 0;) {
      if (!busy_[device]) give_back({device, device});
    }
  }

  std::optional<Pair> take(const PairScheduler::Admits& admits) {
    const std::optional<Pair> pair = order_.empty() ? best_fit(admits) : first_in_order(admits);
    if (!pair) return std::nullopt;
    busy_[pair->initiator] = busy_[pair->target] = true;
    drop(*pair);
    return pair;
  }

  void give_back(Pair pair) {
    for (const End end : both_ends) {
      busy_[pair[end]] = false;
      if (left_[pair[end]] > 0) fresh_.push_back(pair[end]);
      if (pair.initiator == pair.target) return;
    }
  }

  void withdraw(DeviceIndex device) {
    for (const Pair pair : waiting_.list()) {
      if (pair.initiator == device || pair.target == device) drop(pair);
    }
  }

  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }

 private:
  void drop(Pair pair) {
    waiting_.erase(pair);
    for (const End end : both_ends) --left_[pair[end]];
  }

  bool can_run(Pair pair, const PairScheduler::Admits& admits) {
    if (waiting_.contains(pair) && !admits(pair)) drop(pair);
    return waiting_.contains(pair);
  }

  std::optional<Pair> first_in_order(const PairScheduler::Admits& admits) {
    std::size_t passed_over = 0;
    for (const Pair pair : order_) {
      if (!busy_[pair.initiator] && !busy_[pair.target] && can_run(pair, admits)) return pair;
      if (waiting_.contains(pair) && ++passed_over == 4 * busy_.size()) break;
    }
    return std::nullopt;
  }

  std::optional<Pair> best_fit(const PairScheduler::Admits& admits) {
    while (!fresh_.empty()) {
      const DeviceIndex device = fresh_.back();
      fresh_.pop_back();
      std::optional<Pair> best;
      DeviceIndex partner = 0;
      for (const DeviceIndex other : idle_) {
        if (best && left_[other] <= left_[partner]) continue;
        const bool towards = can_run({other, device}, admits);
        if (!towards && !can_run({device, other}, admits)) continue;
        best = towards ? Pair{other, device} : Pair{device, other};
        partner = other;
      }
      if (best) {
        std::erase(idle_, partner);
        return best;
      }
      if (can_run({device, device}, admits)) return Pair{device, device};
      if (left_[device] > 0) idle_.push_back(device);
    }
    return std::nullopt;
  }

  std::vector<Pair> order_;
  PairSet waiting_;
  std::vector<bool> busy_;
  std::vector<std::size_t> left_;
  std::vector<DeviceIndex> idle_;
  std::vector<DeviceIndex> fresh_;
};

// Each pair that is handed out, and how many wait then. Pairs come in two lots and end in any
// order, some are refused, and now and then a device is withdrawn.
template <class Scheduler>
std::vector<std::pair<Pair, std::size_t>> course_of(Scheduler scheduler,
                                                    std::span<const Pair> pairs, Random random) {
  std::vector<std::pair<Pair, std::size_t>> course;
  std::vector<Pair> running;
  const auto admits = [&](Pair /*pair*/) { return random.chance(0.9); };
  std::span<const Pair> later = pairs.subspan(pairs.size() / 3);
  scheduler.add(pairs.first(pairs.size() / 3));
  while (true) {
    while (const auto pair = scheduler.take(admits)) {
      running.push_back(*pair);
      course.emplace_back(*pair, scheduler.waiting());
    }
    if (running.empty() && later.empty()) return course;
    if (running.empty() || random.chance(0.02)) {
      scheduler.add(std::exchange(later, {}));
      continue;
    }
    std::swap(running[random.below(running.size())], running.back());
    if (random.chance(0.02)) scheduler.withdraw(running.back().target);
    scheduler.give_back(running.back());
    running.pop_back();
  }
}

TEST(PairScheduler, HandsOutWhatLookingAtEveryPairGives) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Random random{seed};
    const auto count = one_among<DeviceIndex>(random, {3, 12, 40, 100});
    PairSet plan{count};
    for (auto left = count * (1 + random.below(count < 100 ? 10 : 3)); left > 0; --left) {
      plan.insert({static_cast<DeviceIndex>(random.below(count)),
                   static_cast<DeviceIndex>(random.below(count))});
    }
    std::vector<Pair> pairs = plan.list();
    mix_up(pairs, random);
    std::vector<Pair> order = seed % 2 == 0 ? pairs : std::vector<Pair>{};
    mix_up(order, random);
    const auto course = course_of(PairScheduler{PairSet{count}, order}, pairs, random);
    ASSERT_FALSE(course.empty());
    ASSERT_TRUE(course == course_of(PlainScheduler{count, order}, pairs, random));
  }
}

}  // namespace
}  // namespace pairqual
