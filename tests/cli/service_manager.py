"""Stands in for `systemctl` and `launchctl`: it reads the real unit, and runs the command in it.

The first argument says which. It keeps its state in ~/manager, where a file `refuse` names a verb that is to fail.
"""

import json
import os
import plistlib
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def read_unit(path):
    """The command and the environment of a plist or a systemd unit."""
    if path.suffix == ".plist":
        job = plistlib.loads(path.read_bytes())
        return job["ProgramArguments"], job["EnvironmentVariables"]

    def words(key):
        line = re.sub("%(.)", lambda match: {"%": "%"}[match[1]], re.search(rf"(?m)^{key}=(.*)", path.read_text())[1])
        return [re.sub(r"\\(.)", r"\1", a or b) for a, b in re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', line)]

    command = [re.sub(r"\$(\$)|\$\{\w+\}", r"\1", word) for word in words("ExecStart")]
    return command, dict(word.split("=", 1) for word in words("Environment"))


def main(program, *arguments):
    state = Path.home() / "manager"
    state.mkdir(exist_ok=True)
    if program == "systemctl":
        assert arguments[0] == "--user"
        arguments = arguments[1:]
    verb, job = arguments[0], state / "job"
    with open(state / "calls", "a") as calls:
        print(json.dumps(arguments), file=calls)
    if (state / "refuse").exists() and (state / "refuse").read_text() in (verb, "all"):
        sys.exit("Failed to connect to bus")
    if verb in ("print", "kickstart", "bootout") and not job.exists():
        sys.exit(113)
    if verb == "bootstrap" and job.exists():
        sys.exit(5)
    if verb in ("start", "bootstrap", "kickstart"):
        name = arguments[-1].rpartition("/")[2]
        (unit,) = (path for path in Path.home().rglob("mcp-augment*") if name in (path.name, path.stem))
        command, environment = read_unit(unit)
        nothing = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        job.write_text(str(subprocess.Popen(command, env=environment, cwd="/", start_new_session=True, **nothing).pid))
    if verb in ("stop", "bootout") and job.exists():
        with suppress(ProcessLookupError):
            os.kill(int(job.read_text()), signal.SIGTERM)
        job.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
