#include "matrix/history/run_joiner.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/json.hpp"
#include "base/sorted.hpp"
#include "matrix/history/measures.hpp"
#include "matrix/outcomes/same_test.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

// `attempts` are by link.
std::size_t runs_that_hold(std::size_t wanted, std::span<const Attempt> attempts) {
  std::size_t runs = 1;
  for (std::size_t first = 0, end = 0; first < attempts.size(); first = end) {
    end = first + 1;
    while (end < attempts.size() && on_same_link(attempts[first], attempts[end])) ++end;
    runs = std::max(runs, (wanted + end - first - 1) / (end - first));
  }
  return runs;
}

// Those by which any pass may have to clear or make up for something.
std::vector<MissedLimits> limits_to_meet(const RunJoiner::RunsByNumber& runs) {
  std::vector<MissedLimits> all;
  const auto add = [&](const TestedAs& tested) {
    MissedLimits limits{tested};
    const auto is_same = [&](const MissedLimits& other) {
      return other.include(limits) && limits.include(other);
    };
    if (!limits.text().empty() && std::ranges::none_of(all, is_same))
      all.push_back(std::move(limits));
  };
  for (const auto& [number, run] : runs) {
    TestedAs tested{run.record, {}};
    add(tested);
    for (const Attempt& attempt : run.attempts) {
      tested.attempt = &attempt;
      if (attempt.outcome != Outcome::pass) add(tested);
    }
  }
  return all;
}

void for_each_card(const RunRecord& record, const auto& visit) {
  for (const Inventory& inventory : record.inventories) {
    for (const HostInventory& host : inventory.hosts) {
      for (const DeviceInventory& device : host.devices) {
        if (const std::string key = card_key(device); !key.empty()) visit(key, device);
      }
    }
  }
}

// A history names a card after its last host, which changes the pairs that are like each other.
std::set<std::string> moved_cards(const RunJoiner::RunsByNumber& runs) {
  std::map<std::string, std::string> hosts;
  std::set<std::string> moved;
  for (const auto& [number, run] : runs) {
    for_each_card(run.record, [&](const std::string& key, const DeviceInventory& device) {
      const std::string host = DeviceName::parse(device.name).host;
      if (hosts.try_emplace(key, host).first->second != host) moved.insert(key);
    });
  }
  return moved;
}

std::set<std::string> load_cases_of(const RunJoiner::RunsByNumber& runs) {
  std::set<std::string> cases;
  for (const auto& [number, run] : runs) {
    for (const LoadRound& round : run.record.plan.load) cases.insert(round.case_name);
  }
  return cases;
}

}  // namespace

void RunJoiner::add(std::size_t number, StoredRun run, std::optional<RunLikeness> likeness) {
  StoredRun& added = runs_.emplace(number, std::move(run)).first->second;
  const bool goes_on = open_ && likeness && likeness->first > open_->stretch.last &&
                       !rules_.has_break(open_->stretch.first, likeness->last) &&
                       likeness->outline == open_->likeness.outline;
  if (!goes_on) {
    close();
    share_hosts(added);
    if (likeness) open(number, std::move(*likeness));
    return;
  }
  Stretch& stretch = open_->stretch;
  stretch.last = likeness->last;
  stretch.ids.push_back(added.record.id);
  stretch.staying.push_back(number);
  open_->latest_positions.push_back(std::move(likeness->positions));
  if (open_->latest_positions.size() <= open_->latest_runs) return;
  take_in(runs_.extract(stretch.staying[1]).mapped(), open_->latest_positions.front());
  stretch.staying.erase(stretch.staying.begin() + 1);
  open_->latest_positions.pop_front();
}

// The runs that stay mostly list the same hosts as the one before.
void RunJoiner::share_hosts(StoredRun& run) {
  for (Inventory& inventory : run.record.inventories) {
    std::string text = to_json_line(inventory.hosts);
    if (text != last_hosts_text_) {
      inventory.hosts.share();
      last_hosts_ = inventory.hosts;
      last_hosts_text_ = std::move(text);
    }
    inventory.hosts = last_hosts_;
  }
}

void RunJoiner::open(std::size_t number, RunLikeness likeness) {
  const StoredRun& run = runs_.at(number);
  const std::vector<Extremes> own = transformed(run.attempts, [](const Attempt& attempt) {
    return Extremes{attempt.gbps.value_or(0), attempt.latency ? attempt.latency->p50_us : 0,
                    attempt.seconds};
  });
  const std::size_t latest_runs = runs_that_hold(rules_.latest_attempts, likeness.outline.attempts);
  Stretch stretch{{number}, {run.record.id}, likeness.first, likeness.last, own, own};
  open_ = OpenStretch{std::move(stretch), std::move(likeness), latest_runs};
  open_->between.by_attempt.resize(run.attempts.size());
}

