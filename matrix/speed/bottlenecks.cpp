// Gathers the flows that suffer under load by what they have in common.
#include <algorithm>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/causes/switch_scopes.hpp"
#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {
namespace {

// Uplinks that are short in one direction, or that hashing fills unevenly, spare many flows.
constexpr double least_share = 0.25;
// Switches that suffer together this evenly have one cause between them.
constexpr double like_within = 0.75;

using Site = std::pair<SiteKind, std::string_view>;
using Flows = std::vector<const Flow*>;
using Sorts = std::set<std::pair<CaseIndex, bool>>;

// Many senders to one say little about any one sender's site, so such a flow is its target's.
std::vector<DeviceIndex> ends_of(const Flow& flow) {
  if (flow.senders.size() > 1) return {flow.target};
  return {flow.senders.front(), flow.target};
}

class Finder {
 public:
  Finder(const AttemptTable& table, std::span<const Flow* const> suffering,
         std::span<const Flow* const> fine)
      : table_{table}, suffering_{suffering}, open_{suffering.begin(), suffering.end()} {
    for (const Flow* flow : suffering) {
      for (const Site& site : sites_of(*flow)) at_[site].suffering.push_back(flow);
    }
    for (const Flow* flow : fine) {
      for (const Site& site : sites_of(*flow)) {
        if (at_.contains(site)) at_[site].fine.push_back(flow);
      }
    }
    flows_in_all_ = suffering.size() + fine.size();
  }

  std::vector<Bottleneck> find() {
    std::vector<Bottleneck> found;
    while (const auto site = worst_site()) found.push_back(take(alike(*site)));
    const bool knows_switches = std::ranges::any_of(
        at_, [](const auto& entry) { return entry.first.first == SiteKind::leaf_switch; });
    // The hosts behind one unknown switch would each look like a bottleneck.
    if (!knows_switches && (found.size() > 1 || !open_.empty())) {
      found.clear();
      open_ = {suffering_.begin(), suffering_.end()};
    }
    if (!open_.empty()) take_open(suffering_, found.emplace_back());
    return found;
  }

 private:
  struct Touching {
    Flows suffering;
    Flows fine;
  };

  [[nodiscard]] Site site_of(SiteKind kind, DeviceIndex device) const {
    if (kind == SiteKind::device) return {kind, table_.device(device)};
    if (kind == SiteKind::host) return {kind, table_.hosts()[table_.host_of(device)]};
    return {kind, table_.placements()[device].leaf_switch};
  }

  [[nodiscard]] std::set<Site> sites_of(const Flow& flow) const {
    std::set<Site> sites;
    for (const DeviceIndex device : ends_of(flow)) {
      for (const SiteKind kind : {SiteKind::device, SiteKind::host, SiteKind::leaf_switch}) {
        if (const Site site = site_of(kind, device); !site.second.empty()) sites.insert(site);
      }
    }
    return sites;
  }

  // Flows of another case, or that stay within a switch, use other parts of a site.
  [[nodiscard]] Sorts::value_type sort_of(const Flow& flow) const {
    const auto leaf = [&](DeviceIndex device) { return site_of(SiteKind::leaf_switch, device); };
    return {flow.workload, flow.senders.size() == 1 && leaf(flow.senders[0]) != leaf(flow.target)};
  }

  [[nodiscard]] Sorts sorts_suffering_at(const Site& site) const {
    Sorts sorts;
    for (const Flow* flow : at_.at(site).suffering) {
      if (open_.contains(flow)) sorts.insert(sort_of(*flow));
    }
    return sorts;
  }

  // How many unexplained flows of those sorts suffer there, and what share of them that is.
  [[nodiscard]] std::pair<std::size_t, double> suffering_at(const Site& site,
                                                            const Sorts& sorts) const {
    const Touching& flows = at_.at(site);
    const auto count = std::ranges::count_if(flows.suffering, [&](const Flow* flow) {
      return open_.contains(flow) && sorts.contains(sort_of(*flow));
    });
    const auto spared = std::ranges::count_if(
        flows.fine, [&](const Flow* flow) { return sorts.contains(sort_of(*flow)); });
    if (count == 0) return {0, 0};
    return {count, static_cast<double>(count) / static_cast<double>(count + spared)};
  }

