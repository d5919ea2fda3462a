// The data path: posting and polling. It allocates nothing.
#pragma once

#include <infiniband/verbs.h>

#include "harness/transport/transport.hpp"

namespace pairqual {

Result<> post_request(ibv_qp* qp, const Request& request);
Result<std::size_t> poll_completions(ibv_cq* cq, std::span<Completion> into);

}  // namespace pairqual
