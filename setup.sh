#!/usr/bin/env bash
# ./setup.sh [PROJECT]     Install into .venv, start the HTTP server for PROJECT, and write its mcp_config.json.
# ./setup.sh test [ARGS]   Install into .venv with the test tools, and run pytest.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
venv=$checkout/.venv
is_new_enough='import sys; sys.exit(sys.version_info < (3, 11))'

fail() {
  echo "setup.sh: $*" >&2
  exit 1
}

find_python() {
  local name
  for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
    if "$name" -c "$is_new_enough" >/dev/null 2>&1; then
      command -v "$name"
      return
    fi
  done
}

make_environment() {
  local python
  python=$(find_python)
  if command -v uv >/dev/null; then
    uv venv --quiet --clear --python "${python:->=3.11}" "$venv"
  elif [ -z "$python" ]; then
    fail "Python 3.11 or newer is needed, and none is on PATH; install it, or uv"
  elif ! "$python" -m venv --clear "$venv" >/dev/null; then
    rm -f "$venv/bin/python"
    fail "$python cannot make a virtual environment; on Debian and Ubuntu, install python3-venv"
  fi
}

# Installs the checkout with the given extras, unless that is already done for this pyproject.toml and this folder.
install() {
  local extras=$1 stamp
  stamp="$checkout $(cksum <"$checkout/pyproject.toml")"
  if ! "$venv/bin/python" -c "$is_new_enough" >/dev/null 2>&1; then
    make_environment
  fi
  case $(cat "$venv/.installed" 2>/dev/null) in
    "$stamp $extras" | "$stamp [dev]") return ;;
  esac
  echo "Installing into $venv"
  if command -v uv >/dev/null; then
    (cd "$checkout" && uv pip install --quiet --python "$venv/bin/python" --editable ".$extras")
  else
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 || "$venv/bin/python" -m ensurepip >/dev/null
    (cd "$checkout" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable ".$extras")
  fi || fail "the installation failed, for the reason above; mend that and run this again"
  echo "$stamp $extras" >"$venv/.installed"
}

case ${1-} in
  test)
    shift
    install "[dev]"
    cd "$checkout"
    exec "$venv/bin/python" -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal "$@"
    ;;
  -h | --help)
    sed -n '2,3s/^# //p' "${BASH_SOURCE[0]}"
    ;;
  *)
    [ $# -le 1 ] || fail "give one project folder, in quotes if its path has spaces"
    [ $# -eq 0 ] || [ -d "$1" ] || fail "$1 is not a folder; give the root of the project to guard"
    install ""
    exec "$venv/bin/mcp-augment" service start --mcp-config ${1:+"--project=$1"}
    ;;
esac
