// Notes the devices that lost their address in mid-run. Their pairs go on over link-local
// addresses, and pass.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// RoCE v1 has no IP address at all.
bool is_unroutable(std::string_view address_kind) {
  return address_kind.ends_with("link-local") || address_kind == "RoCE v1";
}

// A port that had nothing better at the start has its warning from then.
bool fell_to_link_local(const AttemptTable& table, const Row& row) {
  if (row.attempt->address_kind.empty() || !is_unroutable(row.attempt->address_kind)) return false;
  return std::ranges::all_of(both_ends, [&](End end) {
    const DeviceInventory* facts = table.inventory(row, end);
    return facts != nullptr && facts->gid_type != unknown_fact && !is_unroutable(facts->gid_type);
  });
}

// The devices that most of the attempts have at one end.
std::vector<DeviceIndex> commonest_ends(const std::vector<const Row*>& rows) {
  std::map<DeviceIndex, std::size_t> counts;
  std::size_t most = 0;
  for (const Row* row : rows) {
    most = std::max(most, counts[row->pair.initiator] += row->attempt->weight);
    if (!is_loopback(row->pair))
      most = std::max(most, counts[row->pair.target] += row->attempt->weight);
  }
  std::vector<DeviceIndex> devices;
  for (const auto& [device, count] : counts) {
    if (count == most) devices.push_back(device);
  }
  return devices;
}

}  // namespace

void note_lost_addresses(const AttemptTable& table, std::vector<std::string>& notes) {
  std::vector<const Row*> rows;
  table.for_each_link([&](std::span<const Cell> cells) {
    const auto fell = [&](const Row& row) { return fell_to_link_local(table, row); };
    const auto has_one = [&](const Cell& cell) { return std::ranges::any_of(cell.rows, fell); };
    if (std::ranges::none_of(cells, has_one)) return;
    for (const Cell& kept : table.cells_of(cells.front().link)) {
      for (const Row& row : kept.rows) {
        if (fell(row)) rows.push_back(&row);
      }
    }
  });
  if (rows.empty()) return;
  const std::size_t attempts = total_weight(rows);
  const std::optional<Timestamp> first = std::ranges::min(rows, precedes)->attempt->time;
  // One end is enough to take a pair there, so the peers are not named.
  std::set<DeviceIndex> named;
  while (!rows.empty()) {
    for (const DeviceIndex device : commonest_ends(rows)) named.insert(device);
    std::erase_if(rows, [&](const Row* row) {
      return named.contains(row->pair.initiator) || named.contains(row->pair.target);
    });
  }
  notes.push_back(fmt::format(
      "{} fell to link-local addresses{}, so the usual addresses and routes were not tested there; "
      "check whether the IP address was lost on {}",
      count_of(attempts, "attempt"), first ? " from " + readable_time(*first) : "",
      short_list(device_names(table, {named.begin(), named.end()}), 8)));
}

}  // namespace pairqual::diagnosis
