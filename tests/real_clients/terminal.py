"""Run a client's interactive screen in a private tmux, and play the person at it. For `drive.py --terminal`."""

import json
import re
import subprocess
import time

import mock_model

_POLL_SECONDS = 0.4


def interactive(client, argv, prompt):
    """The command that opens the client's screen with this prompt, from the one that runs it headless."""
    dropped = {prompt, "-p", "exec", "--skip-git-repo-check", "--trust", "run", "--title", "t"}
    program, *options = (word for word in argv if word not in dropped)
    opening = {"gemini": ["-i"], "opencode": ["--prompt"], "kilo": ["--prompt"], "cline": ["--tui"], "claude": ["--"]}
    opening["copilot"] = ["-i"]
    return [program, *options, *opening.get(client, []), prompt]


def _is_over(mock):
    """Whether the model has been shown the result of its last call. Codex's request for a title does not count."""
    turns = [each for each in list(mock.requests) if mock.script[0]["name"] in mock_model.tool_names(each["body"])]
    shown = (len(mock_model.tool_results(each["dialect"], each["body"])) for each in turns)
    return max(shown, default=0) >= len(mock.script)


def play(opts, argv, env, mock, out):
    """Answer what the screen shows until the model's script is over. Gives 0, or 124 if that never happens.

    `opts.terminal` is a list of [pattern, keys]: once the screen is still, the first pattern on it gets its keys.
    Each such screen, and the last, is written to `out` as a line of JSON, with the project's files at that moment.
    """

    def tmux(*words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{env['TMPDIR']}/tmux", *words]
        return subprocess.run(command, env=env, cwd=opts.project, capture_output=True, text=True, check=False).stdout

    def record(screen, keys):
        files = sorted(path.name for path in opts.project.iterdir())
        print(json.dumps({"screen": screen, "keys": keys, "files": files}), file=out, flush=True)

    size = ("-x", "160", "-y", "70")
    tmux("set", "-g", "remain-on-exit", "on", ";", "new-session", "-d", *size, *map(str, argv))
    deadline, previous, screen = time.monotonic() + opts.timeout, "", ""
    while time.monotonic() < deadline and not _is_over(mock) and "Pane is dead" not in screen:
        time.sleep(_POLL_SECONDS)
        screen = tmux("capture-pane", "-p")
        rule = next(((pattern, keys) for pattern, keys in opts.terminal if re.search(pattern, screen)), None)
        if rule and re.search(rule[0], previous):
            record(screen, rule[1])
            for key in rule[1]:
                # Clients ignore keys that come too soon after a question, or after each other.
                time.sleep(2 * _POLL_SECONDS)
                tmux("send-keys", key)
            time.sleep(2 * _POLL_SECONDS)
            screen = ""
        previous = screen
    record(tmux("capture-pane", "-p"), [])
    tmux("kill-server")
    return 0 if _is_over(mock) else 124
