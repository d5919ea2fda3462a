#include "harness/backends/backends.hpp"

#include <array>

#include "harness/transport/sim/sim_backend.hpp"
#include "harness/transport/verbs/verbs_backend.hpp"

namespace pairqual {

std::span<const Backend* const> all_backends() {
  static constexpr std::array all{&verbs_backend, &sim_backend};
  return all;
}

const Backend& backend_named(std::string_view name) {
  std::vector<std::string_view> valid;
  for (const Backend* backend : all_backends()) {
    if (backend->name == name) return *backend;
    valid.push_back(backend->name);
  }
  throw_unknown("backend", name, valid);
}

std::unique_ptr<Transport> make_transport(const PortSpec& spec) {
  return backend_named(spec.backend).make_transport(spec);
}

}  // namespace pairqual
