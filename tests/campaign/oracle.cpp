#include "tests/campaign/oracle.hpp"

#include <algorithm>
#include <cmath>

#include "base/sorted.hpp"
#include "tests/campaign/likelihood.hpp"
#include "tests/campaign/score.hpp"

namespace pairqual::campaign {
namespace {

constexpr double decisive_odds = 20;
// Where other faults leave a fault less than this share of the attempts to fail, they cover it:
// it would take hundreds of controls to show. The weakest fault by itself fails twice this share.
constexpr double least_visible_share = 0.095;
// A part that leaves more of a fault's failures to noise is no rival.
constexpr std::size_t max_failures_left_out = 4;
constexpr std::uint32_t max_devices_for_all_partitions = 8;

// One fault that struck, against all that could stand in its place.
class Contest {
 public:
  Contest(const Scenario& scenario, std::span<const Try> log, const PartList& parts,
          std::size_t index)
      : scenario_{scenario},
        layout_{scenario.layout},
        log_{log},
        parts_{parts},
        truth_{scenario.faults[index]},
        own_{1U << index},
        others_{Strikes{log}.hit & ~own_},
        given_others_{scenario, log, ~own_},
        allowed_{layout_.allowed.list()},
        last_step_{log.back().step},
        cover_{truth_.part.cover(layout_)},
        mates_(cover_.size()) {
    for (const Try& attempt : log) {
      if (attempt.causes == own_) failures_.push_back(attempt);
    }
    for (std::size_t other = 0; other < scenario.faults.size(); ++other) {
      const Planted& fault = scenario.faults[other];
      if ((others_ >> other & 1U) == 0 || is_case(fault) || is_case(truth_)) continue;
      const Cover cover = fault.part.cover(layout_);
      if (both_ways(layout_, cover) == both_ways(layout_, cover_)) mates_ = united(mates_, cover);
    }
    invisible_ = looks_like(nullptr);
  }

  std::optional<std::string> rival() {
    for_each_part([&](const Part& part) { enter(part); });
    if (!invisible_ && rivals_.empty()) return std::nullopt;
    double truth = weigh(truth_, {looks_like(&truth_), invisible_});
    if (invisible_ && united(mates_, cover_) != mates_) {
      if (auto name = rival_with_no_fault(truth)) return name;
    }
    for (const auto& [fault, spans] : same_answers_) truth = log_sum(truth, weigh(fault, spans));
    for (const auto& [fault, spans] : rivals_) {
      if (is_close(truth, weigh(fault, spans))) return fault.part.text(layout_);
    }
    return std::nullopt;
  }

 private:
  static bool is_case(const Planted& fault) { return fault.part.kind == Kind::one_case; }
  static bool is_close(double truth, double rival) {
    return truth - rival < std::log(decisive_odds);
  }

  // Noise explains its failures, or another fault does, with a longer span or a higher rate.
  [[nodiscard]] std::optional<std::string> rival_with_no_fault(double truth) const {
    if (is_close(truth, given_others_.with_no_more())) return "noise";
    for (std::size_t other = 0; other < scenario_.faults.size(); ++other) {
      const Planted& fault = scenario_.faults[other];
      if ((others_ >> other & 1U) == 0 || !explains_failures(fault)) continue;
      const auto refitted = [&](FaultSet known) {
        return Likelihood{scenario_, log_, known & ~(1U << other)}.with(fault, {});
      };
      const double both = truth + refitted(~0U) - Likelihood{scenario_, log_, ~0U}.with_no_more();
      if (is_close(both, refitted(~own_))) return "more of " + fault.part.text(layout_);
    }
    return std::nullopt;
  }

  // Of the partitions of a large cluster, it gives those that differ from a planted cut by one
  // device, one host or one rail.
  void for_each_part(const std::function<void(const Part&)>& visit) const {
    parts_.for_each(visit);
    const std::uint32_t count = layout_.devices();
    const auto visit_cut = [&](const auto& is_apart) {
      std::vector<bool> apart(count);
      for (DeviceIndex device = 0; device < count; ++device) apart[device] = is_apart(device);
      if (const auto part = parts_.partition(apart)) visit(*part);
    };
    if (count <= max_devices_for_all_partitions) {
      for (std::uint32_t set = 1; set < 1U << (count - 1); ++set)
        visit_cut([&](DeviceIndex device) { return (set >> device & 1U) != 0; });
      return;
    }
    const Part& part = truth_.part;
    if (part.kind < Kind::host || part.kind > Kind::partition) return;
    const auto inside = [&](DeviceIndex device) {
      if (part.kind == Kind::partition) return part.groups[device] == 0;
      return (part.kind == Kind::host ? layout_.host_of(device) : layout_.leaf_of[device]) ==
             part.one;
    };
    visit_cut(inside);
    for (std::uint32_t moved = 0; moved < count; ++moved) {
      visit_cut([&](DeviceIndex device) { return inside(device) != (device == moved); });
      if (layout_.per_host == 1) continue;
      if (moved < layout_.hosts)
        visit_cut([&](DeviceIndex one) { return inside(one) != (layout_.host_of(one) == moved); });
      if (moved < layout_.per_host)
        visit_cut([&](DeviceIndex one) { return inside(one) != (layout_.rail_of(one) == moved); });
    }
  }

