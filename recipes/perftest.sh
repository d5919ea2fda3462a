#!/usr/bin/env bash
# perftest as the case, on each pair. Tested on Soft-RoCE. pairqual exec --recipe perftest does more.
#
#   recipes/perftest.sh --devices mlx5_0,mlx5_1 [FLAGS OF pairqual exec]
#
#   PERFTEST          the tool (ib_write_bw)
#   PERFTEST_FLAGS    more flags for both its ends, such as '-x 3 -q 2'
#   PERFTEST_SERVER   where the client finds the server (the target's host name)
#
# perftest moves data without checking it, and uses port 1 unless PERFTEST_FLAGS has -i.
set -euo pipefail

tool=${PERFTEST:-ib_write_bw}
read -ra common <<<"--report_gbits -F -p {port} ${PERFTEST_FLAGS:-}"
server_host=${PERFTEST_SERVER:-"{target_host}"}

# The fourth column of a result line is the average bandwidth. A latency tool has its maximum there,
# and its median in the fifth. With -D, it has only its average, in the third of four.
bandwidth='^ *[0-9]+ +[0-9]+ +[0-9.]+ +([0-9.]+)'
figure=(--bandwidth-pattern "$bandwidth")
if [[ ${tool##*/} == *_lat* ]]; then
  figure=(--replaces-pattern "$bandwidth" --latency-pattern
    '^\s*\d+\s+\d+(?:\s+[0-9.]+\s+[0-9.]+)?\s+([0-9.]+)\s+[0-9.]+(?:(?:\s+[0-9.]+){3})?\s*$')
fi

exec pairqual exec "$@" "${figure[@]}" \
  --fault-pattern 'Completion with error|Failed to modify QP' \
  --server "$tool -d {target} ${common[*]}" \
  -- "$tool" -d '{initiator}' "${common[@]}" "$server_host"
