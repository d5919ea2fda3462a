#!/usr/bin/env bash
#SBATCH --job-name=pairqual
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=30
#
# Tests the devices of the job's nodes against each other, and exits with the verdict's code.
#
#   sbatch [--wait] [--nodes N] slurm-batch.sh [FLAG...]
#
# PAIRQUAL_FLAGS  more flags for pairqual run
# PAIRQUAL_RUNS   the folder that keeps the run directories (pairqual-runs)
set -euo pipefail
read -d '' -ra flags <<<"${PAIRQUAL_FLAGS:-}" || true

# A requeued job keeps its id. mkdir refuses a folder that exists, so no earlier run is checked.
run=${PAIRQUAL_RUNS:-pairqual-runs}/$(date -u +%Y%m%d-%H%M%S)-slurm-$SLURM_JOB_ID
mkdir -p "${run%/*}"
mkdir "$run"

# One rank serves all devices of its node, so it must not be bound to one core. After a signal or a
# lost rank, mpirun's code is not the verdict, and junit.xml may be missing.
mpirun -n "$SLURM_JOB_NUM_NODES" --map-by node --bind-to none \
  pairqual run --out "$run" --time-limit 25m "${flags[@]}" "$@" || true
pairqual report "$run" --format junit --output "$run/junit.xml"
pairqual report "$run" --check
