#!/usr/bin/env bash
# Keeps the last packets of each attempt at both ends, and saves them only if the attempt fails.
#
#   pairqual run --before 'recipes/packet-ring.sh start' --after 'recipes/packet-ring.sh stop'
#
# They go to packets/ATTEMPT/END.pcapN in the run directory. It needs tcpdump, and the right to
# capture (root, or CAP_NET_RAW).
#
#   RING_INTERFACE  where to capture (the network interface of the device at this end). A NIC's own
#                   RDMA traffic does not pass that interface: for a ConnectX give "device", which
#                   needs a libpcap with RDMA support. NOT RUN on such a NIC.
#   RING_FILTER     which packets, in tcpdump's language (all)
#   RING_MB         the size of each of the ring's two files, in millions of bytes (8)
#   RING_BYTES      how much of each packet to keep (256)
set -euo pipefail

if [[ ! ${1:-} =~ ^(start|stop)$ || -z ${PAIRQUAL_ATTEMPT:-} ]]; then
  sed -n '2,/^set /s/^# \?//p' "$0" >&2
  exit 2
fi

# The ring is in the run directory from the start, so it is also there if the run is killed.
folder=${PAIRQUAL_RUN:?}/packets/$PAIRQUAL_ATTEMPT
ring=$folder/$PAIRQUAL_END

interface() {
  local given=${RING_INTERFACE:-}
  [[ $given != device ]] || given=$PAIRQUAL_DEVICE
  if [[ -n $given ]]; then
    echo "$given"
  elif [[ -e /sys/class/net/$PAIRQUAL_DEVICE ]]; then
    echo "$PAIRQUAL_DEVICE"
  else
    # Under exec, PAIRQUAL_PORT is not the device's port.
    local port=${PAIRQUAL_PORT:-1}
    [[ -z ${PAIRQUAL_OUT:-} ]] || port=1
    cat "/sys/class/infiniband/$PAIRQUAL_DEVICE/ports/$port/gid_attrs/ndevs/0" 2>/dev/null && return
    echo "$PAIRQUAL_DEVICE has no network interface; set RING_INTERFACE" >&2
    return 1
  fi
}

# pairqual's deadline ends the waits in both of these.
start() {
  local name
  name=$(interface)
  mkdir -p "$folder"
  : >"$ring.log"
  # As root, tcpdump would change to a user who cannot write here.
  tcpdump -i "$name" -n -p -U --immediate-mode -Z "$(id -un)" -s "${RING_BYTES:-256}" \
    -C "${RING_MB:-8}" -W 2 -w "$ring.pcap" ${RING_FILTER:+"$RING_FILTER"} >"$ring.log" 2>&1 &
  local capture=$!
  until grep -q 'listening on' "$ring.log"; do
    if ! kill -0 "$capture" 2>/dev/null; then
      cat "$ring.log" >&2
      exit 1
    fi
    sleep 0.01
  done
  echo "$capture" >"$ring.pid"
}

stop() {
  if [[ -e $ring.pid ]]; then
    local capture
    capture=$(<"$ring.pid")
    rm "$ring.pid"
    kill "$capture" 2>/dev/null || true
    while kill -0 "$capture" 2>/dev/null; do sleep 0.01; done
  fi
  # An attempt that was cut off has the outcome "none", and may have been a hang.
  if [[ ${PAIRQUAL_OUTCOME:-fail} =~ ^(fail|none)$ ]]; then
    echo "packets kept in $ring.pcap*"
  else
    rm -f "$ring".*
    rmdir "$folder" 2>/dev/null || true
  fi
}

"$1"
