// What the other results say for a cause, and what they leave open.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/card_advice.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/outcomes/folded_links.hpp"

namespace pairqual::diagnosis {
namespace {

const char* doubt_about(Part part) {
  switch (part) {
    case Part::pair: return "either card, or the network between them";
    case Part::device: return "the card, its driver, its settings, its cable or its switch port";
    case Part::host: return "the host's software or settings, or a switch that its devices share";
    case Part::route: return "isolation by design, or a spine that only these two use";
    case Part::uplinks: return "isolation by design, or the other ends of its uplinks";
    case Part::leaf: return "something else that these devices share, or a wrong topology file";
    case Part::island: return "a fault in each of these devices";
    case Part::cut: return "isolation by design";
    case Part::workload: return "a setting, host or switch that all these pairs share";
    default: return "the test itself, or a setting, host or switch that all these pairs share";
  }
}

class OtherResults {
 public:
  OtherResults(const Accusation& accused, std::span<const CaseTallies> by_case)
      : accused_{accused},
        table_{accused.outcomes.table()},
        by_case_{by_case},
        devices_{accused.component.part <= Part::device ? accused.devices()
                                                        : std::vector<DeviceIndex>{}} {}

  void add_controls(Finding& finding) const {
    const Part part = accused_.component.part;
    if (accused_.kind() == FindingKind::path) {
      const Pair back{devices_[1], devices_[0]};
      finding.observe("reverse", fmt::format("{} {}", link_name(table_, {back}), result_on(back)));
      finding.observe("controls", reach(devices_[0], Way::out, devices_[1]) + "; " +
                                      reach(devices_[1], Way::in, devices_[0]));
    } else if (part == Part::pair) {
      finding.observe("direction", only_undirected() ? "direction unknown: these attempts have none"
                                                     : "both directions");
      finding.observe("controls", reach(devices_[0], Way::both, devices_[1]) + "; " +
                                      reach(devices_[1], Way::both, devices_[0]));
    } else {
      if (part == Part::device && accused_.way != Way::both)
        finding.observe("reverse",
                        reach(devices_[0], accused_.way == Way::out ? Way::in : Way::out));
      if (part == Part::uplinks) finding.observe("inside", within_the_switch());
      finding.observe("controls", part == Part::fabric ? at_other_times() : elsewhere());
    }
    if (part == Part::fabric) add_all_loopback(finding);
    for (const DeviceIndex device : devices_) {
      if (!peers_of(device, Way::both).contains(device)) continue;
      finding.observe("loopback", fmt::format("{} {} against itself{}", table_.device(device),
                                              result_on({device, device}), beyond_loopback()));
    }
  }

  void add_doubts(Finding& finding) const {
    std::vector<std::string>& doubts = finding.not_ruled_out;
    const Part part = accused_.component.part;
    doubts.emplace_back(is_of_cards(accused_) ? doubt_about_cards(part) : doubt_about(part));
    if (accused_.kind() == FindingKind::path &&
        !peers_of(devices_[1], Way::out).contains(devices_[0]))
      doubts.emplace_back("the reverse direction");
    if (accused_.kind() == FindingKind::pair && only_undirected()) {
      doubts.emplace_back("one direction only");
      finding.next_step = "run both directions with directed cases, to learn which one fails";
    }
    if (finding.kind == FindingKind::fabric && finding.ended &&
        accused_.cases.size() < by_case_.size())
      doubts.push_back("a fault of only " + short_list(finding.cases) +
                       ", since no other case failed");
    if (finding.failed == 1)
      doubts.emplace_back("a single random failure, since it did not happen again");
  }

 private:
  [[nodiscard]] const char* beyond_loopback() const {
    return is_of_cards(accused_) ? " (links untested)" : " (cable and switch untested)";
  }

