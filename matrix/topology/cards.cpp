#include "matrix/topology/cards.hpp"

namespace pairqual {

bool is_card(const DeviceInventory& device) {
  return device.link_layer == "cuda" || device.link_layer == "ascend";
}

bool copies_between_cards(const RunRecord& run) {
  if (run.inventories.empty()) return false;
  for (const HostInventory& host : run.inventories.front().hosts) {
    if (!host.devices.empty()) return is_card(host.devices.front());
  }
  return false;
}

}  // namespace pairqual
