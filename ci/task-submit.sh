#!/usr/bin/env bash
# Tests the cards that the task-submit queue grants, and exits with the verdict's code.
#
#   task-submit.sh run --device-map suffix [FLAG...]
#   task-submit.sh exec [FLAG...] -- COMMAND...
#
# PAIRQUAL_FLAGS    more flags for that command
# PAIRQUAL_RUNS     the folder that keeps the run directories (pairqual-runs)
# PAIRQUAL_HISTORY  a folder that all jobs share, and that gets a copy of each run
# PAIRQUAL_PICK     test only this many of the cards, with no bad pair in that history
# PAIRQUAL_CARDS    how many cards to ask for (2)
# PAIRQUAL_SECONDS  how long to hold them, at least 60 (300)
set -euo pipefail
read -d '' -ra flags <<<"${PAIRQUAL_FLAGS:-}" || true
seconds=${PAIRQUAL_SECONDS:-300}
if [[ ! ${1:-} =~ ^(run|exec)$ || ( ${PAIRQUAL_PICK:-} && ! ${PAIRQUAL_HISTORY:-} ) ||
  ! $seconds =~ ^[1-9][0-9]*$ ]] || ((seconds < 60)); then
  sed -n '2,/^set /s/^# \?//p' "$0" >&2
  exit 2
fi

# mkdir refuses a folder that exists, so no earlier run is checked by mistake.
run=$(realpath -m "${PAIRQUAL_RUNS:-pairqual-runs}")/$(date -u +%Y%m%d-%H%M%S)-$HOSTNAME-$$
mkdir -p "${run%/*}"
mkdir "$run"

if [[ ${PAIRQUAL_HISTORY:-} ]]; then
  mkdir -p "$PAIRQUAL_HISTORY"
  flags+=(--history "$PAIRQUAL_HISTORY")
fi

# The time limit leaves time to release the cards and write the reports before the queue's deadline.
words=("$(command -v pairqual || echo pairqual)" "$1" --out "$run" --time-limit "$((seconds - 30))s"
  "${flags[@]}" "${@:2}")
if [[ ${PAIRQUAL_PICK:-} ]]; then
  host= # the history knows this host by its --host-name
  for ((at = 2; at < ${#words[@]}; at++)); do
    case ${words[at]} in
      --) break ;;
      --host-name) host=${words[at + 1]:-} ;;
      --host-name=*) host=${words[at]#*=} ;;
    esac
  done
  # shellcheck disable=SC2016 # it is expanded in the job, where the grant is known
  pick='cards=$("$5" report "$1" --pick "$2" ${4:+--host "$4"}) || exec touch "$3"'
  # shellcheck disable=SC2016
  pick+='; exec "${@:5:2}" --devices "$cards" "${@:7}"'
  words=(bash -c "$pick" pick "$PAIRQUAL_HISTORY" "$PAIRQUAL_PICK" "$run/no-cards" "$host" "${words[@]}")
fi
if [[ -n ${TASKQUEUE_INSIDE:-} ]]; then
  "${words[@]}" || true # a job cannot submit another, and this one has its cards already
else
  # The queue appends --device LIST, which the outer bash drops. pairqual reads TASK_DEVICE.
  command="cd ${PWD@Q} && exec ${words[*]@Q}"
  task-submit --device auto --device-num "${PAIRQUAL_CARDS:-2}" --max-time "$seconds" \
    --timeout "$((seconds + 3600))" --run "bash -c ${command@Q}" || true
fi
if [[ -e $run/no-cards ]]; then
  echo "task-submit.sh: nothing was tested, because no good cards were picked; run the job again" >&2
  exit 3
fi
pairqual report "$run" --format junit --output "$run/junit.xml"
pairqual report "$run" --check
