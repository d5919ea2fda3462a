#include "matrix/speed/busy_hosts.hpp"

#include <algorithm>

namespace pairqual::diagnosis {

std::map<RoundIndex, BusyHosts> busy_hosts(const AttemptTable& table,
                                           std::span<const Trial> trials) {
  std::map<RoundIndex, BusyHosts> busy;
  for (const Trial& trial : trials) {
    const Row& first = *trial.rows.front();
    const std::vector<Inventory>& inventories = table.runs()[first.run].record.inventories;
    if (first.attempt->synthetic || first.attempt->inventory >= inventories.size()) continue;
    std::map<HostIndex, std::uint32_t> senders;
    for (const Row* row : trial.rows)
      senders[table.host_of(row->pair.initiator)] += row->attempt->has_result() ? 1 : 0;
    for (const HostInventory& host : inventories[first.attempt->inventory].hosts) {
      const auto index = table.find_host(host.name);
      if (!index || !host.cpus || senders[*index] <= *host.cpus) continue;
      BusyHost& known = busy[trial.round][*index];
      known = {*host.cpus, std::max(known.senders, senders[*index])};
    }
  }
  return busy;
}

}  // namespace pairqual::diagnosis
