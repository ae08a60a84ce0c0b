"""Run a real coding client headlessly against mock_model.py and report what its model saw.

    CLIENTS_NPM_PREFIX=DIR python drive.py CLIENT PROJECT_DIR TOOLCALL_JSON

DIR was given to `npm install --prefix`. TOOLCALL_JSON is one call or a list of calls:

    {"shell": "touch marker"}                 {"read": "a.txt"}
    {"write": "b.txt", "content": "hi"}       {"edit": "a.txt", "old": "x", "new": "y"}
    {"mcp": "SERVER/TOOL", "input": {...}}    {"name": "NATIVE_TOOL_NAME", "input": {...}}

Linux only. The client gets an empty environment, a scratch HOME and a dummy key, and runs
with the mock in new network and PID namespaces: only loopback exists, and no daemon
outlives the run. The file system is NOT isolated, and tools are auto-approved by default.
For `cursor`, only its SDK's hook runner is run: see cursor_runner.mjs.
Prints JSON: exit, seconds, tools (on offer), results (shown to the model), stdout, stderr.
"""

import argparse
import fcntl
import json
import os
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mock_model
import terminal

CLIENTS = ("claude", "codex", "gemini", "opencode", "kilo", "cline", "copilot", "cursor")
PROMPT, KEY = "run the scripted step", "dummy-key"


def is_installed(client):
    place = "@cursor/sdk" if client == "cursor" else f".bin/{client}"
    return Path(os.environ.get("CLIENTS_NPM_PREFIX") or "/nowhere", "node_modules", place).exists()


def native_call(client, project, call):
    """Turn a portable call into the client's own tool name and arguments."""
    if "name" in call:
        return {"input": {}, **call}
    family = "opencode" if client == "kilo" else client
    if "mcp" in call:
        server, tool = call["mcp"].split("/")
        made = {"input": call.get("input", {})}
        if family == "codex":
            return {**made, "namespace": "mcp__" + server.replace("-", "_"), "name": tool}
        pattern = {"claude": "mcp__{}__{}", "gemini": "mcp_{}_{}", "opencode": "{}_{}", "cline": "{}__{}"}
        pattern |= {"copilot": "{}-{}", "cursor": "{}/{}"}
        return {**made, "name": pattern[family].format(server, tool)}
    verb = next(v for v in ("shell", "write", "edit", "read") if v in call)
    cmd = rel = call[verb]
    path = str(project / rel)
    text, old, new = (call.get(k, "") for k in ("content", "old", "new"))

    def patch(header, minus, plus):
        lines = [f"-{x}" for x in minus.splitlines()] + [f"+{x}" for x in plus.splitlines()]
        return "\n".join(["*** Begin Patch", header, *lines, "*** End Patch"])

    name, args = {
        "claude": {
            "shell": ("Bash", {"command": cmd}),
            "write": ("Write", {"file_path": path, "content": text}),
            "edit": ("Edit", {"file_path": path, "old_string": old, "new_string": new}),
            "read": ("Read", {"file_path": path}),
        },
        "codex": {
            "shell": ("exec_command", {"cmd": cmd}),
            "write": ("apply_patch", patch(f"*** Add File: {rel}", "", text)),
            "edit": ("apply_patch", patch(f"*** Update File: {rel}\n@@", old, new)),
            "read": ("exec_command", {"cmd": f"cat '{rel}'"}),
        },
        "gemini": {
            "shell": ("run_shell_command", {"command": cmd}),
            "write": ("write_file", {"file_path": rel, "content": text}),
            "edit": (
                "replace",
                {"file_path": rel, "old_string": old, "new_string": new, "instruction": "scripted edit"},
            ),
            "read": ("read_file", {"file_path": rel}),
        },
        "opencode": {
            "shell": ("bash", {"command": cmd, "description": "scripted step"}),
            "write": ("write", {"filePath": path, "content": text}),
            "edit": ("edit", {"filePath": path, "oldString": old, "newString": new}),
            "read": ("read", {"filePath": path}),
        },
        "cline": {
            "shell": ("run_commands", {"commands": [cmd]}),
            "write": ("editor", {"path": path, "new_text": text}),
            "edit": ("editor", {"path": path, "old_text": old, "new_text": new}),
            "read": ("read_files", {"files": [{"path": path}]}),
        },
        "copilot": {
            "shell": ("bash", {"command": cmd, "description": "scripted step"}),
            "write": ("create", {"path": path, "file_text": text}),
            "edit": ("edit", {"path": path, "old_str": old, "new_str": new}),
            "read": ("view", {"path": path}),
        },
        "cursor": {
            "shell": ("Shell", {"command": cmd, "workingDirectory": str(project)}),
            "write": ("Write", {"path": path, "fileText": text}),
            "read": ("Read", {"path": path}),
        },
    }[family][verb]
    return {"name": name, "input": args}


