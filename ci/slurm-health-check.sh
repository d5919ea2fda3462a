#!/usr/bin/env bash
# Tests an idle node's devices against each other, and drains the node if they fail. In slurm.conf:
#
#   HealthCheckProgram=/usr/local/sbin/slurm-health-check.sh
#   HealthCheckInterval=3600
#   HealthCheckNodeState=IDLE
#
# slurmd does not pass environment variables, so set these in /etc/default/pairqual:
#
# PAIRQUAL_FLAGS     flags for pairqual run (--level quick)
# PAIRQUAL_RUNS      the folder that keeps the run directories (/var/log/pairqual)
# PAIRQUAL_DRAIN_ON  the exit codes that drain the node ("1"; "1 2 3" is all except a pass)
set -euo pipefail
export PATH=$PATH:/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[[ ! -e /etc/default/pairqual ]] || source /etc/default/pairqual
read -d '' -ra flags <<<"${PAIRQUAL_FLAGS:---level quick}" || true
node=${SLURMD_NODENAME:-$(hostname -s)}

# slurmd also runs this when it starts, whatever the state. A drained node keeps its reason.
if [[ $(timeout 3 scontrol show node "$node") =~ \ State=[A-Z_+*]*(ALLOCATED|MIXED|DRAIN) ]]; then
  echo "pairqual: $node is busy or drained, so it was not tested" >&2
  exit 3
fi

# mkdir refuses a folder that exists, so no earlier run is checked by mistake.
run=${PAIRQUAL_RUNS:-/var/log/pairqual}/$(date -u +%Y%m%d-%H%M%S)-$node-$$
mkdir -p "${run%/*}"
mkdir "$run"
exec >"$run.log" 2>&1

# slurmd kills a check after 60 s, and the drain must come before that.
timeout --kill-after=3 46 pairqual run --out "$run" --time-limit 40s "${flags[@]}" || true
code=0
pairqual report "$run" --check || code=$?
if [[ " ${PAIRQUAL_DRAIN_ON:-1} " == *" $code "* ]]; then
  scontrol update NodeName="$node" State=DRAIN Reason="pairqual exit $code: $run"
fi
pairqual report "$run" --format junit --output "$run/junit.xml" || true
exit "$code"