  void add_all_loopback(Finding& finding) const {
    Tally tally;
    for (const Result* result : accused_.through) {
      if (is_loopback(result->link.pair))
        (result->bad ? tally.failed : tally.passed) += result->times;
    }
    if (tally.total() > 0) finding.observe("loopback", result_of(tally) + beyond_loopback());
  }

  // Each peer with which the device ran the cause's cases that way, and whether the last was bad.
  [[nodiscard]] std::map<DeviceIndex, bool> peers_of(DeviceIndex device, Way way) const {
    std::map<DeviceIndex, std::map<CaseIndex, bool>> last;
    for (const Result* result : accused_.outcomes.touching(device)) {
      const bool out = result->link.pair.initiator == device;
      const bool that_way =
          way == Way::both || (!result->link.undirected && out == (way == Way::out));
      if (that_way && accused_.has_case(*result))
        last[result->link.pair[out ? End::target : End::initiator]][result->workload] = result->bad;
    }
    std::map<DeviceIndex, bool> peers;
    for (const auto& [peer, cases] : last)
      peers[peer] = std::ranges::any_of(cases, [](const auto& one) { return one.second; });
    return peers;
  }

  // How many it has met that way in any case, or was to meet in the run of the last bad result.
  [[nodiscard]] std::uint64_t count_peers(DeviceIndex device, Way way,
                                          std::optional<DeviceIndex> apart) const {
    const Plan& plan = table_.runs()[accused_.bad.back()->row->run].record.plan;
    const std::vector<DeviceIndex> planned = table_.devices_of(plan);
    const auto own = static_cast<DeviceIndex>(std::ranges::find(planned, device) - planned.begin());
    const std::size_t in_plan = std::min(planned.size(), plan.pairs.device_count());
    const auto either = [way](Pair out, const auto& has) {
      return (way != Way::in && has(out)) || (way != Way::out && has(reversed(out)));
    };
    std::set<DeviceIndex> peers;
    for (DeviceIndex peer = 0; own < in_plan && peer < in_plan; ++peer) {
      if (either({own, peer}, [&](Pair pair) { return plan.pairs.contains(pair); }))
        peers.insert(planned[peer]);
    }
    for (DeviceIndex peer = 0; peer < table_.devices().size(); ++peer) {
      if (either({device, peer}, [&](Pair pair) { return table_.has_cells({pair}); }) ||
          table_.has_cells({unordered({device, peer}), true}))
        peers.insert(peer);
    }
    peers.erase(device);
    if (apart) peers.erase(*apart);
    return peers.size();
  }

  // A fault that is local to one end is not among the outcomes, but the pair was tested.
  [[nodiscard]] bool has_failed(Pair pair) const {
    UnfoldedLink room;
    return std::ranges::any_of(table_.cells_of({pair}, room), [&](const Cell& cell) {
      return contains(accused_.cases, cell.workload) &&
             std::ranges::any_of(
                 cell.rows, [](const Row& row) { return row.attempt->outcome == Outcome::fail; });
    });
  }

  [[nodiscard]] bool has_failed(DeviceIndex device, Way way,
                                std::optional<DeviceIndex> apart) const {
    for (DeviceIndex peer = 0; peer < table_.devices().size(); ++peer) {
      if (peer == device || peer == apart) continue;
      if ((way != Way::in && has_failed({device, peer})) ||
          (way != Way::out && has_failed({peer, device})))
        return true;
    }
    return false;
  }

