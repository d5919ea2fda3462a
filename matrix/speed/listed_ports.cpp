#include "matrix/speed/listed_ports.hpp"

#include <algorithm>

namespace pairqual::diagnosis {

ListedPorts::ListedPorts(const AttemptTable& table) : table_{table} {
  for (std::uint32_t run = 0; run < table.runs().size(); ++run) {
    for (const Inventory& inventory : table.runs()[run].record.inventories) {
      const PortModels models{inventory.hosts};
      for (const HostInventory& host : inventory.hosts) {
        for (const DeviceInventory& facts : host.devices) {
          const auto device = facts.software ? std::nullopt : table.find_device(facts.name);
          if (device) add(run, *device, facts, models.usual_for(facts));
        }
      }
    }
  }
}

void ListedPorts::add(std::uint32_t run, DeviceIndex device, const DeviceInventory& facts,
                      const UsualLinks& usual) {
  const Port& port = ports_[&facts] = {
      .spreads = spreads_over_bonds(facts),
      .rating = {rating_gbps(facts, usual, false), rating_gbps(facts, usual, true)},
      .ceiling = {ceiling_of(facts, false), ceiling_of(facts, true)},
      .shortfalls = shortfalls_of(facts, usual)};
  const auto known = weak_.find(device);
  const bool was_weak = known != weak_.end() && !known->second.put_right;
  if (!port.shortfalls.empty()) {
    const bool strict = table_.runs()[run].record.strict || (was_weak && known->second.strict);
    weak_[device] = {device, run, &facts, usual, port.shortfalls, false, strict};
  } else if (was_weak && known->second.run < run) {
    known->second.put_right = is_put_right(*known->second.facts, known->second.usual, facts);
  }
}

// The built-in bandwidth cases take many on a bond, unless the user has given them a shape.
bool ListedPorts::has_many_queues(const Row& row) const {
  const auto shapes = [](const std::string& flag) {
    return flag == "--bw-qps" || flag == "--bw-depth";
  };
  if (gives_a_shape(row.attempt->variant)) return false;
  return (row.attempt->case_name.starts_with("bw.") || table_.is_load_case(row.workload)) &&
         std::ranges::none_of(table_.runs()[row.run].record.reproduce_flags, shapes);
}

PairLimits ListedPorts::limits_of(const Row& row) const {
  PerEnd<const Port*> ends{};
  bool bonded = false;
  bool spreads = true;
  for (const End end : both_ends) {
    const DeviceInventory* facts = table_.inventory(row, end);
    if (facts == nullptr) continue;
    if (facts->software) return {.software = true};
    ends[end] = &ports_.at(facts);
    bonded = bonded || facts->bond_members.size() > 1;
    spreads = spreads && ends[end]->spreads;
  }
  PairLimits limits{.may_collide = bonded && !(spreads && has_many_queues(row))};
  const std::size_t way = limits.may_collide ? 0 : 1;
  for (const End end : both_ends) {
    if (ends[end] == nullptr) continue;
    limits.rated_gbps = tighter(limits.rated_gbps, ends[end]->rating.at(way));
    const Ceiling& own = ends[end]->ceiling.at(way);
    if (own.gbps > 0 && (limits.ceiling == nullptr || own.gbps < limits.ceiling->gbps))
      limits.ceiling = &own;
  }
  return limits;
}

std::span<const Shortfall> ListedPorts::shortfalls_at(const Row& row, End end) const {
  if (!weak_.contains(row.pair[end])) return {};
  const auto port = ports_.find(table_.inventory(row, end));
  return port == ports_.end() ? std::span<const Shortfall>{} : port->second.shortfalls;
}

}  // namespace pairqual::diagnosis
