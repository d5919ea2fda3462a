#include <infiniband/mlx5dv.h>

#include "harness/modules/linked.hpp"
#include "harness/modules/verbs_calls.hpp"

PAIRQUAL_MLX5_CALLS(PAIRQUAL_HAND_OVER)
