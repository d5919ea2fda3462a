// The data path: posting and polling. It allocates nothing.
#pragma once

#include <infiniband/verbs.h>

#include "harness/transport/transport.hpp"

namespace pairqual {

// For a call that failed. Some providers give the number, some its negative, and some -1 with
// errno.
int error_number(int result);

Result<> post_request(ibv_qp* qp, const Request& request);
Result<std::size_t> poll_completions(ibv_cq* cq, std::span<Completion> into);

}  // namespace pairqual
