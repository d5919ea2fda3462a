#include "harness/transport/backend.hpp"

#include "harness/transport/sim/sim_transport.hpp"
#include "harness/transport/verbs/verbs.hpp"

namespace pairqual {

std::unique_ptr<Transport> make_transport(const PortSpec& spec) {
  if (spec.backend == Backend::sim) return std::make_unique<SimTransport>();
  return make_verbs_transport(spec);
}

PortList list_ports(Backend backend, std::uint32_t sim_devices) {
  if (backend == Backend::verbs) return list_verbs_ports();
  PortList list;
  for (std::uint32_t number = 0; number < sim_devices; ++number) {
    list.ports.push_back("sim" + std::to_string(number));
  }
  return list;
}

}  // namespace pairqual
