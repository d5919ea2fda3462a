// What the load rounds add to a summary.
#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/speed/busy_hosts.hpp"
#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {
namespace {

std::optional<RoundFigures> figures_of(const AttemptTable& table, const Trial& trial) {
  const Row& first = *trial.rows.front();
  RoundFigures figures{.run = table.runs()[first.run].record.id,
                       .case_name = table.cases()[first.workload],
                       .load_round = trial.number};
  std::vector<double> each;
  for (const Row* row : trial.rows) {
    if (row->attempt->outcome != Outcome::pass || !row->attempt->gbps) continue;
    each.push_back(*row->attempt->gbps);
    figures.aggregate_gbps += each.back();
  }
  if (each.empty() || first.attempt->purpose != Purpose::planned) return std::nullopt;
  figures.pairs = each.size();
  figures.slowest_gbps = std::ranges::min(each);
  figures.median_gbps = *median_of(std::move(each));
  return figures;
}

// "node1 has 1 for 8 senders".
std::string shortage_text(const AttemptTable& table, const BusyHosts& hosts) {
  return short_list(texts_of(hosts, [&](const auto& host) {
    return fmt::format("{} has {} for {} senders", table.hosts()[host.first], host.second.cpus,
                       host.second.senders);
  }));
}

constexpr const char* more_processors =
    "give the job a processor for each sender: with Slurm, add --exclusive or --cpus-per-task; in "
    "a container, raise its CPU limit";

class Review {
 public:
  Review(const AttemptTable& table, const Hindsight& hindsight, DegradedReasons& degraded,
         Summary& summary)
      : table_{table},
        ports_{table},
        hindsight_{hindsight},
        degraded_{degraded},
        summary_{summary} {
    for (const auto& entry : degraded) degraded_links_.insert(entry.first->link);
    for (const Finding& finding : summary.findings) {
      if (finding.severity == Severity::error || !finding.excuse.empty()) continue;
      auto& named = finding.severity == Severity::fail ? named_failing_ : named_degraded_;
      named.insert(finding.devices.begin(), finding.devices.end());
    }
  }

  // Runs come newest first. One whose cases and targets newer ones have all measured again adds
  // only its failures.
  void add_run(std::uint32_t run) {
    const LoadResults results = judge_load(table_, ports_, run);
    const std::size_t before = measured_.size();
    for (const Flow& flow : results.flows) {
      if (flow.gbps) measured_.emplace(flow.workload, flow.witness->attempt->workload, flow.target);
    }
    const bool current = measured_.size() > before;
    for (const Trial& trial : results.trials) {
      auto figures = current ? figures_of(table_, trial) : std::nullopt;
      if (figures) summary_.load.push_back(std::move(*figures));
    }
    std::vector<const Flow*> suffering;
    std::vector<const Flow*> fine;
    std::vector<const Flow*> starved;
    const std::map<RoundIndex, BusyHosts> busy = busy_hosts(table_, results.trials);
    for (const Flow& flow : results.flows) {
      if (flow.state == FlowState::fine) {
        fine.push_back(&flow);
      } else if ((current || flow.failed()) && takes_up(flow)) {
        (lacks_a_processor(flow, busy) ? starved : suffering).push_back(&flow);
      }
    }
    for (const Bottleneck& bottleneck : find_bottlenecks(table_, suffering, fine)) add(bottleneck);
    if (!starved.empty()) add_shortage(busy, starved);
  }

  void add_notes() {
    if (unconfirmed_ > 0) {
      summary_.notes.push_back(
          count_of(unconfirmed_, "result") +
          " looked slow under load, but no retest has shown whether that is real");
    }
    if (!slow_alone_.empty()) {
      summary_.notes.push_back(fmt::format(
          "slower than similar pairs even with no load; run with --cases bw.put to check: {}",
          short_list(slow_alone_)));
    }
  }

