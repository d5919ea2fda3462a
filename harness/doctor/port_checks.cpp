#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "harness/transport/counters.hpp"
#include "matrix/topology/device_name.hpp"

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

void check_pcie(const DeviceInventory& device, Complaints& found) {
  if (!device.pcie) return;
  const PcieLink& link = *device.pcie;
  if (link.width >= link.max_width && link.speed_gts >= link.max_speed_gts) return;
  const double gbps = pcie_gbps(link.speed_gts, link.width);
  const bool limits_port = device.rate_gbps && gbps < *device.rate_gbps;
  std::string summary =
      fmt::format("PCIe runs at x{} and {} GT/s, but the card supports x{} and {} GT/s", link.width,
                  link.speed_gts, link.max_width, link.max_speed_gts);
  if (device.rate_gbps) {
    summary += fmt::format(": {:.0f} Gb/s for a port of {:g} Gb/s", gbps, *device.rate_gbps);
  }
  found.push_back(
      about(device.name, limits_port ? Severity::problem : Severity::warning, Check::pcie, summary,
            "check that the slot supports those lanes and that PCIe generation, and check "
            "its BIOS setting; then take out the card and its riser and put them back in",
            "lspci -vv"));
}

void check_counters(const std::string& device, const PortCounters& counters, Complaints& found) {
  if (!counters.unread.empty()) {
    found.push_back(about(device, Severity::problem, Check::counters,
                          "reading its counters failed: " + counters.unread,
                          "its driver or firmware may be stuck: look at dmesg"));
  }
  Counts zeros = counters.values;
  for (auto& counter : zeros) counter.second = 0;
  std::vector<std::string> raised;
  for (const CounterChange& change : counter_changes(zeros, counters.values)) {
    if (change.meaning != CounterClass::failure) continue;
    raised.push_back(fmt::format("{} {}", change.name, change.after));
  }
  if (raised.empty()) return;
  found.push_back(about(
      device, Severity::warning, Check::counters,
      "error counters are not zero: " + join(raised, ", "),
      "the errors may be old, or come from any other job; if the counters rise between two doctor "
      "runs, check the cable, the transceiver and the switch port"));
}

}  // namespace

void check_ports(const HostFacts& host, Complaints& found) {
  for (const DeviceInventory& device : host.inventory.devices) {
    if (const auto error = host.device_errors.find(device.name);
        error != host.device_errors.end()) {
      found.push_back(about_error(device, error->second));
    } else if (device.port_state != "ACTIVE") {
      found.push_back(about_state(device));
    } else {
      check_gid(device, found);
    }
    check_pcie(device, found);
    if (!host.health) continue;
    const auto counters = host.health->counters.find(DeviceName::parse(device.name).on_host());
    if (counters != host.health->counters.end())
      check_counters(device.name, counters->second, found);
  }
}

}  // namespace pairqual::doctor
