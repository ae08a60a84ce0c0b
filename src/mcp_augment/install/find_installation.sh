# The second half of the launcher, whose first half sets `python`. Each `|| continue` is meant for any failed test.
# shellcheck shell=dash disable=SC2154,SC2015,SC2093

# The installation above has gone, or has another version of Python now. What follows looks for its successor.
# A project may have put programs of its own on PATH, so `command -p` takes the system's.
if [ -x "$python" ] && "$python" -E -P -c 'import mcp_augment.native' </dev/null >/dev/null 2>&1; then
  exec "$python" -E -P -m mcp_augment "$@"
fi

# Whether a path lies in the client's folder, in a git checkout or beside a config of ours. An agent can write there.
is_in_a_project() {
  folder=${1%/*}
  # The home folder is no project, even if it is a repository of dotfiles.
  until [ -z "$folder" ] || [ "$folder" -ef "$HOME" ]; do
    for top in . "$CLAUDE_PROJECT_DIR" "$PROJECT_DIR"; do
      [ "$folder" -ef "$top" ] && return 0
    done
    [ -e "$folder/.git" ] || [ -e "$folder/.mcp-augment" ] && return 0
    folder=${folder%/*}
  done
  return 1
}

# First where pipx and uv put their programs, since a client that is started from the desktop has a short PATH.
places=$HOME/.local/bin:$PATH:
while [ -n "$places" ]; do
  program=${places%%:*}/mcp-augment
  places=${places#*:}
  case $program in /*) ;; *) continue ;; esac
  [ -f "$program" ] && [ -x "$program" ] && real=$(command -p readlink -f "$program") || continue
  is_in_a_project "$program" || is_in_a_project "$real" && continue
  # A launcher, or a version manager's shim, could lead back here.
  command -p grep -q mcp_augment "$real" && ! command -p grep -q 'Written by mcp-augment' "$real" || continue
  if [ -f "${real%/*}/../pyvenv.cfg" ]; then
    [ -x "${real%/*}/python" ] || continue
    exec "${real%/*}/python" -E -P -m mcp_augment "$@"
  fi
  unset PYTHONPATH PYTHONHOME
  exec "$real" "$@"
done
printf '%s\n' "mcp-augment is gone from $python, and none is in ~/.local/bin or on PATH outside a project." >&2
exit 127
