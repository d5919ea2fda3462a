// rdma-core comes from the host, and is loaded at the first call of one of its functions.
#pragma once

#include <cerrno>

#include "harness/system/module.hpp"

namespace pairqual {

const Module& verbs_module();
const Module& mlx5_module();

// The errno of ibv_get_device_list() if verbs_module() has a problem. Other calls would throw.
inline constexpr int no_verbs_library = ELIBACC;

// The errno of a call that the host's rdma-core is too old to have.
inline constexpr int no_such_verbs_call = ELIBBAD;

inline constexpr const char* verbs_library_remedy =
    "install all of pairqual's files, and rdma-core 28 or later (ibverbs-providers and librdmacm1 "
    "on Debian and Ubuntu; libibverbs and librdmacm on RHEL; rdma-core on openEuler)";

}  // namespace pairqual
