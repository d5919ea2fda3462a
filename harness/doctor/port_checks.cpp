#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "harness/transport/counters.hpp"

namespace pairqual::doctor {
namespace {

constexpr const char* or_leave_out = "; or leave the port out with --devices '^NAME'";

Complaint about_error(const DeviceInventory& device, const Error& error) {
  // Only an active port's search for an address fails after the device has described itself.
  const Check check = device.port_state == "ACTIVE" ? Check::gid : Check::port;
  Complaint complaint =
      about(device.name, Severity::problem, check, error.message, error.remedy, error.command);
  if (error.blame == Error::Blame::unsupported) {
    complaint.remedy = "leave the port out with --devices '^NAME'";
  } else if (error.remedy.empty()) {
    complaint.remedy = "look in dmesg for its driver's messages" + std::string{or_leave_out};
  }
  return complaint;
}

Complaint about_state(const DeviceInventory& device) {
  Complaint complaint =
      about(device.name, Severity::problem, Check::port, "the port is " + device.port_state,
            "check its cable and its switch port");
  if (device.link_layer != "InfiniBand") {
    complaint.remedy += ", and that its interface is up";
    complaint.command = "ip link";
  } else if (device.port_state != "DOWN") {
    complaint.remedy = "no subnet manager has finished setting it up: check that one is running";
    complaint.command = "sminfo";
  }
  complaint.remedy += or_leave_out;
  return complaint;
}

void check_gid(const DeviceInventory& device, Complaints& found) {
  const auto warn = [&](const char* summary, const char* remedy) {
    found.push_back(about(device.name, Severity::warning, Check::gid, summary, remedy));
  };
  if (device.gid_type == name_of(AddressKind::roce_v2_ipv4_link_local) ||
      device.gid_type == name_of(AddressKind::roce_v2_ipv6_link_local)) {
    warn("its GID is link-local, which no router forwards",
         "give its interface a routable IP address, or name such an entry with --gid-index");
  } else if (device.gid_type == name_of(AddressKind::roce_v1)) {
    warn("its GID is RoCE v1, which no router forwards",
         "enable RoCE v2 on the card, or name a RoCE v2 entry with --gid-index");
  }
}

// By the rule that a run uses. PCIe has stricter checks of its own.
void check_cables(const DeviceInventory& device, const UsualLinks& usual, Complaints& found) {
  for (const Shortfall& shortfall : shortfalls_of(device, usual)) {
    if (shortfall.kind == Shortfall::Kind::pcie) continue;
    const bool of_bond = shortfall.kind == Shortfall::Kind::bond_member;
    found.push_back(about(device.name, of_bond ? Severity::problem : Severity::warning,
                          of_bond ? Check::bond : Check::rate, shortfall.text, shortfall.remedy));
  }
}

void check_counters(const std::string& device, const PortCounters& counters, Complaints& found) {
  if (!counters.unread.empty()) {
    found.push_back(about(device, Severity::problem, Check::counters,
                          "reading its counters failed: " + counters.unread,
                          "its driver or firmware may be stuck: look at dmesg"));
  }
  // Failed requests are no fault of the port: any program can cause them, as domains.isolation
  // does.
  std::vector<std::string> raised;
  for (const auto& [name, value] : counters.values) {
    if (value > 0 && is_link_error(name)) raised.push_back(fmt::format("{} {}", name, value));
  }
  if (raised.empty()) return;
  found.push_back(about(
      device, Severity::warning, Check::counters,
      "error counters are not zero: " + join(raised, ", "),
      "the errors may be old, or come from any other job; if the counters rise between two doctor "
      "runs, check the cable, the transceiver and the switch port"));
}

}  // namespace

void check_ports(const HostFacts& host, const PortModels& models, Complaints& found) {
  for (const DeviceInventory& device : host.inventory.devices) {
    if (const auto error = host.device_errors.find(device.name);
        error != host.device_errors.end()) {
      found.push_back(about_error(device, error->second));
    } else if (device.port_state != "ACTIVE") {
      found.push_back(about_state(device));
    } else {
      check_gid(device, found);
    }
    check_cables(device, models.usual_for(device), found);
    if (const PortCounters* const counters = host.counters(device))
      check_counters(device.name, *counters, found);
  }
}

}  // namespace pairqual::doctor