  [[nodiscard]] std::optional<Site> worst_site() const {
    std::optional<Site> worst;
    std::pair<std::size_t, double> highest{0, 0};
    for (const auto& [site, flows] : at_) {
      const auto suffering = suffering_at(site, sorts_suffering_at(site));
      // One pair cannot say at which end, and a host that is in every flow explains nothing.
      const bool too_few = suffering.first < 2 && flows.suffering.front()->senders.size() == 1;
      const bool in_all = site.first != SiteKind::leaf_switch &&
                          flows.suffering.size() + flows.fine.size() == flows_in_all_;
      if (too_few || in_all || suffering.second < least_share || suffering <= highest) continue;
      highest = suffering;
      worst = site;
    }
    return worst;
  }

  // The site, and those of its kind that suffer as much and are linked to it by suffering flows.
  [[nodiscard]] std::set<Site> alike(const Site& first) const {
    const Sorts sorts = sorts_suffering_at(first);
    const double least = like_within * suffering_at(first, sorts).second;
    std::set<Site> sites{first};
    std::set<Site> seen{first};
    for (std::vector<Site> pending{first}; !pending.empty();) {
      const Site site = pending.back();
      pending.pop_back();
      for (const Site& peer : linked_to(site)) {
        if (!seen.insert(peer).second || suffering_at(peer, sorts).second < least) continue;
        sites.insert(peer);
        pending.push_back(peer);
      }
    }
    return sites;
  }

  [[nodiscard]] std::vector<Site> linked_to(const Site& site) const {
    std::vector<Site> peers;
    for (const Flow* flow : at_.at(site).suffering) {
      if (!open_.contains(flow)) continue;
      peers.push_back(site_of(site.first, flow->target));
      for (const DeviceIndex sender : flow->senders) peers.push_back(site_of(site.first, sender));
    }
    std::erase_if(peers, [&](const Site& peer) { return !at_.contains(peer); });
    return peers;
  }

  Bottleneck take(const std::set<Site>& sites) {
    Bottleneck bottleneck{.kind = sites.begin()->first};
    std::set<const Flow*> fine;
    for (const Site& site : sites) {
      bottleneck.sites.emplace_back(site.second);
      fine.insert(at_.at(site).fine.begin(), at_.at(site).fine.end());
      take_open(at_.at(site).suffering, bottleneck);
    }
    std::ranges::sort(bottleneck.sites, natural_less);
    bottleneck.fine_there = fine.size();
    std::erase_if(bottleneck.devices, [&](DeviceIndex device) {
      return !sites.contains(site_of(bottleneck.kind, device));
    });
    return bottleneck;
  }

  void take_open(std::span<const Flow* const> flows, Bottleneck& bottleneck) {
    for (const Flow* flow : flows) {
      if (open_.erase(flow) == 0) continue;
      bottleneck.flows.push_back(flow);
      for (const DeviceIndex device : ends_of(*flow)) bottleneck.devices.push_back(device);
    }
    sort_unique(bottleneck.devices);
  }

  const AttemptTable& table_;
  std::span<const Flow* const> suffering_;
  std::set<const Flow*> open_;  // not yet in a bottleneck
  std::map<Site, Touching> at_;
  std::size_t flows_in_all_ = 0;
};

}  // namespace

std::vector<Bottleneck> find_bottlenecks(const AttemptTable& table,
                                         std::span<const Flow* const> suffering,
                                         std::span<const Flow* const> fine) {
  if (suffering.empty()) return {};
  return Finder{table, suffering, fine}.find();
}

}  // namespace pairqual::diagnosis