  // "A reaches its 6 other peers".
  [[nodiscard]] std::string reach(DeviceIndex device, Way way,
                                  std::optional<DeviceIndex> apart = {}) const {
    Tally peers;
    for (const auto& [peer, bad] : peers_of(device, way)) {
      if (peer != device && peer != apart) ++(bad ? peers.failed : peers.passed);
    }
    const char* noun = apart ? "other peer" : "peer";
    const std::string as =
        way == Way::both ? "" : fmt::format(" as {}", name_of(kind_of(Part::device, way)));
    if (peers.total() == 0 && has_failed(device, way, apart))
      return fmt::format("{} fails{} in another way", table_.device(device), as);
    if (peers.total() == 0)
      return fmt::format("{} is untested{} with any {}", table_.device(device), as, noun);
    std::string verb = way == Way::out ? "reaches" : "is reached by";
    if (way == Way::both) verb = "passes with";
    if (accused_.severity != Severity::fail) verb = fmt::format("is fine{} with", as);
    const std::uint64_t all = std::max(peers.total(), count_peers(device, way, apart));
    std::string text = fmt::format("{} {} {}its {}", table_.device(device), verb,
                                   peers.passed == all ? "" : fmt::format("{} of ", peers.passed),
                                   count_of(all, noun));
    if (peers.total() < all) {
      text += fmt::format(" ({} not tested with {})", all - peers.total(),
                          accused_.cases.size() == 1 ? "this case" : "these cases");
    }
    return text;
  }

  [[nodiscard]] std::string result_on(Pair pair) const {
    const auto peers = peers_of(pair.initiator, is_loopback(pair) ? Way::both : Way::out);
    const auto found = peers.find(pair.target);
    if (found == peers.end()) return has_failed(pair) ? "fails in another way" : "is untested";
    if (accused_.severity != Severity::fail) return found->second ? "is degraded" : "is fine";
    return found->second ? "fails" : "passes";
  }

  [[nodiscard]] bool only_undirected() const {
    return std::ranges::all_of(accused_.bad,
                               [](const Result* one) { return one->link.undirected; });
  }

  [[nodiscard]] std::string within_the_switch() const {
    const Component& uplinks = accused_.component;
    Tally tally;
    for (const Result* result : results_through(
             accused_.outcomes, {Part::leaf, uplinks.groups, uplinks.first, uplinks.first})) {
      if (!uplinks.way_of(result->link) && !is_loopback(result->link.pair) &&
          accused_.has_case(*result))
        (result->bad ? tally.failed : tally.passed) += result->times;
    }
    return "between its own devices, " + result_of(tally);
  }

  [[nodiscard]] std::string result_of(Tally tally) const {
    if (accused_.severity == Severity::fail) return passed_of(tally);
    return fmt::format("{} of {} fine", tally.passed, count_of(tally.total(), "result"));
  }

  [[nodiscard]] std::string at_other_times() const {
    Tally tally;
    for (const Result* result : accused_.through) {
      if (!accused_.lasts_at(result->tick))
        (result->bad ? tally.failed : tally.passed) += result->times;
    }
    if (tally.total() == 0) return "no other pairs or times to compare with";
    return "at other times: " + result_of(tally);
  }

  // The same cases outside the component, or for a case that fails everywhere, the other cases.
  [[nodiscard]] std::string elsewhere() const {
    const bool by_case = accused_.component.part == Part::workload;
    Tally tally;
    for (CaseIndex one = 0; one < by_case_.size(); ++one) {
      if (std::ranges::binary_search(accused_.cases, one) != by_case) tally += by_case_[one].all;
    }
    for (const Result* result : accused_.through) {
      const bool inside = accused_.component.part != Part::device ||
                          overlap(accused_.way, *accused_.component.way_of(result->link));
      if (!by_case && inside && accused_.has_case(*result))
        (result->bad ? tally.failed : tally.passed) -= result->times;
    }
    const char* where = by_case ? "other cases" : "other pairs";
    if (tally.total() == 0) return fmt::format("no {} to compare with", where);
    return fmt::format("{}: {}", where, result_of(tally));
  }

  const Accusation& accused_;
  const AttemptTable& table_;
  std::span<const CaseTallies> by_case_;
  std::vector<DeviceIndex> devices_;  // of a pair or a device
};

}  // namespace

void add_controls_and_doubts(const Accusation& accused, std::span<const CaseTallies> by_case,
                             Finding& finding) {
  const OtherResults others{accused, by_case};
  others.add_controls(finding);
  others.add_doubts(finding);
}

}  // namespace pairqual::diagnosis
