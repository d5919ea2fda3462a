#!/usr/bin/env bash
# Ascend's native MPI GoogleTest binaries as the case. NOT RUN on an Ascend host: check on yours
# that a program sees the first card of ASCEND_RT_VISIBLE_DEVICES as its card 0 in both orders,
# since the direction depends on it. If not, add --undirected.
#
#   recipes/ascend.sh BINARY [FLAGS OF pairqual exec]       in a queue's job, on that job's cards
#   recipes/ascend.sh BINARY --devices 0-7 --groups '0-3;4-7'
#
#   LAUNCHER        the binaries are built for MPICH, so this must be its launcher (mpirun.mpich)
#   GTEST_FILTER    which of its tests to run; in a history, each filter is a test of its own
set -euo pipefail

binary=${1:?usage: ascend.sh BINARY [FLAGS OF pairqual exec]}
shift
read -ra launcher <<<"${LAUNCHER:-mpirun.mpich}"

# The line with sub_class= is the first fault; 507018 and barrier time-outs follow from it. The
# binaries also report success after skipped cases and after "[SKIP] Need 2 NPU(s)". pairqual counts
# both as skips, with no extra flag.
exec pairqual exec "$@" --default-name "$(basename "$binary")" \
  --pass-pattern '\[ +OK \]' --fault-pattern 'sub_class=' \
  -- env 'ASCEND_RT_VISIBLE_DEVICES={initiator},{target}' "${launcher[@]}" -n 2 "$binary"
