# shellcheck shell=bash
# What the lab's rows run in the guest. Each measurement appends a number to a file in $results, and
# a command that does not end as it should ends the guest, so no failure is ever timed.
results=${results:?}
devices=8
runs=0

give_up() {
  echo "bench: $1" >&2
  tail -n 20 /tmp/*.log >&2
  exit 1
}

# timed NAME COMMAND...
timed() {
  local began=${EPOCHREALTIME/./}
  "${@:2}"
  echo "$((${EPOCHREALTIME/./} - began))e-6" >>"$results/$1"
}

# run_expecting CODE COMMAND...: the run's directory is then $out.
run_expecting() {
  out=/tmp/run$((++runs))
  "${@:2}" --out "$out" >/tmp/pairqual.log 2>&1
  (($? == $1)) || give_up "${*:2} did not exit with $1"
}

small_cases=(pairqual run --cases "put.1k,get.1k")
sweep() { run_expecting 0 "${small_cases[@]}"; }
sweep_under_mpirun() { run_expecting 0 mpirun --oversubscribe -n 2 "${small_cases[@]}"; }

# run_into_stall FLAGS...: Soft-RoCE retries for ever with this count, so the stall is silent.
run_into_stall() { run_expecting 1 pairqual run --retry-count 7 --error-wait 0 "$@"; }

# The first sweep fills the neighbour cache, and the guest's cache of the libraries.
warm_fabric() {
  fabric "$devices"
  sweep
}

# perftest PROGRAM INITIATOR TARGET FLAGS...: the client's output is in /tmp/clientINITIATOR.log.
perftest() {
  local port=$((18515 + $3)) server listening tries=0
  local command=(timeout 120 "$1" --gid-index 1 --CPU-freq --port "$port" "${@:4}")
  "${command[@]}" --ib-dev "rxe$3" >"/tmp/server$3.log" 2>&1 &
  server=$!
  printf -v listening ':%04X 00000000:0000 0A' "$port"
  until [[ $(</proc/net/tcp) == *"$listening"* ]]; do
    ((++tries < 1000)) || give_up "$1 did not listen"
    sleep 0.02
  done
  "${command[@]}" --ib-dev "rxe$2" 127.0.0.1 >"/tmp/client$2.log" 2>&1 || give_up "$1 failed"
  wait "$server" || give_up "$1's server failed"
}

# perftest_pair INITIATOR TARGET: five requests are the fewest that perftest takes.
perftest_pair() {
  perftest ib_write_bw "$1" "$2" --size 1024 --iters 5
  perftest ib_read_bw "$1" "$2" --size 1024 --iters 5
}

perftest_in_turn() {
  local from to
  for ((from = 0; from < devices; from++)); do
    for ((to = 0; to < devices; to++)); do ((from == to)) || perftest_pair "$from" "$to"; done
  done
}

# With a power of two of devices, XOR by each number in turn pairs every device with every other.
perftest_in_parallel() {
  local round device job jobs
  for ((round = 1; round < devices; round++)); do
    jobs=()
    for ((device = 0; device < devices; device++)); do
      ((device < (device ^ round))) || continue
      { perftest_pair "$device" $((device ^ round)) && perftest_pair $((device ^ round)) "$device"; } &
      jobs+=($!)
    done
    for job in "${jobs[@]}"; do wait "$job" || exit; done
  done
}

# keep_run NAME: copies the last run's directory out.
keep_run() { cp -r "$out" "$results/$1.$runs"; }

# bandwidths put|get PROGRAM: 64 KiB requests on two queue pairs 128 deep, for some seconds each.
bandwidths() {
  run_expecting 0 pairqual run --from 0 --to 1 --cases "bw.$1" --bw-size 64K --bw-qps 2 \
    --bw-depth 128 --bw-time 2s
  keep_run "bw.$1"
  perftest "$2" 0 1 --size 65536 --qp 2 --tx-depth 128 --iters 1000 --noPeak --report_gbits
  awk '$1 == 65536 { print $4 }' /tmp/client0.log >>"$results/$2"
}

# bandwidths_at BYTES: PUT and GET on two queue pairs, for about 1.5 s each. The depth is the one
# that --vary size gives. Both tools ask for a completion of each request, and send nothing inline.
bandwidths_at() {
  local depth=$((8 * 1024 * 1024 / $1)) program
  depth=$((depth > 128 ? 128 : depth < 2 ? 2 : depth))
  local requests=$((750000 / (40 + $1 / 110)))
  run_expecting 0 pairqual run --from 0 --to 1 --cases 'bw.*' --bw-size "$1" --bw-qps 2 \
    --bw-depth "$depth" --bw-time 1500ms
  keep_run "bw.$1"
  for program in ib_write_bw ib_read_bw; do
    perftest "$program" 0 1 --size "$1" --qp 2 --tx-depth "$depth" --cq-mod 1 --noPeak \
      --iters "$requests"
    # In Mb/s, from the message rate, which has more digits than the bandwidth.
    awk -v size="$1" '$1 == size { print $5 * size * 8 }' /tmp/client0.log >>"$results/$program.$1"
  done
}

# The medians of 500 round trips with 8 bytes. ib_write_lat prints half of one.
latencies() {
  run_expecting 0 pairqual run --from 0 --to 1 --cases 'lat.*'
  keep_run lat
  perftest ib_write_lat 0 1 --size 8 --iters 500 --inline_size 0
  awk '$1 == 8 { print 2 * $5 }' /tmp/client0.log >>"$results/ib_write_lat"
  perftest ib_read_lat 0 1 --size 8 --iters 500
  awk '$1 == 8 { print $5 }' /tmp/client0.log >>"$results/ib_read_lat"
}

end_by_sigterm() {
  out=/tmp/run$((++runs))
  pairqual run --level quick --repeat 1000 --out "$out" >/tmp/pairqual.log 2>&1 &
  sleep 5
  timed sigterm terminate $!
  ! pgrep pairqual || give_up "a process outlived SIGTERM"
}

terminate() {
  kill -TERM "$1"
  wait "$1"
  (($? == 3)) || give_up "SIGTERM did not give exit 3"
}
