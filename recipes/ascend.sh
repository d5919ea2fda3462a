#!/usr/bin/env bash
# The same as: pairqual exec --recipe ascend [FLAGS] -- BINARY. NOT RUN on an Ascend host.
#
#   recipes/ascend.sh BINARY [FLAGS OF pairqual exec]       in a queue's job, on that job's cards
#   recipes/ascend.sh BINARY --devices 0-7 --groups '0-3;4-7'
#
#   LAUNCHER        the binaries are built for MPICH, so this must be its launcher (mpirun.mpich)
#   GTEST_FILTER    which of its tests to run; in a history, each filter is a test of its own
set -euo pipefail

binary=${1:?usage: ascend.sh BINARY [FLAGS OF pairqual exec]}
shift
exec pairqual exec --recipe ascend "$@" -- "$binary"