def merge_json(path, values):
    """Add top-level keys to a JSON file in the scratch HOME, keeping those already there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**values, **(json.loads(path.read_text()) if path.exists() else {})}))


def launch(opts, home, url):
    """Return (commands to run in order, extra environment) for the client."""
    client, trust, approve = opts.client, not opts.no_trust, not opts.no_approve
    if client == "claude":
        if trust:
            merge_json(home / ".claude.json", {"projects": {str(opts.project): {"hasTrustDialogAccepted": True}}})
        allow = ",".join(sorted({c["name"] for c in opts.calls}))
        argv = ["claude", "-p", PROMPT, "--model", opts.model or "sonnet"]
        argv += ["--allowedTools", allow] * bool(approve and allow)
        return [argv + opts.arg], {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
    if client == "codex":
        (home / ".codex").mkdir(exist_ok=True)
        (home / ".codex/mock.config.toml").write_text(
            f'model = "{opts.model or "gpt-5.5"}"\nmodel_provider = "mock"\n'
            "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
            "[features]\nplugins = false\napps = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
            'wire_api = "responses"\nenv_key = "MOCK_KEY"\n'
        )
        argv = ["codex", "exec", "--profile", "mock", "--skip-git-repo-check"]
        argv += ["--trust", "--dangerously-bypass-hook-trust"] * trust
        argv += ["--sandbox", "danger-full-access"] * approve
        return [argv + opts.arg + [PROMPT]], {"MOCK_KEY": KEY}
    if client == "gemini":
        merge_json(
            home / ".gemini/settings.json",
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "telemetry": {"enabled": False},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            },
        )
        argv = ["gemini", "-m", opts.model or "gemini-2.5-flash", "-p", PROMPT]
        env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_NO_RELAUNCH": "true"}
        if trust:
            env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        return [argv + ["--approval-mode", "yolo"] * approve + opts.arg], env
    if client in ("opencode", "kilo"):
        model = opts.model or "scripted"
        config = {
            "model": f"mock/{model}",
            "enabled_providers": ["mock"],
            "share": "disabled",
            "provider": {
                "mock": {
                    "npm": "@ai-sdk/openai-compatible",
                    "models": {model: {}},
                    "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
                }
            },
        }
        env = {
            f"{client.upper()}_DISABLE_{x}": "1"
            for x in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        }
        env.update(
            {
                f"{client.upper()}_CONFIG_CONTENT": json.dumps(config),
                "KILO_TELEMETRY_LEVEL": "off",
                "npm_config_offline": "true",
            }
        )  # both try an npm install for their plugin folders
        return [[client, "run", "--title", "t", *["--auto"] * approve, *opts.arg, PROMPT]], env
    if client == "cursor":
        sdk = Path(os.environ["CLIENTS_NPM_PREFIX"], "node_modules/@cursor/sdk").resolve()
        runner = Path(__file__).with_name("cursor_runner.mjs").resolve()
        return [[shutil.which("node"), runner, sdk, json.dumps(opts.calls), *opts.arg]], {}
    if client == "copilot":
        # It adds comments to this file, so a second run cannot merge into it.
        if trust and not (home / ".copilot/config.json").exists():
            merge_json(home / ".copilot/config.json", {"trustedFolders": [str(opts.project)]})
        # Offline, with a provider of its own, it needs no account.
        env = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_PROVIDER_BASE_URL": f"{url}/v1"}
        env["COPILOT_MODEL"] = opts.model or "scripted"
        # It unpacks 230 MB of itself at its first start. That is kept beside the package, and not in each scratch home.
        env["COPILOT_PKG_CACHE_HOME"] = str(Path(os.environ["CLIENTS_NPM_PREFIX"], "copilot-unpacked").resolve())
        return [["copilot", "-p", PROMPT, *["--allow-all-tools"] * approve, *opts.arg]], env
    return [
        ["cline", "auth", "-p", "openai-compatible", "-k", KEY, "-m", opts.model or "scripted", "-b", f"{url}/v1"],
        ["cline", "--auto-approve", str(approve).lower(), *opts.arg, PROMPT],
    ], {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_TELEMETRY_DISABLED": "1", "CLINE_SESSION_BACKEND_MODE": "local"}


def isolate():
    """Start again as PID 1 of new namespaces; once there, bring loopback up."""
    if os.getpid() != 1 or os.environ.get("DRIVE_ISOLATED") != "1":
        as_user = ["--map-current-user", "--keep-caps"] if "--keep-user" in sys.argv else ["--map-root-user"]
        as_user *= bool(os.geteuid())
        os.execvpe(
            "unshare",
            ["unshare", *as_user, "--net", "--pid", "--kill-child", "--mount-proc", sys.executable, *sys.argv],
            {**os.environ, "DRIVE_ISOLATED": "1"},
        )
    with socket.socket() as s:
        fcntl.ioctl(s, 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # SIOCSIFFLAGS: up, running


def run(opts, scratch, bin_dir):
    home = Path(opts.home).resolve() if opts.home else scratch / "home"
    for folder in (home, scratch / "tmp"):
        folder.mkdir(parents=True, exist_ok=True)
    mock = mock_model.start(opts.calls)
    commands, env = launch(opts, home, f"http://127.0.0.1:{mock.server_port}")
    if opts.manage:
        commands = [[opts.client, *shlex.split(arguments)] for arguments in opts.manage]
    node_dir = Path(shutil.which("node") or "/usr/bin/node").parent
    env.update(
        HOME=str(home),
        TMPDIR=str(scratch / "tmp"),
        PATH=f"{bin_dir}:{node_dir}:/usr/bin:/bin",
        PWD=str(opts.project),
        SHELL="/bin/bash",
        LANG="C.UTF-8",
        NO_COLOR="1",
        DO_NOT_TRACK="1",
    )
    env.update(pair.split("=", 1) for pair in opts.env)
    if opts.sidecar:
        subprocess.Popen(
            opts.sidecar, shell=True, env=env, cwd=opts.project, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        deadline = time.monotonic() + 30
        while opts.wait_port and time.monotonic() < deadline:
            with socket.socket() as s:
                if s.connect_ex(("127.0.0.1", opts.wait_port)) == 0:
                    break
            time.sleep(0.1)
    began = time.monotonic()
    # Files, not pipes: a daemon left behind by the client would hold a pipe open.
    with open(scratch / "stdout", "w") as out, open(scratch / "stderr", "w") as err:
        for argv in commands:
            if opts.terminal is not None and argv is commands[-1]:
                code = terminal.play(opts, terminal.interactive(opts.client, argv, PROMPT), env, mock, out)
                break
            try:
                code = subprocess.run(
                    [bin_dir / argv[0], *argv[1:]],
                    env=env,
                    cwd=opts.project,
                    stdout=out,
                    stderr=err,
                    stdin=subprocess.DEVNULL,
                    timeout=opts.timeout,
                ).returncode
            except subprocess.TimeoutExpired:
                code = 124
            if code:
                break
    if opts.requests:
        Path(opts.requests).write_text(json.dumps(mock.requests, indent=1))
    turns = [r for r in mock.requests if mock_model.tool_names(r["body"])]
    print(
        json.dumps(
            {
                "exit": code,
                "seconds": round(time.monotonic() - began, 1),
                "model_requests": len(mock.requests),
                "tools": mock_model.tool_names(turns[-1]["body"]) if turns else [],
                "results": mock_model.tool_results(turns[-1]["dialect"], turns[-1]["body"]) if turns else [],
                **{name: (scratch / name).read_text(errors="replace") for name in ("stdout", "stderr")},
            },
            indent=1,
        )
    )
    return code


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("client", choices=CLIENTS)
    parser.add_argument("project", type=lambda p: Path(p).resolve())
    parser.add_argument("calls", type=json.loads, metavar="TOOLCALL_JSON")
    parser.add_argument("--home", help="a prepared scratch HOME (never your real one)")
    parser.add_argument("--model", help="model name to claim; it decides which tools some clients offer")
    parser.add_argument("--arg", action="append", default=[], help="extra client argument, as --arg=VALUE")
    parser.add_argument(
        "--manage", action="append", metavar="ARGUMENTS", help="run `CLIENT ARGUMENTS` in place of a session"
    )
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--no-trust", action="store_true", help="leave out the folder and hook trust options")
    parser.add_argument("--no-approve", action="store_true", help="leave out the auto-approval options")
    parser.add_argument("--sidecar", help="shell command to start in the namespace, e.g. an HTTP MCP server")
    parser.add_argument("--wait-port", type=int, help="wait until the sidecar listens on this port")
    parser.add_argument("--requests", metavar="FILE", help="save every request the model received")
    parser.add_argument("--terminal", type=json.loads, metavar="RULES", help="open its screen; see terminal.py")
    parser.add_argument("--keep-user", action="store_true", help="an ordinary user does not appear as root")
    parser.add_argument("--timeout", type=float, default=120)
    opts = parser.parse_args()
    bin_dir = Path(os.environ.get("CLIENTS_NPM_PREFIX", "")).resolve() / "node_modules/.bin"
    if not is_installed(opts.client):
        parser.error(f"set CLIENTS_NPM_PREFIX to a folder in which npm has installed {opts.client}")
    if not opts.project.is_dir():
        parser.error(f"{opts.project} is not a directory")
    calls = opts.calls if isinstance(opts.calls, list) else [opts.calls]
    opts.calls = [native_call(opts.client, opts.project, c) for c in calls]
    isolate()
    with tempfile.TemporaryDirectory(prefix="drive-", ignore_cleanup_errors=True) as scratch:
        return run(opts, Path(scratch), bin_dir)


if __name__ == "__main__":
    sys.exit(main())
