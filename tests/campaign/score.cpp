#include "tests/campaign/score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual::campaign {
namespace {

Part partition_in(const Layout& layout, const Reported& finding) {
  Part part{.kind = Kind::partition, .groups = std::vector(layout.devices(), Part::no_group)};
  for (std::uint32_t group = 0; group < finding.groups.size(); ++group) {
    for (const std::string& device : finding.groups[group])
      part.groups[layout.index_of(device)] = group;
  }
  return part;
}

// Nothing if the cluster has no such part, or if a host or a leaf is given without all its devices.
std::optional<Part> part_in(const Layout& layout, const Reported& finding) {
  if (finding.kind == "partition") return partition_in(layout, finding);
  const std::vector<DeviceIndex> devices =
      transformed(finding.devices, [&](const std::string& name) { return layout.index_of(name); });
  if (finding.kind == "switch" && !layout.leaf_of.empty()) {
    std::vector leaves = transformed(devices, [&](DeviceIndex one) { return layout.leaf_of[one]; });
    sort_unique(leaves);
    const auto is_named = [&](std::uint32_t leaf) { return contains(leaves, leaf); };
    if (std::cmp_not_equal(std::ranges::count_if(layout.leaf_of, is_named), devices.size()))
      return std::nullopt;
    if (leaves.size() == 2) return Part{Kind::link, leaves[0], leaves[1]};
    if (leaves.size() != 1) return std::nullopt;
    const bool uplinks = finding.summary.find("uplinks") != std::string::npos;
    return Part{uplinks ? Kind::uplinks : Kind::leaf, leaves[0]};
  }
  const std::optional<Kind> kind = find_enum<Kind>(finding.kind);
  if (kind >= Kind::one_case) return Part{*kind};
  if (!kind || devices.empty()) return std::nullopt;
  if (kind == Kind::host) {
    const std::uint32_t host = layout.host_of(devices[0]);
    const auto is_on_it = [&](DeviceIndex device) { return layout.host_of(device) == host; };
    if (devices.size() != layout.per_host || !std::ranges::all_of(devices, is_on_it))
      return std::nullopt;
    return Part{Kind::host, host};
  }
  if (devices.size() != (kind <= Kind::pair ? 2 : 1)) return std::nullopt;
  return Part{*kind, devices.front(), devices.back()};
}

// Faults that one finding may stand for: one by itself, those on one device or one pair, or
// several that together cover just what a larger part does.
struct Answer {
  FaultSet faults = 0;
  Cover cover;
  Cover undirected;
};

class Scorer {
 public:
  Scorer(const Scenario& scenario, std::span<const Try> log, Expected expected)
      : scenario_{scenario},
        layout_{scenario.layout},
        log_{log},
        expected_{expected},
        everything_{Part{}.cover(layout_)} {
    for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
      const Cover cover = scenario.faults[index].part.cover(layout_);
      singles_.push_back({1U << index, cover, both_ways(layout_, cover)});
    }
    for (FaultSet faults = 1; faults < 1U << singles_.size(); ++faults) {
      if ((faults & expected.blameless) == 0) add_answer(faults);
    }
  }

  [[nodiscard]] Grade grade(std::span<const Reported> findings) const {
    std::set<FaultSet> explained{0};  // for each way to share the faults out among the findings
    std::set<Cover> named;
    std::uint64_t unplaced = 0;
    bool near = false;
    for (const Reported& finding : findings) {
      if (!finding.is_definite()) {
        unplaced += finding.failed;
        continue;
      }
      const std::optional<Part> part = part_in(layout_, finding);
      if (!part) return Grade::wrong;
      const bool is_case = part->kind == Kind::one_case;
      const std::vector<FaultSet> fits = is_case ? case_fits(finding) : part_fits(*part);
      const Cover undirected = both_ways(layout_, part->cover(layout_));
      if (fits.empty() && (is_case || !is_near(*part, undirected))) return Grade::wrong;
      if (!is_case && !named.insert(undirected).second) near = true;
      explained = with_one_of(explained, fits);
    }
    if (near || explained.empty()) return Grade::near;
    const bool all_named = std::ranges::any_of(explained, [&](FaultSet faults) {
      return (expected_.required & ~faults) == 0 && (faults & ~expected_.permitted) == 0;
    });
    return all_named && unplaced <= Strikes{log_}.with_noise ? Grade::exact : Grade::missed;
  }

 private:
  static std::set<FaultSet> with_one_of(const std::set<FaultSet>& explained,
                                        const std::vector<FaultSet>& fits) {
    std::set<FaultSet> more;
    for (const FaultSet before : explained) {
      for (const FaultSet faults : fits) {
        if ((before & faults) == 0) more.insert(before | faults);
      }
    }
    return more;
  }

  // A fault that lies within a larger one needs a finding of its own.
  void add_answer(FaultSet faults) {
    Cover cover(everything_.size());
    for (const Answer& one : singles_) {
      if ((faults & one.faults) == 0) continue;
      for (const Answer& other : singles_) {
        if ((faults & other.faults) != 0 && one.undirected != other.undirected &&
            united(one.undirected, other.undirected) == other.undirected)
          return;
      }
      cover = united(std::move(cover), one.cover);
    }
    answers_.push_back({faults, cover, both_ways(layout_, cover)});
  }

  [[nodiscard]] bool all_of(FaultSet faults, const auto& holds) const {
    return std::ranges::all_of(singles_, [&](const Answer& one) {
      return (faults & one.faults) == 0 || holds(scenario_.faults[std::countr_zero(one.faults)]);
    });
  }

