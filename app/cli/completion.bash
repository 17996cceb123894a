# Completion for whygrad in bash, and in zsh after `autoload bashcompinit && bashcompinit`.
# The words come from the program itself, so they match the installed version.

_whygrad() {
  local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]}
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words=
  local first_column='s/^ *\([a-z][a-z0-9_.-]*\)  .*/\1/p'

  if [ "$COMP_CWORD" = 1 ]; then
    words="check run compare gui samples explain ops --help --version"
  elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    return
  elif [[ $word == -* ]]; then
    words=$("$program" "$command" --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*' | sort -u)
  else
    case $before in
      --format)
        words="text json markdown html"
        [ "$command" = compare ] || words="$words sarif svg png pdf dot"
        ;;
      --fail-on) words="error warning note" ;;
      --steps | --stop-after | :)
        compopt +o default 2>/dev/null # these take numbers, not files
        ;;
      --unconnected) words="none zero" ;;
      --color) words="auto always never" ;;
      --theme) words="auto light dark" ;;
      --ignore | explain) words=$("$program" explain 2>/dev/null | sed -n "$first_column") ;;
      samples) words=$("$program" samples 2>/dev/null | sed -n "$first_column") ;;
    esac
  fi
  # shellcheck disable=SC2207  # zsh has no mapfile
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}

complete -o default -F _whygrad whygrad
