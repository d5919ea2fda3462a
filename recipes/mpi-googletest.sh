#!/usr/bin/env bash
# A two-rank MPI GoogleTest binary as the case; rank 0 initiates. Tested with tests/exec_sample.
#
#   recipes/mpi-googletest.sh BINARY --devices 0-7 [FLAGS OF pairqual exec]
#
#   LAUNCHER        the binary's own launcher and its flags (mpirun)
#   GTEST_FILTER    which of its tests to run; in a history, each filter is a test of its own
#
# The binary finds its cards in PAIRQUAL_INITIATOR and PAIRQUAL_TARGET. Its tests are read from its
# output, since two ranks would overwrite each other's results file.
set -euo pipefail

binary=${1:?usage: mpi-googletest.sh BINARY [FLAGS OF pairqual exec]}
shift
read -ra launcher <<<"${LAUNCHER:-mpirun}"

exec pairqual exec "$@" --default-name "$(basename "$binary")" --pass-pattern '\[ +OK \]' \
  -- "${launcher[@]}" -n 2 "$binary"
