#!/usr/bin/env bash
# perftest between GPUs' memory. NOT RUN: it needs GPUs, and a perftest built with CUDA.
#
#   GPU=0 recipes/perftest-gpu.sh --devices mlx5_0 --pairs inter-host [FLAGS OF pairqual exec]
#
# Both ends use the same GPU number, so give the devices nearest to it, and run once per GPU.
set -euo pipefail

gpu=${GPU:?set GPU to the number of the GPU to test}
PERFTEST_FLAGS="--use_cuda=$gpu ${PERFTEST_FLAGS:-}" \
  exec "$(dirname "$0")/perftest.sh" --default-name "perftest.gpu$gpu" "$@"
