#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "matrix/topology/device_name.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/versions.hpp"

namespace pairqual::doctor {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string or_dash(const std::string& fact) {
  return fact == unknown_fact ? "-" : fact;
}

std::vector<std::string> port_row(const DeviceInventory& device) {
  const bool has_rate = device.rate_gbps && !device.software && device.port_state == "ACTIVE";
  const std::string mode = device.link_mode.empty() ? "" : " (" + device.link_mode + ")";
  return {
      DeviceName::parse(device.name).on_host(),
      device.port_state,
      or_dash(device.link_layer),
      has_rate ? fmt::format("{:g} Gb/s{}", *device.rate_gbps, mode) : "-",
      device.mtu_bytes ? std::to_string(*device.mtu_bytes) : "-",
      device.pcie ? fmt::format("x{} {} GT/s", device.pcie->width, device.pcie->speed_gts) : "-",
      device.numa_node ? std::to_string(*device.numa_node) : "-",
      or_dash(device.netdev)};
}

std::string card_table(const HostFacts& host) {
  Rows rows{{"CARD", "MODEL", "PCI", "NUMA", "PEER ACCESS TO"}};
  for (const DeviceInventory& card : host.inventory.devices) {
    const auto peers = host.peers.find(card.name);
    rows.push_back({DeviceName::parse(card.name).on_host(), or_dash(card.board),
                    or_dash(card.pci_address),
                    card.numa_node ? std::to_string(*card.numa_node) : "-",
                    peers == host.peers.end() ? "-"
                    : peers->second.empty()   ? "none"
                                              : join(peers->second, ",")});
  }
  return aligned_rows("  ", rows);
}

// The port's first choice of GID, why it is that one, and the entries that cannot be used.
std::string gid_text(const DeviceInventory& device, bool named, std::size_t width) {
  std::vector<std::string> parts;
  if (device.gid_index) {
    parts.push_back(fmt::format("GID {}, {}: {}, {}", *device.gid_index, device.gid,
                                device.gid_type,
                                named ? "named by --gid-index" : "the best kind that can be used"));
  }
  if (!device.gid_index && device.gid != unknown_fact) {
    const bool ipv4 = device.gid.find('.') != std::string::npos;
    parts.push_back("address " + device.gid.substr(ipv4 ? device.gid.rfind(':') + 1 : 0));
  }
  for (const auto& [name, value] : device.facts) parts.push_back(fmt::format("{} {}", name, value));
  if (device.lid) parts.push_back(fmt::format("LID {}", *device.lid));
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const RejectedGid& gid : device.rejected_gids) {
    if (named && device.gid_index) break;
    by_reason[gid.reason].push_back(std::to_string(gid.index));
  }
  for (const auto& [reason, indexes] : by_reason) {
    parts.push_back(fmt::format("not {}: {}", join(indexes, ", "), reason));
  }
  if (parts.empty()) return {};
  const std::string name = one_line(DeviceName::parse(device.name).on_host());
  return paragraph("  " + name + "  ", join(parts, "; "), width);
}

std::string host_text(const HostFacts& host, std::size_t width) {
  const HostInventory& facts = host.inventory;
  std::vector<std::string> limits{count_of(facts.devices.size(), host.of_cards ? "card" : "port")};
  if (host.health && !host.of_cards) {
    const std::optional<std::uint64_t> memlock = host.health->memlock_bytes;
    limits.push_back("memlock " + (memlock ? format_size(*memlock) : "unlimited"));
  }
  if (host.available_memory_bytes) {
    limits.push_back(format_size(*host.available_memory_bytes) + " of memory available");
  }
  std::string text = fmt::format("{}: {}\n", one_line(facts.name), join(limits, ", "));
  if (facts.devices.empty()) return text + settings_text(host, width);
  if (host.of_cards) return text + card_table(host) + settings_text(host, width);
  Rows rows{{"PORT", "STATE", "LINK", "RATE", "MTU", "PCIE", "NUMA", "INTERFACE"}};
  for (const DeviceInventory& device : facts.devices) rows.push_back(port_row(device));
  text += aligned_rows("  ", rows);
  for (const DeviceInventory& device : facts.devices)
    text += gid_text(device, host.gid_named.contains(device.name), width);
  return text + settings_text(host, width);
}

std::string versions_text(const std::vector<HostFacts>& hosts, std::size_t width) {
  StoredRun run;
  Inventory& inventory = run.record.inventories.emplace_back();
  for (const HostFacts& host : hosts) inventory.hosts.push_back(host.inventory);
  const std::vector<VersionRow> rows = version_rows({&run, 1});
  std::map<std::string, std::size_t> values;
  std::size_t columns = 0;
  for (const VersionRow& row : rows) {
    ++values[row.component];
    columns = std::max(columns, columns_of(one_line(row.component)));
  }
  std::string text = "Versions\n";
  for (const VersionRow& row : rows) {
    text +=
        paragraph("  " + pad_right(one_line(row.component), columns + 2),
                  values[row.component] > 1 ? row.value + " on " + row.where : row.value, width);
  }
  return text;
}

std::string complaint_text(const Complaint& complaint, std::size_t width) {
  return paragraph(complaint.severity == Severity::problem ? "PROBLEM  " : "warning  ",
                   short_list(complaint.subjects, 7) + ": " + complaint.summary, width) +
         text_and_command("  remedy ", complaint.remedy, complaint.command, width);
}

}  // namespace

std::string examination_text(const Examination& examination, std::size_t width) {
  std::string text;
  std::size_t ports = 0;
  const char* noun = examination.synthetic ? "simulated port" : "port";
  for (const HostFacts& host : examination.hosts) {
    text += host_text(host, width) + "\n";
    if (host.of_cards) noun = "card";
    ports += host.inventory.devices.size();
  }
  text += versions_text(examination.hosts, width) + "\n";
  for (const Complaint& complaint : examination.findings) {
    text += complaint_text(complaint, width) + "\n";
  }
  const auto problems = static_cast<std::size_t>(
      std::ranges::count(examination.findings, Severity::problem, &Complaint::severity));
  std::string last = fmt::format("{} and {} on {} of {}", count_of(problems, "problem"),
                                 count_of(examination.findings.size() - problems, "warning"),
                                 count_of(ports, noun), count_of(examination.hosts.size(), "host"));
  if (examination.versions_checked) {
    last += fmt::format("; {} compared with the list",
                        count_of(*examination.versions_checked, "version"));
  }
  return text + paragraph("",
                          last + ". No traffic was sent: to test the pairs, use the run command.",
                          width);
}

}  // namespace pairqual::doctor
