#include "harness/transport/sim/sim_backend.hpp"

#include "harness/transport/sim/sim_transport.hpp"

namespace pairqual {

namespace {

constexpr auto sim_flags = names("--sim-devices");

PortList list_sim_ports(std::uint32_t count) {
  PortList list;
  for (std::uint32_t number = 0; number < count; ++number)
    list.ports.push_back("sim" + std::to_string(number));
  return list;
}

}  // namespace

constexpr Backend sim_backend{
    .name = "sim",
    .help = "simulated devices",
    .tested = "simulated devices",
    .own_flags = sim_flags,
    .synthetic = true,
    .needs_locks = false,
    .pins_memory = false,
    .software_gbps = 40,
    .list_ports = list_sim_ports,
    .driver_addresses = [] { return std::vector<std::uint64_t>{}; },
    .make_transport = [](const PortSpec& /*spec*/) -> std::unique_ptr<Transport> {
      return std::make_unique<SimTransport>();
    }};

}  // namespace pairqual
