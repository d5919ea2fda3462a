#include "harness/inventory/host_health.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/json.hpp"
#include "harness/system/captured_command.hpp"
#include "harness/system/interfaces.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

constexpr Seconds counters_deadline{5};

// The capability counts only in the first user namespace, which is the one that maps every id.
bool may_pin_without_limit() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  const std::optional<std::string> ids = read_first_line("/proc/self/uid_map");
  return (sets[0].effective & 1U << CAP_IPC_LOCK) != 0 && (!ids || ids->ends_with(" 4294967295"));
}

// Workers raise the soft limit to the hard one.
std::optional<std::uint64_t> memlock_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_max == RLIM_INFINITY) return {};
  return may_pin_without_limit() ? std::nullopt : std::optional{limit.rlim_max};
}

std::vector<Ipv4Interface> ipv4_interfaces(const fs::path& root) {
  std::vector<Ipv4Interface> found;
  for (const Interface& interface : local_interfaces()) {
    Ipv4Interface facts{.name = interface.name};
    for (const InterfaceAddress& held : interface.addresses) {
      if (is_ipv4(held.address)) facts.subnets.push_back(held.subnet());
    }
    if (facts.subnets.empty()) continue;
    facts.arp_ignore = ipv4_setting(interface.name, "arp_ignore", root);
    facts.arp_filter = ipv4_setting(interface.name, "arp_filter", root);
    facts.accept_local = ipv4_setting(interface.name, "accept_local", root);
    facts.rp_filter = ipv4_setting(interface.name, "rp_filter", root);
    std::error_code no_master;
    facts.vrf =
        fs::read_symlink(root / "sys/class/net" / interface.name / "master", no_master).filename();
    found.push_back(std::move(facts));
  }
  return found;
}

std::map<std::string, PortCounters> read_counters(const fs::path& root,
                                                  const std::vector<std::string>& ports) {
  std::map<std::string, CapturedCommand> readers;
  for (const std::string& port : ports) {
    const DeviceName name = DeviceName::parse(port);
    const fs::path folder =
        root / "sys/class/infiniband" / name.device / "ports" / std::to_string(name.port);
    if (std::error_code ignored; !fs::exists(folder, ignored)) continue;
    readers.try_emplace(
        port, Launch{.program = own_program, .arguments = {"pairqual", "counters", folder}},
        CommandLimits{.deadline = counters_deadline, .captured = Captured::answer});
  }
  std::map<std::string, PortCounters> counters;
  for (auto& [port, reader] : readers) {
    const CommandResult result = reader.wait();
    PortCounters& read = counters[port];
    if (result.succeeded()) {
      read.values = from_json_line<decltype(read.values)>(result.output);
    } else {
      read.unread = result.ending;
    }
  }
  return counters;
}

}  // namespace

HostHealth read_host_health(const std::string& root, const HealthRequest& request) {
  HostHealth health{memlock_limit(), ipv4_interfaces(root), read_counters(root, request.ports)};
  // Other settings come from the firmware too, and asking a stuck one would lose this answer.
  const bool stuck = std::ranges::any_of(
      health.counters, [](const auto& port) { return !port.second.unread.empty(); });
  for (const std::string& interface : request.ethernet_interfaces) {
    if (!stuck) health.flow_control[interface] = read_flow_control(root, interface);
  }
  for (const std::vector<std::string>* addresses : {&request.cards, &request.gpus}) {
    for (const std::string& address : *addresses) {
      if (auto path = read_pci_path(root, address)) health.pci_paths[address] = std::move(*path);
    }
  }
  if (!request.gpus.empty()) health.peer_memory = read_peer_memory(root);
  for (const std::string& module : request.parent_drivers) {
    if (const auto version = read_first_line(fs::path{root} / "sys/module" / module / "version"))
      health.parent_driver_versions[module] = *version;
  }
  return health;
}

}  // namespace pairqual
