#include "harness/transport/backend.hpp"

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/system/routes.hpp"

namespace pairqual {

const char* NetworkChoice::leaves_out(const Address& address) const {
  const auto wanted =
      transformed(subnets, [](const std::string& text) { return parse_subnet(text).value(); });
  if (!wanted.empty() && !is_in_any(wanted, parse_address(address.gid).value())) return "--subnet";
  const auto fits = [&](const std::string& name) { return glob_matches(name, address.netdev); };
  return interfaces.empty() || std::ranges::any_of(interfaces, fits) ? nullptr : "--interface";
}

}  // namespace pairqual