  // A fault of the only large case is also one of the fabric that spares small cases.
  [[nodiscard]] bool fits_a_part(const Answer& answer) const {
    return all_of(answer.faults, [&](const Planted& fault) {
      return fault.part.kind != Kind::one_case || fault.cases == layout_.large_cases() ||
             ran_alone(fault);
    });
  }

  // `case` is for a case that fails while others pass. If none did, it is defined to be an outage.
  [[nodiscard]] bool ran_alone(const Planted& fault) const {
    const FaultSet own = 1U << (&fault - scenario_.faults.data());
    const auto struck = [&](const Try& attempt) { return (attempt.causes & own) != 0; };
    const auto first = std::ranges::find_if(log_, struck);
    const auto end = std::find_if(log_.rbegin(), log_.rend(), struck).base();
    return first < end && !fault.acts_at(log_.back().step) &&
           std::none_of(first, end, [&](const Try& attempt) {
             return attempt.causes == 0 && (fault.cases >> attempt.case_index & 1U) == 0;
           });
  }

  [[nodiscard]] std::vector<FaultSet> case_fits(const Reported& finding) const {
    CaseSet cases = 0;
    for (const std::string& name : finding.cases) cases |= 1U << layout_.case_index(name);
    std::vector<FaultSet> fits;
    for (const Answer& answer : answers_) {
      CaseSet faulty = 0;
      const bool each_fits = all_of(answer.faults, [&](const Planted& fault) {
        faulty |= fault.cases;
        return fault.cases != layout_.all_cases() && (fault.cases & cases) != 0;
      });
      if (each_fits && (cases & ~faulty) == 0 && answer.undirected == everything_)
        fits.push_back(answer.faults);
    }
    return fits;
  }

  [[nodiscard]] std::vector<FaultSet> part_fits(const Part& part) const {
    const Cover cover = part.cover(layout_);
    std::vector<FaultSet> fits;
    for (const Answer& answer : answers_) {
      std::vector<bool> left_out(layout_.devices());
      if (part.kind == Kind::partition) {
        left_out = dead_devices(scenario_, expected_.permitted & ~answer.faults);
        for (DeviceIndex device = 0; device < left_out.size(); ++device)
          left_out[device] = left_out[device] && part.groups[device] == Part::no_group;
      }
      if (fits_a_part(answer) && contains(cover, 1) && without(answer.cover, left_out) == cover)
        fits.push_back(answer.faults);
    }
    return fits;
  }

  // Where no pair inside a host may run, the host and the cut around it are the same pairs.
  [[nodiscard]] bool same_where_allowed(const Part& host, const Part& cut) const {
    return host.kind == Kind::host && cut.kind == Kind::partition &&
           std::ranges::all_of(layout_.allowed.list(), [&](Pair pair) {
             return pair.initiator == pair.target ||
                    host.way(layout_, pair).has_value() == cut.way(layout_, pair).has_value();
           });
  }

  // A partition is near if planted cuts caused most of the failures between its groups.
  [[nodiscard]] bool is_near(const Part& part, const Cover& undirected) const {
    for (const Planted& fault : scenario_.faults) {
      if (same_where_allowed(part, fault.part)) return true;
    }
    FaultSet cuts = 0;
    for (const Answer& answer : answers_) {
      if (fits_a_part(answer) && answer.undirected == undirected) return true;
      const auto is_cut = [](const Planted& fault) {
        return fault.part.kind >= Kind::uplinks && fault.part.kind <= Kind::partition;
      };
      if (all_of(answer.faults, is_cut)) cuts |= answer.faults;
    }
    std::int64_t lead = 0;
    for (const Try& attempt : log_) {
      if (attempt.causes != 0 && part.way(layout_, attempt.pair))
        lead += (attempt.causes & cuts) != 0 ? 1 : -1;
    }
    return part.kind == Kind::partition && lead > 0;
  }

  const Scenario& scenario_;
  const Layout& layout_;
  std::span<const Try> log_;
  Expected expected_;
  Cover everything_;
  std::vector<Answer> singles_;  // by fault
  std::vector<Answer> answers_;
};

}  // namespace

Grade grade_of(const Scenario& scenario, std::span<const Try> log, Expected expected,
               std::span<const Reported> findings) {
  return Scorer{scenario, log, expected}.grade(findings);
}

std::vector<bool> dead_devices(const Scenario& scenario, FaultSet faults) {
  const Layout& layout = scenario.layout;
  std::vector<bool> dead(layout.devices());
  for (DeviceIndex device = 0; device < dead.size(); ++device) {
    const auto is_covered = [&](Pair pair) {
      for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
        const Part& part = scenario.faults[index].part;
        if ((faults >> index & 1U) != 0 && part.kind < Kind::one_case && part.way(layout, pair))
          return true;
      }
      return pair.initiator == pair.target;
    };
    DeviceIndex peer = 0;
    while (peer < dead.size() && is_covered({device, peer}) && is_covered({peer, device})) ++peer;
    dead[device] = peer == dead.size();
  }
  return dead;
}

std::string findings_text(const Layout& layout, std::span<const Reported> findings) {
  const auto text_of = [&](const Reported& finding) {
    const std::optional<Part> part = part_in(layout, finding);
    std::string text = finding.kind + " " + short_list(finding.devices, 2, " ");
    if (part)
      text = part->kind == Kind::one_case ? "case " + join(finding.cases, "+") : part->text(layout);
    if (!finding.candidates.empty()) {
      text = fmt::format("ambiguous [{}]",
                         short_list(texts_of(finding.candidates, &Reported::Rival::summary), 3));
    }
    return fmt::format("{} (failed {})", trim(text), finding.failed);
  };
  return findings.empty() ? "no finding" : short_list(texts_of(findings, text_of), 5, "; ");
}

}  // namespace pairqual::campaign
