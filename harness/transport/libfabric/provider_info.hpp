// Asks libfabric what a provider has. The library must be loaded.
#pragma once

#include <memory>
#include <vector>

#include "harness/transport/libfabric/library.hpp"
#include "harness/transport/libfabric/provider_rules.hpp"
#include "harness/transport/port.hpp"

namespace pairqual {

// One way to open a domain: one for each of its addresses, and sometimes more.
using Info = std::shared_ptr<fi_info>;

// What is asked for beyond reliable endpoints with RMA. A provider turns on only that.
struct Features {
  std::uint64_t caps = 0;
  std::uint64_t order = 0;
};

// Best first. Empty if there is none. With no provider's name, those of all providers.
Result<std::vector<Info>> find_infos(const std::string& provider, Features features = {});
// Those of one domain. They are all of one stack of providers.
Result<std::vector<Info>> find_domain(const std::string& provider, const std::string& device,
                                      Features features = {});
// All that the cases use and the domain can give together, with the same stack of providers.
Features best_features(const std::string& provider, const std::string& device);

// As fi_getinfo gives it, such as "tcp;ofi_rxm".
std::string provider_of(const fi_info& info);
inline const ProviderRules& rules_of(const fi_info& info) {
  return rules_of(provider_of(info));
}
// The domain's name.
std::string device_of(const fi_info& info);
inline bool has_mr_mode(const fi_info& info, int mode) {
  return (info.domain_attr->mr_mode & mode) != 0;
}

inline constexpr std::uint32_t max_libfabric_segments = 16;

// All but the MTU.
Limits limits_of(const fi_info& info, Features features);

}  // namespace pairqual
