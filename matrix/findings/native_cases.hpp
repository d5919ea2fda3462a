// The cases that `pairqual run` can run on one pair. A test holds this against the catalogue.
#pragma once

#include "base/enum_names.hpp"

namespace pairqual {

inline constexpr auto native_pair_cases = names(
    "put.1k", "get.1k", "put.64k", "get.64k", "put.concurrent", "domains.concurrent", "put.sizes",
    "put.unaligned", "get.sizes", "get.unaligned", "chain.readback", "domains.lifecycle",
    "send.recv", "atomic.fetch-add", "put.many-qps", "bw.put", "bw.get", "lat.put", "lat.get",
    "put.chunked", "get.chunked", "put.bidirectional", "get.bidirectional", "domains.isolation",
    "lifecycle.idle", "lifecycle.reuse", "lifecycle.churn", "put.segments", "get.segments",
    "put.inline", "order.fence", "put.immediate", "atomic.compare-swap", "put.deep", "put.wrap",
    "put.small", "get.deep", "get.wrap", "get.small", "get.read-depth", "put.boundary.under.q1",
    "put.boundary.under.q2", "get.boundary.under.q1", "get.boundary.under.q2",
    "put.boundary.exact.q1", "put.boundary.exact.q2", "get.boundary.exact.q1",
    "get.boundary.exact.q2", "put.boundary.twice.q1", "put.boundary.twice.q2",
    "get.boundary.twice.q1", "get.boundary.twice.q2", "chain.chunked", "offset.2g", "offset.4g",
    "domains.mixed", "soak", "stream.verified");

}  // namespace pairqual
