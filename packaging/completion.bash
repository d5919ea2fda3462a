# shellcheck shell=bash
# Bash completion for pairqual. It reads the program's own help, so it lists nothing itself.

# A launcher's variables would make the program wait for other ranks.
_pairqual_ask() {
  env -i PATH="$PATH" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" "$@" 2>/dev/null </dev/null
}

# The values of a flag, from its line in the help: `--list bad|stale`, or `--format F  a, b or c`.
_pairqual_values() {
  local program=$1 flag=$2 line=$3 value text
  read -r _ value text <<<"$line"
  case $flag in
    --case | --cases) _pairqual_ask "$program" cases | awk 'NR > 1 { print $1 }' ;;
    -d | --device | --devices | --pair | --from | --to) ls /sys/class/infiniband 2>/dev/null ;;
    *)
      [[ $value != *'|'* ]] || text=${value//|/, }
      text=$(sed -E 's/^[^:(]*: //; s/ \([^)]*\)//g; s/ for .*//; s/,? or /, /' <<<"$text")
      if [[ $text =~ ^[^\ ,]+(,\ [^\ ,]+)+$ ]]; then echo "${text//,/}"; fi
      ;;
  esac
}

_pairqual() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 help line word words='' earlier=''
  COMPREPLY=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word != -- ]] || return 0 # the rest is the command of `exec`
  done
  if ((COMP_CWORD == 1)); then
    words="--help --version $(_pairqual_ask "$program" --help | awk '/^  [a-z]/ { print $1 }')"
  else
    help=$(_pairqual_ask "$program" "${COMP_WORDS[1]}" --help | grep '^  -')
    line=$(awk -v flag=",$previous," 'index("," $1 ",", flag) && /^  [^ ]+ [^ ]/' <<<"$help")
    if [[ -n $line ]]; then
      words=$(_pairqual_values "$program" "$previous" "$line")
      [[ $current != *,* ]] || earlier=${current%,*},
    elif [[ $current == -* ]]; then
      words=$(awk '{ gsub(/,/, " ", $1); print $1 }' <<<"$help")
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "$words" -- "${current#"$earlier"}")
}

# Where nothing matches, bash offers file names.
complete -o default -F _pairqual pairqual
