#include "harness/supervisor/mpi_network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/system/launcher.hpp"

namespace pairqual {
namespace {

// mpirun turns --mca into such variables.
constexpr const char* include_variable = "OMPI_MCA_btl_tcp_if_include";
constexpr const char* exclude_variable = "OMPI_MCA_btl_tcp_if_exclude";

std::string setting_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

// Spectrum MPI is built on it, and takes its parameters.
bool is_open_mpi(std::string_view library) {
  return library.find("Open MPI") != std::string_view::npos ||
         library.find("Spectrum MPI") != std::string_view::npos;
}

bool has_address_in(const MpiInterface& interface, const std::string& subnet) {
  const std::vector<std::string> parts = split(subnet, '/');
  const auto network = parts.size() == 2 ? parse_address(parts[0]) : std::nullopt;
  if (!network || !is_ipv4(*network)) return false;
  const auto bits = static_cast<std::uint32_t>(96 + to_number(parts[1]).value_or(0));
  return std::ranges::any_of(interface.addresses, [&](const InterfaceAddress& held) {
    return InterfaceAddress{held.address, bits}.subnet() ==
           InterfaceAddress{*network, bits}.subnet();
  });
}

// Open MPI turns each subnet of a list into names, before it compares anything.
std::vector<std::string> interfaces_listed(std::string_view list,
                                           std::span<const MpiInterface> all) {
  std::vector<std::string> listed;
  for (const std::string& term : split(list, ',')) {
    if (!term.empty() && term.find('/') == std::string::npos) listed.push_back(term);
    for (const MpiInterface& interface : all) {
      if (has_address_in(interface, term)) listed.push_back(interface.name);
    }
  }
  return listed;
}

// Open MPI drops TCP altogether if it has both lists, whichever files they come from. So an exclude
// list can only be made longer, and not by a name with which a needed one starts.
std::string longer_exclude_list(const TcpLists& lists, std::span<const std::string> needed,
                                std::span<const MpiInterface> allowed) {
  std::vector<std::string> terms = split(lists.exclude, ',');
  for (const MpiInterface& interface : allowed) {
    const auto goes_too = [&](const std::string& name) { return name.starts_with(interface.name); };
    if (std::ranges::none_of(needed, goes_too)) terms.push_back(interface.name);
  }
  return join(terms, ",");
}

// Gives the lists that are then in force.
TcpLists narrow_tcp(std::span<const MpiInterface> all, const AskOpenMpi& ask) {
  if (const std::string given = setting_in(include_variable); !given.empty()) return {given};
  const std::optional<TcpLists> site = ask();
  if (!site || !site->include.empty()) return site.value_or(TcpLists{});
  std::vector<MpiInterface> allowed{all.begin(), all.end()};
  std::erase_if(allowed, [&](const MpiInterface& one) { return !tcp_may_use(*site, one, all); });
  const std::vector<std::string> needed = management_interfaces(allowed, is_first_rank());
  if (needed.empty()) return *site;
  if (site->exclude_is_default) {
    setenv(include_variable, join(needed, ",").c_str(), 1);
    return {join(needed, ",")};
  }
  setenv(exclude_variable, longer_exclude_list(*site, needed, allowed).c_str(), 1);
  setenv("OMPI_MCA_mca_base_suppress_override_warning", "1", 0);
  return ask().value_or(*site);  // the administrator's override file beats the environment
}

std::vector<std::string> devices_behind(std::span<const MpiInterface> all, const auto& is_used) {
  std::vector<std::string> devices;
  for (const MpiInterface& interface : all) {
    if (is_used(interface)) add_to_sorted(devices, interface.rdma_devices);
  }
  return devices;
}

std::vector<std::string> devices_left_to_open_mpi(bool single_host, const AskOpenMpi& ask) {
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", single_host ? "self,vader" : "self,vader,tcp", 0);
  setenv("OMPI_MCA_osc", "^ucx,rdma", 0);
  setenv("OMPI_MCA_coll", "^hcoll,ucc", 0);
  setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);  // containers often forbid it
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);                 // a rank sleeps between its polls
  if (single_host) return {};
  const std::vector<MpiInterface> all = mpi_interfaces();
  const TcpLists lists = narrow_tcp(all, ask);
  return devices_behind(all, [&](const MpiInterface& one) { return tcp_may_use(lists, one, all); });
}

// MPICH and the MPIs that are built on it take the fastest network. Their variables belong to UCX
// and libfabric, so setting them here would also move a user's own test off its devices.
std::vector<std::string> devices_left_to_mpich(std::string_view library) {
  const bool on_ucx = library.find("ch4:ucx") != std::string_view::npos;
  std::string provider = setting_in("FI_PROVIDER");
  if (provider.empty()) provider = setting_in("I_MPI_OFI_PROVIDER");
  std::vector<std::string> pinned;
  if (on_ucx) {
    pinned = split(setting_in("UCX_NET_DEVICES"), ',');
  } else if (provider == "tcp") {
    pinned = split(setting_in("FI_TCP_IFACE"), ',');
  }
  const std::vector<MpiInterface> all = mpi_interfaces();
  const auto is_interface = [&](const std::string& name) {
    return contains(all, name, &MpiInterface::name);
  };
  if (pinned.empty() || !std::ranges::all_of(pinned, is_interface)) return rdma_device_names();
  return devices_behind(all, [&](const MpiInterface& one) { return contains(pinned, one.name); });
}

}  // namespace

bool tcp_may_use(const TcpLists& lists, const MpiInterface& interface,
                 std::span<const MpiInterface> all) {
  if (!lists.include.empty())
    return contains(interfaces_listed(lists.include, all), interface.name);
  return std::ranges::none_of(interfaces_listed(lists.exclude, all), [&](const std::string& name) {
    return interface.name.starts_with(name);
  });
}

std::vector<std::string> keep_mpi_off_rdma_devices(std::string_view library,
                                                   const AskOpenMpi& ask) {
  const bool single_host = all_ranks_are_on_this_host();
  if (is_open_mpi(library)) return devices_left_to_open_mpi(single_host, ask);
  return single_host ? std::vector<std::string>{} : devices_left_to_mpich(library);
}

std::string shared_with_mpi_warning(std::string_view library,
                                    std::span<const std::string> devices) {
  const bool open_mpi = is_open_mpi(library);
  std::string remedy = "set FI_PROVIDER=tcp, and name a management interface in FI_TCP_IFACE";
  if (open_mpi) {
    remedy = "name a management interface in the MCA parameter btl_tcp_if_include";
  } else if (!library.starts_with("Intel")) {
    remedy += " (in UCX_NET_DEVICES, if this MPI uses UCX)";
  }
  return fmt::format(
      "MPI's {}traffic may share {} under test ({}), so a fault there can stop the "
      "run; {}",
      open_mpi ? "TCP " : "", count_of(devices.size(), "device"), short_list(devices), remedy);
}

}  // namespace pairqual
