// The link settings that `run --vary` takes. They hold for the connections of every case.
#pragma once

#include "base/enum_names.hpp"

namespace pairqual {

inline constexpr auto link_setting_names =
    names("mtu", "tclass", "sl", "gid-index", "pkey-index", "qp-timeout", "retry-count", "rdma-cm");

}  // namespace pairqual
