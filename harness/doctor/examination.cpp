#include "harness/doctor/examination.hpp"

#include "matrix/topology/device_name.hpp"

namespace pairqual::doctor {
namespace {

template <class Value>
const Value* health_entry(const std::optional<HostHealth>& health,
                          std::map<std::string, Value> HostHealth::*member,
                          const std::string& key) {
  if (!health) return nullptr;
  const std::map<std::string, Value>& entries = (*health).*member;
  const auto entry = entries.find(key);
  return entry == entries.end() ? nullptr : &entry->second;
}

}  // namespace

const PortCounters* HostFacts::counters(const DeviceInventory& device) const {
  return health_entry(health, &HostHealth::counters, DeviceName::parse(device.name).on_host());
}

const PciPath* HostFacts::pci_path(const std::string& address) const {
  return health_entry(health, &HostHealth::pci_paths, address);
}

std::span<const FlowControl> HostFacts::flow_control(const DeviceInventory& device) const {
  const auto* const found = health_entry(health, &HostHealth::flow_control, device.netdev);
  return found == nullptr ? std::span<const FlowControl>{} : *found;
}

std::optional<std::string> HostFacts::parent_driver_version(const DeviceInventory& device) const {
  if (!health || device.parent_driver.empty()) return std::nullopt;
  const auto* const declared =
      health_entry(health, &HostHealth::parent_driver_versions, device.parent_driver);
  return declared == nullptr ? inventory.kernel : *declared;  // in-tree modules declare none
}

}  // namespace pairqual::doctor