  void enter(const Part& part) {
    const auto enter_with = [&](CaseSet cases) {
      Planted fault{part, cases, truth_.loops_back && part.may_loop_back()};
      if (!explains_failures(fault)) return;
      const Spans spans{looks_like(&fault), invisible_};
      if (!spans.lasting && !spans.ended) return;
      const Cover cover = part.cover(layout_);
      const bool is_truth = part.kind == truth_.part.kind && part.one == truth_.part.one;
      if (is_truth && cases == truth_.cases && cover == cover_) return;
      (is_same_answer(fault, cover) ? same_answers_ : rivals_)
          .emplace_back(std::move(fault), spans);
    };
    if (part.kind == Kind::one_case) return enter_with(1U << part.one);
    enter_with(layout_.all_cases());
    if (layout_.large_cases() != 0) enter_with(layout_.large_cases());
  }

  [[nodiscard]] bool explains_failures(const Planted& fault) const {
    std::size_t left_out = 0;
    for (const Try& attempt : failures_) {
      if (!fault.way(layout_, attempt) && ++left_out > max_failures_left_out) return false;
    }
    return left_out < failures_.size();
  }

  // Whether every allowed control would go as it does now, if this lasting fault, or none, stood in
  // the place of the true one.
  [[nodiscard]] bool looks_like(const Planted* fault) const {
    for (const Pair pair : allowed_) {
      for (std::uint32_t index = 0; index < layout_.cases.size(); ++index) {
        const Try control{pair, index, last_step_};
        const double rate = truth_.rate(layout_, control);
        if ((rate > 0) == (fault != nullptr && fault->way(layout_, control))) continue;
        const double at_stake = rate > 0 ? rate : std::max(truth_.rates[0], truth_.rates[1]);
        if (at_stake * given_others_.survival(control) >= least_visible_share) return false;
      }
    }
    return true;
  }

  // Whether to name it would be graded as exact.
  [[nodiscard]] bool is_same_answer(const Planted& fault, const Cover& cover) const {
    // No result tells a host from a leaf that holds just that host, and they are fixed apart.
    if (std::minmax(fault.part.kind, truth_.part.kind) == std::minmax(Kind::host, Kind::leaf))
      return false;
    if (is_case(truth_)) return fault.cases == truth_.cases && cover == cover_;
    if (is_case(fault))
      return truth_.cases != layout_.all_cases() && (fault.cases & truth_.cases) != 0 &&
             cover == cover_;
    if (fault.part.kind == Kind::partition && truth_.part.kind >= Kind::uplinks) {
      const std::vector<bool> dead = dead_devices(scenario_, others_);
      if (contains(without(cover, dead), 1)) return without(cover, dead) == without(cover_, dead);
    }
    return united(mates_, cover) == united(mates_, cover_);
  }

  [[nodiscard]] double weigh(const Planted& fault, Spans spans) const {
    double chance = fault.part.may_loop_back() ? odds::loops_back : 1;
    if (!is_case(fault) && layout_.large_cases() != 0)
      chance *=
          fault.cases == layout_.all_cases() ? 1 - odds::only_large_cases : odds::only_large_cases;
    // If it has ended, no control can show whether it reached loopback, so both ways count.
    if (fault.part.may_loop_back() && invisible_) chance /= odds::loops_back;
    return parts_.log_chance(fault.part) + std::log(chance) + given_others_.with(fault, spans);
  }

  const Scenario& scenario_;
  const Layout& layout_;
  std::span<const Try> log_;
  const PartList& parts_;
  const Planted& truth_;
  FaultSet own_;
  FaultSet others_;  // those that hit
  Likelihood given_others_;
  std::vector<Pair> allowed_;
  std::uint32_t last_step_;
  Cover cover_;
  Cover mates_;                // of the other faults on the same device or pair
  std::vector<Try> failures_;  // that it alone caused
  bool invisible_ = false;     // to controls: it has ended, or is covered
  std::vector<std::pair<Planted, Spans>> same_answers_;
  std::vector<std::pair<Planted, Spans>> rivals_;
};

}  // namespace

std::optional<std::string> undecidable_rival(const Scenario& scenario, std::span<const Try> log) {
  const PartList parts{scenario.layout};
  const FaultSet struck = Strikes{log}.struck;
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    if ((struck >> index & 1U) == 0) continue;
    if (const auto rival = Contest{scenario, log, parts, index}.rival())
      return scenario.faults[index].part.text(scenario.layout) + " or " + *rival;
  }
  return std::nullopt;
}

}  // namespace pairqual::campaign
