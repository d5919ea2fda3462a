// What `pairqual doctor` learns about each host, and what it finds wrong there.
#pragma once

#include <set>

#include "base/fields.hpp"
#include "harness/inventory/host_health.hpp"
#include "harness/system/result.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual::doctor {

struct HostFacts {
  HostInventory inventory;                     // with the chosen devices
  bool of_cards = false;                       // they are accelerators, and not NICs
  std::string why_no_device;                   // if it should have one and has none at all
  std::map<std::string, Error> device_errors;  // by the device's full name
  std::set<std::string> gid_named;             // the devices for which --gid-index chose
  std::map<std::string, std::vector<std::string>> peers;  // those that each card has access to
  std::vector<std::string> unread_versions;
  std::optional<std::uint64_t> available_memory_bytes;
  std::optional<HostHealth> health;  // absent if asking for it did not finish
  std::string why_no_health;         // with its remedy, if `health` is absent

  // Parts of `health`. Null or empty where it has none.
  [[nodiscard]] const PortCounters* counters(const DeviceInventory& device) const;
  [[nodiscard]] const PciPath* pci_path(const std::string& address) const;
  [[nodiscard]] std::span<const FlowControl> flow_control(const DeviceInventory& device) const;
  [[nodiscard]] std::optional<std::string> parent_driver_version(
      const DeviceInventory& device) const;

  void fields(auto& field) {
    inventory.fields(field);
    field("available_memory_bytes", available_memory_bytes);
    if (health) health->fields(field);
  }
};

// A problem keeps a run from passing, limits a port's speed, or breaks the site's own rules.
enum class Severity : std::uint8_t { problem, warning };
constexpr auto names_of(Severity) {
  return names("problem", "warning");
}

enum class Check : std::uint8_t {
  port,
  gid,
  mtu,
  rate,
  memlock,
  pcie,
  arp,
  counters,
  skew,
  versions,
  expect,
  bond,
  pkey,
  pfc,
  ecn,
  acs,
  iommu,
  peer_memory,
};
constexpr auto names_of(Check) {
  return names("port", "gid", "mtu", "rate", "memlock", "pcie", "arp", "counters", "skew",
               "versions", "expect", "bond", "pkey", "pfc", "ecn", "acs", "iommu", "peer_memory");
}

struct Complaint {
  Severity severity = Severity::problem;
  Check check = Check::port;
  std::vector<std::string> subjects;  // hosts or devices
  std::string summary;
  std::string remedy;
  std::string command;  // for the remedy; empty if there is none

  void fields(auto& field) {
    BY_NAME(field, severity, check, subjects, summary, remedy);
    field.unless_empty("command", command);
  }
};
using Complaints = std::vector<Complaint>;

// A complaint about one host or device.
inline Complaint about(const std::string& subject, Severity severity, Check check,
                       const std::string& summary, const std::string& remedy,
                       const std::string& command = "") {
  return {severity, check, {subject}, summary, remedy, command};
}

struct Examination {
  std::uint32_t format = 1;
  bool synthetic = false;
  Complaints findings;
  std::optional<std::uint64_t> versions_checked;  // against --expect
  std::vector<HostFacts> hosts;

  void fields(auto& field) { BY_NAME(field, format, synthetic, findings, versions_checked, hosts); }
};

}  // namespace pairqual::doctor
