# shellcheck shell=bash
# Run once by a terminal's shell. Its commands come from a pipe, so nothing that is typed can become one.
# Descriptor 198 is the terminal, and 199 the file in which it reports before each prompt.

__mcp_variables() {
  local __mcp_first
  __mcp_names=()
  for __mcp_first in {A..Z} {a..z} _; do
    eval '__mcp_names+=("${!'"$__mcp_first"'@}")'
  done
}

__mcp_report() {
  local __mcp_name __mcp_was __mcp_items
  # With these otherwise, a command would not mean what the guards took it to.
  builtin set -P +H
  builtin unalias -a
  builtin history -c
  builtin shopt -u promptvars cdable_vars
  builtin shopt -s interactive_comments
  builtin printf '%s\0' $'\1begin' "$__mcp_turn" "$1" "$PWD"
  builtin compgen -e
  builtin printf '\0'
  builtin declare -f
  builtin printf '\0'
  __mcp_variables
  for __mcp_name in "${__mcp_names[@]}"; do
    [[ $__mcp_name == __mcp_* ]] && continue
    __mcp_was=__mcp_was_$__mcp_name __mcp_items="${__mcp_name}[@]"
    builtin set -- "${!__mcp_items-}"
    [[ ${!__mcp_was+set} && $# == 1 && ${!__mcp_was} == "$1" ]] || builtin printf '%s\0' "$__mcp_name" "$#" "$@"
  done
  for __mcp_name in "${__mcp_first_names[@]}"; do
    [[ ${!__mcp_name+set} ]] || builtin printf '%s\0' "$__mcp_name" 0
  done
  builtin printf '%s\0' $'\1end'
}

# Takes the next command and shows it, leaving $? as it was.
__mcp_take() {
  local __mcp_status=$?
  __mcp_turn=$1 __mcp_command=$2
  builtin export -n __mcp_turn __mcp_command
  builtin printf '%s\n' "$2" >&198
  return "$__mcp_status"
}

set +o history
unset HISTFILE MAILCHECK
PS1='$ ' TMOUT=86400 __mcp_turn=0
export -n PS1
# shellcheck disable=SC2016
PROMPT_COMMAND='{ __mcp_report "$?" >&199 || :; } 2>/dev/null'
# shellcheck disable=SC2034
readonly PROMPT_COMMAND MCP_AUGMENT_AGENT
readonly -f __mcp_variables __mcp_report __mcp_take
__mcp_variables
__mcp_first_names=("${__mcp_names[@]}")
for __mcp_name in "${__mcp_first_names[@]}"; do
  eval "__mcp_was_$__mcp_name=\${!__mcp_name-}"
done
