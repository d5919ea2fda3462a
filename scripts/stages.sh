# shellcheck shell=bash
# `stage NAME COMMAND...` runs a command and prints its time. The outermost script that reads this
# file prints all stages as a table when it ends, also after a failure.

# stage_line NAME SECONDS EXIT_CODE
stage_line() {
  local result=passed
  (($3 == 0)) || result="FAILED (exit $3)"
  printf '%-30s %3d min %02d s  %s\n' "$1" $(($2 / 60)) $(($2 % 60)) "$result"
}

# `set -e` does not act inside a function that this runs.
stage() {
  local began=$SECONDS code=0
  echo "== $1"
  "${@:2}" || code=$?
  stage_line "$1" $((SECONDS - began)) "$code" | tee -a "$PAIRQUAL_STAGE_TIMES"
  return "$code"
}

print_stages() {
  local code=$?
  printf '\n== time of each stage\n'
  cat "$PAIRQUAL_STAGE_TIMES"
  stage_line total "$SECONDS" "$code"
  rm -f "$PAIRQUAL_STAGE_TIMES"
}

if [[ -z ${PAIRQUAL_STAGE_TIMES:-} ]]; then
  PAIRQUAL_STAGE_TIMES=$(mktemp)
  export PAIRQUAL_STAGE_TIMES
  trap print_stages EXIT
  # Without these, a run that was interrupted would end its table with "passed".
  trap 'exit 130' INT
  trap 'exit 143' TERM
fi