 private:
  // Whether the flow suffers, and nothing else explains that. Notes those that stay open.
  bool takes_up(const Flow& flow) {
    const Row& witness = *flow.witness;
    if (flow.unloaded.fails) return false;
    if (!flow.failed() && degraded_links_.contains(witness.link())) return false;
    // Without a run alone, a finding on one of its ends is the likelier cause.
    const auto is_named = [&](End end) {
      const std::string& device = table_.device(witness.pair[end]);
      return named_failing_.contains(device) ||
             (!flow.failed() && named_degraded_.contains(device));
    };
    if (flow.state != FlowState::congested && std::ranges::any_of(both_ends, is_named))
      return false;
    if (flow.state == FlowState::bad_alone)
      slow_alone_.push_back(link_name(table_, witness.link()));
    if (flow.state == FlowState::unrepeated) ++unconfirmed_;
    return flow.state == FlowState::suffers || flow.state == FlowState::congested;
  }

  // Software devices always lack processors, and count as slow only where that is ruled out. An
  // error that a card reports is not a processor's doing.
  [[nodiscard]] bool lacks_a_processor(const Flow& flow,
                                       const std::map<RoundIndex, BusyHosts>& busy) const {
    const auto hosts = busy.find(flow.round);
    if (hosts == busy.end() || ports_.limits_of(*flow.witness).software ||
        (flow.failed() && flow.witness->attempt->fault != FaultKind::stall))
      return false;
    return std::ranges::any_of(flow.senders, [&](DeviceIndex sender) {
      return hosts->second.contains(table_.host_of(sender));
    });
  }

  void add_shortage(const std::map<RoundIndex, BusyHosts>& busy,
                    const std::vector<const Flow*>& starved) {
    BusyHosts worst;
    for (const auto& round : busy) {
      for (const auto& [index, host] : round.second) {
        if (host.senders > worst[index].senders) worst[index] = host;
      }
    }
    Finding finding = environment_finding(
        table_, starved, "too few processors for the load rounds: " + shortage_text(table_, worst),
        more_processors);
    finding.excuse = hindsight_.excuse_for(failures_of(starved));
    if (!told_.emplace(finding.severity, finding.devices).second) return;
    summary_.findings.push_back(std::move(finding));
    add_once(summary_.incomplete_reasons,
             "the fabric was not tested under full load, for want of processors");
  }

  static std::vector<const Row*> failures_of(const std::vector<const Flow*>& flows) {
    std::vector<const Row*> failures;
    for (const Flow* flow : flows) {
      std::ranges::copy_if(flow->rows, std::back_inserter(failures),
                           [](const Row* row) { return row->attempt->outcome == Outcome::fail; });
    }
    return failures;
  }

  void add(const Bottleneck& bottleneck) {
    Finding finding = finding_of(table_, bottleneck);
    if (finding.kind == FindingKind::ambiguous && finding.severity != Severity::fail) {
      unconfirmed_ += bottleneck.flows.size();
      return;
    }
    for (const Flow* flow : bottleneck.flows) {
      if (!flow->failed()) mark_degraded(*flow);
    }
    finding.excuse = hindsight_.excuse_for(failures_of(bottleneck.flows));
    if (told_.emplace(finding.severity, finding.devices).second)
      summary_.findings.push_back(std::move(finding));
  }

  void mark_degraded(const Flow& flow) {
    const std::string reason =
        fmt::format("{}: {}{}", table_.cases()[flow.workload],
                    flow.senders.size() > 1 ? "with the other senders, " : "", flow_figures(flow));
    for (const Row* row : flow.rows) {
      if (row->attempt->outcome != Outcome::pass) continue;
      add_once(degraded_[table_.find_cell(row->link(), flow.workload)], reason);
    }
  }

  const AttemptTable& table_;
  ListedPorts ports_;
  const Hindsight& hindsight_;
  DegradedReasons& degraded_;
  Summary& summary_;
  std::set<Link> degraded_links_;
  std::set<std::string> named_failing_;  // the devices of the other findings
  std::set<std::string> named_degraded_;
  std::set<std::tuple<CaseIndex, Interned, DeviceIndex>> measured_;
  std::set<std::pair<Severity, std::vector<std::string>>> told_;
  std::uint64_t unconfirmed_ = 0;
  std::vector<std::string> slow_alone_;
};

}  // namespace

void review_load(const AttemptTable& table, const Hindsight& hindsight, DegradedReasons& degraded,
                 Summary& summary) {
  Review review{table, hindsight, degraded, summary};
  for (auto run = static_cast<std::uint32_t>(table.runs().size()); run-- > 0;) review.add_run(run);
  review.add_notes();
}

}  // namespace pairqual::diagnosis
