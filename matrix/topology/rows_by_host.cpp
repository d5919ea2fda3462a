#include "matrix/topology/rows_by_host.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pairqual {
namespace {

// What all spellings of a host have in common.
std::string first_label_of(const std::string& host) {
  return lower_case(host.substr(0, host.find('.')));
}

bool names_one_host(const std::string& hosts) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  return !hosts.empty() && lower_case(hosts).find_first_not_of(plain) == std::string::npos;
}

}  // namespace

RowsByHost::RowsByHost(std::span<const TopologyRow> rows) {
  for (const TopologyRow& row : rows) {
    const std::string& hosts = row.devices.host;
    (names_one_host(hosts) ? of_one_host_[first_label_of(hosts)] : of_many_).push_back(&row);
  }
}

std::vector<const TopologyRow*> RowsByHost::about(const std::string& host) const {
  std::vector<const TopologyRow*> rows = of_many_;
  if (const auto own = of_one_host_.find(first_label_of(host)); own != of_one_host_.end())
    rows.insert(rows.end(), own->second.begin(), own->second.end());
  std::erase_if(rows, [&](const TopologyRow* row) { return !row->is_about(host); });
  std::ranges::sort(rows);
  return rows;
}

}  // namespace pairqual
