#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/supervisor/mpi_job.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

void set_unless_given(const std::string& parameter, const std::string& value) {
  setenv(("OMPI_MCA_" + parameter).c_str(), value.c_str(), 0);
}

// mpirun turns --mca into environment variables. Open MPI refuses an include list together with an
// exclude list, so one in a parameter file has to be seen too.
std::optional<std::string> given(const std::string& parameter) {
  if (const char* const value = std::getenv(("OMPI_MCA_" + parameter).c_str())) return value;
  const char* const home = std::getenv("HOME");
  for (const fs::path& file : {fs::path{home == nullptr ? "" : home} / ".openmpi/mca-params.conf",
                               fs::path{"/etc/openmpi/openmpi-mca-params.conf"}}) {
    for (const std::string& line : read_lines(file)) {
      const std::vector<std::string> sides = split(line, '=');
      if (sides.size() == 2 && trim(sides[0]) == parameter) return std::string{trim(sides[1])};
    }
  }
  return std::nullopt;
}

// By interface. These files are the kernel's own tables; reading them asks nothing of a card.
std::multimap<std::string, std::string> rdma_devices_by_interface() {
  const fs::path root = "/sys/class/infiniband";
  std::multimap<std::string, std::string> devices;
  for (const std::string& device : list_folder(root)) {
    for (const std::string& name : list_folder(root / device / "device/net"))
      devices.emplace(name, device);
    for (const std::string& port : list_folder(root / device / "ports")) {
      const fs::path table = root / device / "ports" / port / "gid_attrs/ndevs";
      for (int index = 0; index < 16; ++index) {  // past the port's own come its VLANs
        if (const auto name = read_first_line(table / std::to_string(index)))
          devices.emplace(*name, device);
      }
    }
  }
  return devices;
}

std::optional<std::string> default_route_interface() {
  for (const std::string& line : read_lines("/proc/net/route")) {
    const std::vector<std::string> columns = split(line, '\t');
    if (columns.size() > 1 && columns[1] == "00000000") return columns[0];
  }
  return std::nullopt;
}

}  // namespace

bool list_covers(std::string_view list, const Interface& interface) {
  return std::ranges::any_of(split(list, ','), [&](const std::string& term) {
    const std::vector<std::string> parts = split(term, '/');
    const auto network = parts.size() == 2 ? parse_address(parts[0]) : std::nullopt;
    if (!network) return term == interface.name;
    const auto bits =
        static_cast<std::uint32_t>(to_number(parts[1]).value_or(0) + (is_ipv4(*network) ? 96 : 0));
    return std::ranges::any_of(interface.addresses, [&](const InterfaceAddress& held) {
      return InterfaceAddress{held.address, bits}.subnet() ==
             InterfaceAddress{*network, bits}.subnet();
    });
  });
}

std::vector<std::string> keep_mpi_off_rdma_devices(bool single_host) {
  set_unless_given("pml", "ob1");
  set_unless_given("btl", single_host ? "self,vader" : "self,vader,tcp");
  set_unless_given("osc", "^ucx,rdma");
  set_unless_given("coll", "^hcoll,ucc");
  set_unless_given("btl_vader_single_copy_mechanism", "none");  // containers often forbid it
  if (single_host) return {};

  const auto devices = rdma_devices_by_interface();
  const auto included = given("btl_tcp_if_include");
  auto excluded = given("btl_tcp_if_exclude");
  // Only a default route elsewhere shows that the ranks can do without the RDMA interfaces.
  const auto management = default_route_interface();
  if (!included && !excluded && !devices.empty() && management && !devices.contains(*management)) {
    std::set<std::string> names{"lo"};
    for (const auto& entry : devices) names.insert(entry.first);
    set_unless_given("btl_tcp_if_exclude", *(excluded = join(names, ",")));
  }
  std::set<std::string> shared;
  for (const Interface& interface : local_interfaces()) {
    const bool has_ipv4 =
        std::ranges::any_of(interface.addresses, is_ipv4, &InterfaceAddress::address);
    const bool allowed = included ? list_covers(*included, interface)
                                  : !list_covers(excluded.value_or(""), interface);
    const auto [first, last] = devices.equal_range(interface.name);
    for (auto entry = first; has_ipv4 && allowed && entry != last; ++entry)
      shared.insert(entry->second);
  }
  return {shared.begin(), shared.end()};
}

}  // namespace pairqual
