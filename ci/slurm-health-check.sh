#!/usr/bin/env bash
# Tests an idle node's devices against each other. It drains the node if they fail, if a port is
# down or if a card has gone. In slurm.conf:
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
# PAIRQUAL_ROOT      the folder that holds sys/, where it looks for the cards (/)
#
# slurm-prolog.sh runs this with --prolog DEVICES, and takes exit code 4 to mean a drain.
set -euo pipefail
shopt -s nullglob
export PATH=$PATH:/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[[ ! -e /etc/default/pairqual ]] || source /etc/default/pairqual
node=${SLURMD_NODENAME:-${HOSTNAME%%.*}}
runs=${PAIRQUAL_RUNS:-/var/log/pairqual}
root=${PAIRQUAL_ROOT:-}

# A line of "PLACE NAME" for each card. Names shift when a card goes, so the place identifies it.
# Virtual functions and subfunctions come and go with jobs, and are left out.
list_cards() {
  local device place
  for device in "$root"/sys/class/infiniband/*; do
    place=$(readlink -e "$device/device") || place=
    if [[ -e $device/parent ]]; then
      echo "$(<"$device/parent") ${device##*/}" # a software device, on that interface
    elif [[ ${place##*/} == *:??:??.? && ! -L $place/physfn ]]; then
      echo "${place##*/} ${device##*/}"
    fi
  done
}

# The lines of the file $1 whose cards are not in the list $2.
lost_cards() {
  local place name bonded
  while read -r place name || [[ -n $place ]]; do
    # A card's bonded ports become one device, on one of its functions.
    bonded=("$root/sys/bus/pci/devices/$place"/net/*/bonding_slave)
    [[ -z $place || $'\n'$2 == *$'\n'"$place "* ]] ||
      [[ ${#bonded[@]} != 0 && $2 == *"${place%?}"* ]] || echo "$place $name"
  done <"$1"
}

# Those lines of `report --list findings` in $1 that have a severity in $2, as words for a person.
# Groups of ports that cannot reach each other may be a compute fabric and a storage fabric.
faults_in() {
  local severity kinds headline fault
  while IFS=$'\t' read -r severity kinds headline fault; do
    [[ $severity =~ ^($2)$ && $kinds != *partition* ]] || continue
    [[ $fault != *"${headline#*: }"* && $headline != *"$fault"* ]] || fault=
    echo "$headline${fault:+; $fault}"
  done <<<"$1"
}

# drain CODE RUN FAULT...
drain() {
  local fault=${3//"$HOSTNAME"\//}
  fault=${fault//"${HOSTNAME%%.*}"\//}
  ((${#fault} <= 160)) || { fault=${fault:0:160} && fault="${fault% *}..."; }
  # Tools that read Slurm's output take quotes, | and = as syntax.
  fault=$(printf %s "$fault" | LC_ALL=C tr -c 'A-Za-z0-9 .,:;/()<>%_+-' ' ')
  (($# < 4)) || fault+=" (and $(($# - 3)) more)"
  timeout 5 scontrol update NodeName="$node" State=DRAIN \
    Reason="pairqual exit $1: ${fault:+$fault; see }$2"
}

if [[ ${1:-} == --prolog ]]; then
  prolog=1 devices=$2 drain_on=${PAIRQUAL_PROLOG_DRAIN_ON:-1}
  read -d '' -ra flags <<<"${PAIRQUAL_PROLOG_FLAGS:---level quick}" || true
  flags+=(--devices "$devices")
  [[ " ${flags[*]}" == *" --pairs"* ]] || flags+=(--pairs "all,loopback")
  # Slurm expects a prolog to end within MessageTimeout, which is 10 s unless the site sets it.
  limit=7s deadline=(--kill-after=1 8)
else
  prolog='' devices='*' drain_on=${PAIRQUAL_DRAIN_ON:-1}
  read -d '' -ra flags <<<"${PAIRQUAL_FLAGS:---level quick}" || true
  # slurmd kills a check after 60 s, and the drain must come before that.
  limit=40s deadline=(--kill-after=3 46)
  # slurmd also runs this when it starts, whatever the state. A drained node keeps its reason.
  if [[ $(timeout 3 scontrol show node "$node") =~ \ State=[A-Z_+*]*(ALLOCATED|MIXED|DRAIN) ]]; then
    echo "pairqual: $node is busy or drained, so it was not tested" >&2
    exit 3
  fi
fi

# A card stays on the list, and drains the node, until it is back or the list is deleted.
mkdir -p "$runs"
known=$runs/$node.cards
cards=$(list_cards)
lost=
[[ ! -e $known ]] || lost=$(lost_cards "$known" "$cards")
{ echo "$cards"$'\n'"$lost" | sed '/^$/d' >"$known.$$" && mv "$known.$$" "$known"; } || true
mapfile -t faults < <(sed -En 's/(.+) (.*)/lost card \1 (was \2)/p' <<<"$lost")
[[ -n $devices$lost ]] || exit 0

# mkdir refuses a folder that exists, so no earlier run is checked by mistake.
run=$runs/$(date -u +%Y%m%d-%H%M%S)-$node-$$
mkdir "$run"
exec >"$run.log" 2>&1
[[ -z $devices ]] ||
  timeout "${deadline[@]}" pairqual run --out "$run" --time-limit "$limit" --expect-up "${flags[@]}" ||
  true
code=0
findings=$(pairqual report "$run" --check --list findings) || code=$?

severities='error|incomplete'
[[ $code != 1 ]] || severities=fail
[[ $code != 1 || " ${flags[*]} " != *" --strict "* ]] || severities+='|degraded'
if [[ -n $lost ]]; then
  echo "pairqual: if a card was taken out on purpose, delete $known"
  [[ $code == 1 ]] || code=1 findings=
fi
mapfile -t -O "${#faults[@]}" faults < <(faults_in "$findings" "$severities")
((${#faults[@]} == 0)) || printf 'pairqual: %s\n' "${faults[@]}"

if [[ $code == 1 && ${#faults[@]} == 0 && $findings == *partition* ]]; then
  echo "pairqual: groups of ports cannot reach each other, which does not drain the node"
elif [[ " $drain_on " == *" $code "* ]]; then
  # With no run, the log's first message says why.
  ((${#faults[@]})) || faults=("$(sed -n '/^pairqual[a-z ]*: /{s///p;q}' "$run.log")")
  drain "$code" "$run" "${faults[@]}" || echo "pairqual: scontrol could not drain $node"
  [[ -z $prolog ]] || code=4
fi
pairqual report "$run" --format junit --output "$run/junit.xml" || true
exit "$code"