void RunJoiner::take_in(const StoredRun& run, const std::vector<std::uint32_t>& positions) {
  Stretch& stretch = open_->stretch;
  ++runs_.at(stretch.staying.front()).weight;
  Timestamp first_figure = Timestamp::max();
  for (std::size_t place = 0; place < positions.size(); ++place) {
    const Attempt& attempt = run.attempts[positions[place]];
    const std::uint32_t standing_in = open_->likeness.positions[place];
    AlikeRuns::Others& others = open_->between.by_attempt[standing_in];
    Extremes& worst = stretch.worst[standing_in];
    Extremes& best = stretch.best[standing_in];
    others.seconds += attempt.seconds;
    worst.seconds = std::max(worst.seconds, attempt.seconds);
    best.seconds = std::min(best.seconds, attempt.seconds);
    if (const auto speed = trend_speed(attempt, TrendFigure::gbps)) {
      others.of_gbps.push_back(static_cast<float>(*speed));
      worst.gbps = std::min(worst.gbps, *attempt.gbps);
      best.gbps = std::max(best.gbps, *attempt.gbps);
    }
    if (const auto speed = trend_speed(attempt, TrendFigure::latency_us)) {
      others.of_latency.push_back(static_cast<float>(*speed));
      worst.latency_us = std::max(worst.latency_us, attempt.latency->p50_us);
      best.latency_us = std::min(best.latency_us, attempt.latency->p50_us);
    }
    if (attempt.gbps || attempt.latency) first_figure = std::min(first_figure, *attempt.time);
  }
  if (first_figure != Timestamp::max()) open_->between.first_figures.push_back(first_figure);
}

void RunJoiner::close() {
  std::optional<OpenStretch> ended = std::exchange(open_, std::nullopt);
  if (!ended) return;
  const std::span<const std::size_t> staying = ended->stretch.staying;
  for (const std::size_t number : staying.subspan(1)) share_hosts(runs_.at(number));
  StoredRun& first = runs_.at(staying.front());
  if (first.weight == 1) return;
  for (Attempt& attempt : first.attempts) attempt.weight = first.weight;
  // A copy has no spare room.
  first.alike = std::make_shared<const AlikeRuns>(ended->between);
  closed_.push_back(std::move(ended->stretch));
}

// Those of other runs: imports, wrong clocks, and jobs that ran at the same time.
bool RunJoiner::find_times_inside() {
  std::vector<std::pair<Timestamp, std::size_t>> times;
  for (const auto& entry : runs_)
    for_each_time(entry.second, [&](Timestamp time) { times.emplace_back(time, entry.first); });
  std::ranges::sort(times);
  std::vector<Timestamp> inside;
  for (const Stretch& stretch : closed_) {
    for (auto one = std::ranges::lower_bound(times, std::pair{stretch.first, std::size_t{0}});
         one != times.end() && one->first <= stretch.last; ++one) {
      if (!contains(stretch.staying, one->second)) inside.push_back(one->first);
    }
  }
  sort_unique(inside);
  add_to_sorted(rules_.breaks, inside);
  return !inside.empty();
}

bool RunJoiner::find_stretches_to_keep_whole() {
  const std::vector<MissedLimits> all_limits = limits_to_meet(runs_);
  const std::set<std::string> moved = moved_cards(runs_);
  const std::set<std::string> load_cases = load_cases_of(runs_);
  const std::size_t known = rules_.whole.size();
  for (const Stretch& stretch : closed_) {
    const StoredRun& run = runs_.at(stretch.staying.front());
    const auto meets = [&](const MissedLimits& limits, Attempt attempt, const Extremes& figures) {
      attempt.seconds = figures.seconds;
      if (attempt.gbps) attempt.gbps = figures.gbps;
      if (attempt.latency) attempt.latency->p50_us = figures.latency_us;
      TestedAs tested{run.record, attempt.case_name};
      tested.attempt = &attempt;
      return limits.met_by(tested);
    };
    bool differ = false;
    for (std::size_t at = 0; at < run.attempts.size() && !differ; ++at) {
      const Attempt& attempt = run.attempts[at];
      differ = load_cases.contains(attempt.case_name) ||
               std::ranges::any_of(all_limits, [&](const MissedLimits& limits) {
                 return meets(limits, attempt, stretch.worst[at]) !=
                        meets(limits, attempt, stretch.best[at]);
               });
    }
    for_each_card(run.record, [&](const std::string& key, const DeviceInventory&) {
      differ = differ || (!run.attempts.empty() && moved.contains(key));
    });
    if (differ) rules_.whole.insert(stretch.ids.begin(), stretch.ids.end());
  }
  return rules_.whole.size() > known;
}

// Which copy of a run counts depends on their attempts.
bool RunJoiner::find_copies() {
  std::map<std::string_view, std::size_t> copies;
  std::set<std::size_t> in_stretches;
  for (const Stretch& stretch : closed_) {
    for (const std::string& id : stretch.ids) ++copies[id];
    in_stretches.insert(stretch.staying.begin(), stretch.staying.end());
  }
  for (const auto& [number, run] : runs_) {
    const auto joined = copies.find(run.record.id);
    if (joined != copies.end() && !in_stretches.contains(number)) ++joined->second;
  }
  std::erase_if(copies, [](const auto& entry) { return entry.second == 1; });
  for (const auto& entry : copies) rules_.whole.emplace(entry.first);
  return !copies.empty();
}

std::optional<RunJoiner::RunsByNumber> RunJoiner::finish() {
  close();
  if (closed_.empty()) return std::move(runs_);
  // Each of them adds to the rules.
  const std::array found{find_times_inside(), find_stretches_to_keep_whole(), find_copies()};
  if (contains(found, true)) return std::nullopt;
  return std::move(runs_);
}

}  // namespace pairqual
