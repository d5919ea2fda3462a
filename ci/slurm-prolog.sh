#!/usr/bin/env bash
# Tests the ports of a job's GPUs before the job starts. If they fail, or a card has gone, Slurm
# drains the node and puts the job back in the queue. This script chooses the ports, and
# slurm-health-check.sh, in the same folder or in /usr/local/sbin, does the rest. In slurm.conf:
#
#   Prolog=/usr/local/sbin/slurm-prolog.sh
#   SchedulerParameters=nohold_on_prolog_fail
#
# slurmd does not pass environment variables, so set these in /etc/default/pairqual:
#
# PAIRQUAL_GPU_PORTS        the ports of each GPU number: 0=mlx5_0,1=mlx5_3 (the nearest on PCIe)
# PAIRQUAL_PROLOG_FLAGS     flags for pairqual run (--level quick)
# PAIRQUAL_PROLOG_DRAIN_ON  pairqual's exit codes that fail the prolog ("1")
# PAIRQUAL_RUNS             the folder that keeps the run directories (/var/log/pairqual)
# PAIRQUAL_ROOT             the folder that holds sys/ and proc/ (/)

# Any code but 0 drains the node, so a full disk or a mistake in the settings must not give one.
result=0
trap 'exit $result' EXIT
set -euo pipefail
shopt -s nullglob
export PATH=$PATH:/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[[ ! -e /etc/default/pairqual ]] || source /etc/default/pairqual
node=${SLURMD_NODENAME:-${HOSTNAME%%.*}}
runs=${PAIRQUAL_RUNS:-/var/log/pairqual}
root=${PAIRQUAL_ROOT:-}

declare -A used=()   # the ports that the job's GPUs use
declare -A shared=() # the ports that any other GPU uses
declare -A places=() # each device's folder in sysfs

# slurmd throws a prolog's output away.
note() { echo "$(date -u +%FT%TZ) job ${SLURM_JOB_ID:-}: $1" >>"$runs/$node.prolog.log"; }

is_in_job() { [[ ,$SLURM_JOB_GPUS, == *,"$1",* ]]; }

ports_from_map() {
  local terms term
  IFS=$', \t\n' read -d '' -ra terms <<<"$PAIRQUAL_GPU_PORTS" || true
  for term in "${terms[@]}"; do
    if [[ ! $term =~ ^(0|[1-9][0-9]*)=([A-Za-z0-9_.:-]+)$ ]]; then
      note "'$term' in PAIRQUAL_GPU_PORTS is not like 0=mlx5_0"
      used=()
      return
    fi
    # mlx5_0:1 and mlx5_0 are one port.
    term=${BASH_REMATCH[2]%:1}
    if is_in_job "${BASH_REMATCH[1]}"; then used[$term]=1; else shared[$term]=1; fi
  done
}

# NVIDIA's and AMD's, in the order of their PCI addresses.
list_gpus() {
  local function
  for function in "$root"/sys/bus/pci/devices/*; do
    if [[ $(<"$function/class") =~ ^0x(03|12) && $(<"$function/vendor") =~ ^0x(10de|1002)$ ]]; then
      readlink -e "$function"
    fi
  done
}

# Sets `nearest` to the ports that share the most bridges with the GPU at $1.
find_nearest() {
  local port above most=0
  nearest=()
  for port in "${!places[@]}"; do
    # A virtual function or a subfunction may belong to another job's container.
    [[ ${places[$port]##*/} == *:??:??.? && ! -L ${places[$port]}/physfn ]] || continue
    above=$1
    while [[ -n $above && ${places[$port]} != "$above"/* ]]; do above=${above%/*}; done
    ((${#above} <= most)) || nearest=() most=${#above}
    ((${#above} < most)) || nearest+=("$port")
  done
}

ports_from_pci() {
  local device gpus number minor port slices=("$root"/proc/driver/nvidia/capabilities/gpu*/mig/gi*)
  if ((${#slices[@]})); then
    note "MIG changes the GPU numbers; set PAIRQUAL_GPU_PORTS"
    return
  fi
  for device in "$root"/sys/class/infiniband/*; do
    places[${device##*/}]=$(readlink -e "$device/device") || true
  done
  mapfile -t gpus < <(list_gpus)
  for number in "${!gpus[@]}"; do
    # Slurm numbers GPUs by their addresses or by their device files, as gres.conf has it. A GPU
    # counts as the job's only if it is so in both ways.
    minor=$(sed -n 's/^Device Minor:\s*//p' \
      "$root/proc/driver/nvidia/gpus/${gpus[number]##*/}/information" 2>/dev/null) || true
    find_nearest "${gpus[number]}"
    for port in "${nearest[@]}"; do
      if is_in_job "$number" && is_in_job "${minor:-$number}"; then
        used[$port]=1
      else
        shared[$port]=1
      fi
    done
  done
}

[[ -n ${SLURM_JOB_GPUS:-} ]] || exit
mkdir -p "$runs"
check=$(dirname "$(readlink -e "$0")")/slurm-health-check.sh
[[ -x $check ]] || check=/usr/local/sbin/slurm-health-check.sh
[[ -x $check ]] || { note "slurm-health-check.sh is missing, so nothing was tested" && exit; }

if [[ -n ${PAIRQUAL_GPU_PORTS:-} ]]; then ports_from_map; else ports_from_pci; fi
for port in "${!shared[@]}"; do unset 'used[$port]'; done
if ((${#used[@]} == 0)); then
  note "no port is known to belong to GPUs $SLURM_JOB_GPUS alone, so none was tested"
  devices=
elif [[ -n ${PAIRQUAL_GPU_PORTS:-} ]]; then
  devices=$(IFS=, && echo "${!used[*]}")
else
  # A port that is named must be up. One that is only near a GPU may have no cable, so those are
  # chosen by leaving out the others, and --expect-up decides.
  for port in "${!used[@]}"; do unset 'places[$port]'; done
  devices=$(IFS=, && echo "${!places[*]}")
  devices=${devices:+^$devices}
  devices=${devices:-*}
fi

"$check" --prolog "$devices" || (($? != 4)) || result=1
