// Doctor's steps, in order: gather the facts, check them, and put the result into words.
#pragma once

#include <span>

#include "harness/doctor/examination.hpp"
#include "harness/setup/fleet_options.hpp"
#include "matrix/speed/port_limits.hpp"
#include "reports/input/csv_table.hpp"

namespace pairqual::doctor {

// Asks every host of the job for its facts. Workers open the chosen devices; nothing is sent.
// Throws InputError for a bad device list, and EnvironmentError if a rank is lost.
std::vector<HostFacts> gather_facts(Cluster& cluster, const FleetOptions& options);

// The checks are functions of the facts alone, and touch no machine.

// What one device pins for a level's heaviest case.
struct MemoryNeeds {
  std::uint64_t quick_bytes = 0;
  std::uint64_t standard_bytes = 0;
  bool pinned = true;
};

// Each port's state, GID, rate, bond members and counters.
void check_ports(const HostFacts& host, const PortModels& models, Complaints& found);
// Each port's PCIe links, and its way to the nearest GPU.
void check_bus(const HostFacts& host, const PortModels& models, Complaints& found);
// The host by itself: its limits, ARP settings and version sources.
void check_host(const HostFacts& host, const MemoryNeeds& needs, Complaints& found);
// What should be the same on similar devices and on all hosts.
void check_likeness(std::span<const HostFacts> hosts, Complaints& found);
// Whether the P_Keys of each InfiniBand fabric let its ports talk.
void check_partitions(std::span<const HostFacts> hosts, Complaints& found);

// All of these.
Complaints check_all(std::span<const HostFacts> hosts, const MemoryNeeds& needs);

// Problems first, and one complaint for all the subjects of which the same is said.
Complaints merged(const Complaints& complaints);

// One row of --expect, a site's table of approved versions. All but the component are patterns, and
// an empty host, device or board fits any.
struct Approval {
  std::string component;
  std::string version;
  std::string host;
  std::vector<std::string> devices;
  std::string board;
  std::size_t line = 0;
  std::string unread_limit;  // the heading of a column that may limit it. It then approves nothing
  // The headings of `host` and `devices`, if such a column may as well hold the maker's models.
  std::string unsure_host;
  std::string unsure_devices;
};

// Throws InputError, also for a table with no row.
std::vector<Approval> parse_approvals(std::string_view text, TableNotes* notes = nullptr);
// The same, and the error names the file.
std::vector<Approval> read_approvals(const std::string& path, TableNotes* notes = nullptr);

// The lines of the rows that are about other hosts.
std::vector<std::size_t> lines_for_other_hosts(std::span<const HostFacts> hosts,
                                               std::span<const Approval> approvals);

// Of the rows for one component that fit a host or device, any may match. Gives how many versions
// were compared.
std::uint64_t check_approvals(std::span<const HostFacts> hosts, std::span<const Approval> approvals,
                              Complaints& found);

// "on for priority 3", "off" or unknown_fact.
std::string pfc_text(const FlowControl& flow);
std::string ecn_text(const FlowControl& flow);

// The ports that were left out, and the fabric and settings of the others.
std::string settings_text(const HostFacts& host, std::size_t width);

// For a terminal of that many columns: the facts, then the findings, then a count of them.
std::string examination_text(const Examination& examination, std::size_t width);

}  // namespace pairqual::doctor
