// A cause with rivals that are too near: what else it could be, and the test that decides.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/causes/controls.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/component_names.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {
namespace {

class Doubts {
 public:
  Doubts(const Diagnosis& diagnosis, Severity severity)
      : diagnosis_{diagnosis},
        table_{diagnosis.components.outcomes().table()},
        severity_{severity},
        // After a failure, a pair that has passed is worth another try, since time has gone by.
        chooser_{diagnosis, [](Pair) { return true; },
                 Seconds{severity == Severity::fail ? 1 : 0}} {}

  void describe(const Cause& cause, const std::string& result, Finding& finding) const {
    const Components& components = diagnosis_.components;
    const std::span<const Rival> rivals = std::span{cause.rivals}.first(cause.doubts);
    std::set<std::tuple<std::size_t, Part, std::vector<ComponentIndex>>> fitting{
        {1, components[cause.component].part, {cause.component}}};
    for (const Rival& rival : rivals) {
      if (!rival.instead.empty())
        fitting.emplace(rival.instead.size(), components[rival.instead.front()].part,
                        rival.instead);
    }
    for (const auto& one : fitting) {
      const std::optional<Candidate> next = candidate(std::get<2>(one), cause);
      if (next && !contains(finding.candidates, next->summary, &Candidate::summary))
        finding.candidates.push_back(*next);
    }
    if (is_one_pair(cause.bad)) finding.devices = finding.candidates.front().devices;
    finding.kind = FindingKind::ambiguous;
    finding.summary = fmt::format(
        "ambiguous, {}: {}",
        short_list(texts_of(finding.candidates, &Candidate::summary), 6, " or "), result);
    finding.not_ruled_out.clear();
    finding.next_command.clear();
    finding.next_step =
        table_.devices().size() < 4
            ? "run again with one more device, so that each of these has another peer"
            : "run again with --repeat 20, and with more pairs if you left some out";
    if (finding.ended) {
      finding.next_step =
          "it is over, so no test can tell now. Run again with --duration to catch it the next "
          "time";
    } else if (std::ranges::none_of(rivals, [&](const Rival& rival) {
                 return offer_a_test(cause, rival, finding);
               })) {
      offer_a_third_card(cause, rivals, finding);
    }
  }

 private:
  // What a rival blames in the cause's place, if that has any of its failures.
  [[nodiscard]] std::optional<Candidate> candidate(const std::vector<ComponentIndex>& together,
                                                   const Cause& cause) const {
    std::vector<Candidate> each;
    for (const ComponentIndex index : together) {
      const Component& component = diagnosis_.components[index];
      Results bad = cause.bad;
      std::erase_if(bad, [&](const Result* one) { return !component.way_of(one->link); });
      if (!bad.empty()) each.push_back(candidate_of(table_, component, bad));
    }
    if (each.empty()) return std::nullopt;
    Candidate all = each.front();
    for (const Candidate& one : each) {
      for (const std::string& device : one.devices) add_once(all.devices, device);
    }
    all.summary = short_list(texts_of(each, &Candidate::summary), 3, " with ");
    return all;
  }

  // One on which only the cause, or only the rival, fails.
  bool offer_a_test(const Cause& cause, const Rival& rival, Finding& finding) const {
    for (const Control& control : chooser_.against(cause, rival)) {
      std::vector<ComponentIndex> through = rival.instead;
      through.push_back(cause.component);
      std::erase_if(through, [&](ComponentIndex one) {
        return !diagnosis_.components[one].way_of({control.pair, control.like->link.undirected});
      });
      const bool other_case = !contains(cause.bad, control.like->workload, &Result::workload);
      if (is_loopback(control.pair) || through.size() != 1 || other_case ||
          (through[0] != cause.component) != control.rival_fails_it)
        continue;
      const Component& shown = diagnosis_.components[through[0]];
      finding.next_step =
          fmt::format("test {}. If that {} too, the {} {}",
                      link_name(table_, {control.pair, control.like->link.undirected}), is_bad(),
                      shown.part == Part::device ? "fault is in" : "cause is",
                      component_name(table_, shown, cause.bad));
      finding.next_command = run_command(table_, *control.like->row, control.pair);
      return true;
    }
    return false;
  }

  void offer_a_third_card(const Cause& cause, std::span<const Rival> rivals,
                          Finding& finding) const {
    for (const Rival& rival : is_one_pair(cause.bad) ? rivals : std::span<const Rival>{}) {
      const std::vector<Control> controls = chooser_.against(cause, rival);
      if (controls.empty() || !is_loopback(controls.front().pair)) continue;
      finding.next_command =
          run_command(table_, *controls.front().like->row, controls.front().pair);
      finding.next_step =
          fmt::format("test {0} with a third card. If that {1} too, the fault is in device {0}{2}",
                      table_.device(controls.front().pair.initiator), is_bad(),
                      finding.next_command.empty()
                          ? ""
                          : ". With no third card, test it against itself with this command");
      return;
    }
  }

  [[nodiscard]] const char* is_bad() const {
    return severity_ == Severity::fail ? "fails" : "is degraded";
  }

  const Diagnosis& diagnosis_;
  const AttemptTable& table_;
  Severity severity_;
  ControlChooser chooser_;
};

}  // namespace

void make_ambiguous(const Diagnosis& diagnosis, const Cause& cause, const std::string& result,
                    Finding& finding) {
  Doubts{diagnosis, finding.severity}.describe(cause, result, finding);
}

}  // namespace pairqual::diagnosis
