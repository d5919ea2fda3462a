#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "harness/modules/linked.hpp"
#include "harness/modules/verbs_calls.hpp"

PAIRQUAL_HAND_OVER(ibv_get_device_list, 1)
PAIRQUAL_VERBS_CALLS(PAIRQUAL_HAND_OVER)
