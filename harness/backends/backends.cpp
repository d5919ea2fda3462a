#include "harness/backends/backends.hpp"

#include <array>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "harness/cards/card_memory.hpp"
#include "harness/transport/cards/card_backends.hpp"
#include "harness/transport/libfabric/libfabric_backend.hpp"
#include "harness/transport/sim/sim_transport.hpp"
#include "harness/transport/verbs/verbs_transport.hpp"

namespace pairqual {

std::span<const Backend* const> all_backends() {
  static constexpr std::array all{&verbs_backend, &libfabric_backend, &cuda_backend,
                                  &ascend_backend, &sim_backend};
  return all;
}

const Backend& backend_named(std::string_view name) {
  for (const Backend* backend : all_backends()) {
    if (backend->name == name) return *backend;
  }
  throw_unknown("backend", name, transformed(all_backends(), &Backend::name));
}

std::unique_ptr<Transport> make_transport(const PortSpec& spec) {
  return backend_named(spec.backend).make_transport(spec);
}

Result<PortSpec> port_beside(const PortSpec& own, const std::string& netdev, bool within_a_host) {
  if (own.backend != verbs_backend.name && own.backend != sim_backend.name)
    return unsupported("needs a verbs domain: run it with --backend verbs");
  if (within_a_host) return PortSpec{.backend = "libfabric", .device = "shm", .provider = "shm"};
  if (netdev.empty() || netdev == unknown_fact)
    return unsupported("needs a network interface on each port, for libfabric's tcp provider");
  return PortSpec{
      .backend = "libfabric", .device = netdev, .networks = own.networks, .provider = "tcp"};
}

std::unique_ptr<Memory> make_memory(MemoryKind kind, const PortSpec& spec) {
  return std::make_unique<CardMemory>(kind, spec.gpu);
}

}  // namespace pairqual
