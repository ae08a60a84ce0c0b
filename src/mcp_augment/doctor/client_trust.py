"""What each client has stored about whether to run our hook. It is read, and never written."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mcp_augment.clients.wiring import SERVER_NAME
from mcp_augment.core.errors import ConfigError, GitError
from mcp_augment.core.paths import is_within
from mcp_augment.core.project import Project
from mcp_augment.doctor.exam import Check, Exam
from mcp_augment.doctor.registered import Hook, Wiring, cause, dig, listed, table
from mcp_augment.git.queries import Git
from mcp_augment.install.settings_file import read_settings

_CLAUDE_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


def _off(text: str, fix: str) -> Check:
    return Check("trust", "fail", text, fix, is_skipping=True)


def _pending(text: str, fix: str) -> Check:
    return Check("trust", "warn", text, fix, is_skipping=True)


def _is_set(project: Project, variable: str) -> bool:
    return project.env.get(variable, "").lower() in ("1", "true")


def _last(files: dict[str, Any], *keys: str) -> tuple[str, Any]:
    """The value that wins among files in rising order, and where it is."""
    found = [(path, dig(data, *keys)) for path, data in files.items() if dig(data, *keys) is not None]
    return found[-1] if found else ("", None)


def _nearest(project: Project, folders: dict[str, Any]) -> Any:
    """What is said of the innermost folder around the project."""
    around = [folder for folder in folders if is_within(project.root, os.path.realpath(folder))]
    return folders[max(around, key=len)] if around else None


def _claude(project: Project, wiring: Wiring) -> Iterator[Check]:
    moved = project.env.get("CLAUDE_CONFIG_DIR", "")
    user = f"{moved or project.home + '/.claude'}/settings.json"
    shared, local = (f"{project.root}/.claude/settings{part}.json" for part in ("", ".local"))
    managed = [f"{folder}/managed-settings.json" for folder in _CLAUDE_MANAGED]
    files = {path: read_settings(path) for path in (user, shared, local, *managed)}
    # In 2.1.358 a `false` in the shared file does not undo the user's `true`, though one in the local file does.
    counted = {path: data for path, data in files.items() if path != shared or dig(data, "disableAllHooks")}
    for key, among in (("disableAllHooks", counted), ("allowManagedHooksOnly", {p: files[p] for p in managed})):
        path, is_off = _last(among, key)
        if is_off:
            yield _off(f"{project.show(path)} sets {key}, so our hook does not run.", f"Take {key} out of that file.")
    for path in dict.fromkeys(hook.path for hook in wiring.hooks):
        for key in ("permissions", "env"):
            if not isinstance(table(files.get(path)).get(key, {}), dict):
                text = f"`{key}` in {project.show(path)} is not an object, so Claude Code skips the file's hooks."
                yield _off(text, "Correct it.")
    if _is_set(project, "CLAUDE_CODE_SIMPLE"):
        yield _off("CLAUDE_CODE_SIMPLE is set, so no hook runs.", "Unset it.")
    projects = table(read_settings(f"{moved or project.home}/.claude.json"), "projects")
    if not project.is_none and not _nearest(
        project, {folder: True for folder in projects if dig(projects, folder, "hasTrustDialogAccepted")}
    ):
        yield Check("trust", "warn", "The folder is not trusted yet.", "Start `claude` here, and accept the folder.")
    for data in (*files.values(), projects.get(project.root)):
        if SERVER_NAME in listed(data, "disabledMcpjsonServers") + listed(data, "disabledMcpServers"):
            yield Check(
                "trust", "warn", "Our server is switched off, so there are no safe_* tools.", "Enable it under /mcp."
            )
            return


def codex_hash(hook: Hook) -> str:
    """What Codex 0.177.3 stores when a person approves a before-tool hook."""
    handler = {"timeout": 600, "async": False} | hook.handler
    identity = {"event_name": "pre_tool_use", "hooks": [handler]}
    text = json.dumps(
        identity if hook.matcher is None else identity | {"matcher": hook.matcher},
        sort_keys=True,
        separators=(",", ":"),
        ensure_ascii=False,
    )
    return "sha256:" + hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def _codex(project: Project, wiring: Wiring) -> Iterator[Check]:
    user = f"{project.env.get('CODEX_HOME') or project.home + '/.codex'}/config.toml"
    files = {path: read_settings(path) for path in (user, f"{project.root}/.codex/config.toml")}
    for key in ("hooks", "codex_hooks"):
        path, is_on = _last(files, "features", key)
        if is_on is False:
            yield _off(f"{project.show(path)} sets features.{key} = false, so no hook runs.", "Take that line out.")
    folders = [project.root]
    with suppress(GitError):
        # A worktree has the trust of its repository.
        common = Git(project.env).ask(project.root, "rev-parse", "--git-common-dir", may_fail=True).removesuffix("\n")
        folders += [os.path.dirname(os.path.realpath(os.path.join(project.root, common)))] if common else []
    level = next(filter(None, (dig(files[user], "projects", folder, "trust_level") for folder in folders)), None)
    obstacles = [list(_codex_obstacles(project, hook, files[user], level)) for hook in wiring.hooks]
    if all(obstacles):
        yield from dict.fromkeys(check for each in obstacles for check in each)


def _codex_obstacles(project: Project, hook: Hook, config: Any, level: str | None) -> Iterator[Check]:
    where = project.show(hook.path)
    if not hook.is_user and level != "trusted":
        text = f"The folder is {'marked untrusted' if level else 'not trusted yet'}, so Codex skips {where}."
        yield (_off if level else _pending)(text, "Start `codex` here, and trust the folder.")
    state = table(config, "hooks", "state", "{}:pre_tool_use:{}:{}".format(hook.path, *hook.position))
    if state.get("enabled") is False:
        yield _off(f"The hook in {where} is switched off.", "Switch it on under /hooks in Codex.")
    elif state.get("trusted_hash") != codex_hash(hook):
        why = "has changed since it was approved" if state.get("trusted_hash") else "is not approved yet"
        yield _pending(f"The hook in {where} {why}, so Codex skips it in silence.", "Approve it under /hooks in Codex.")


def _gemini(project: Project, wiring: Wiring) -> Iterator[Check]:
    env = project.env
    folder = f"{env.get('GEMINI_CLI_HOME') or project.home}/.gemini"
    system = env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json"
    user = f"{folder}/settings.json"
    files = {path: read_settings(path) for path in (user, f"{project.root}/.gemini/settings.json", system)}
    path, is_on = _last(files, "hooksConfig", "enabled")
    if is_on is False:
        yield _off(f"{project.show(path)} sets hooksConfig.enabled to false, so no hook runs.", "Take that out.")
    for path, data in files.items():
        if all((h.handler.get("name") or h.command) in listed(data, "hooksConfig", "disabled") for h in wiring.hooks):
            yield _off(f"{project.show(path)} lists our hook under hooksConfig.disabled.", "Take it off that list.")
    if any(hook.is_user for hook in wiring.hooks):
        return
    yield Check("trust", "note", "Started in a subfolder, it reads no project settings. `init --user` covers that.")
    rules = table(read_settings(env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{folder}/trustedFolders.json"))
    level = _nearest(project, {os.path.dirname(k) if v == "TRUST_PARENT" else k: v for k, v in rules.items()})
    if env.get("GEMINI_RESTRICTED_MODE") == "true" or env.get("GEMINI_CLI_TRUST_WORKSPACE") == "false":
        fix = "Unset GEMINI_RESTRICTED_MODE and GEMINI_CLI_TRUST_WORKSPACE."
        yield _off("The environment makes every folder untrusted, so Gemini skips the project's hooks.", fix)
    elif not (
        env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
        or dig(files[user], "security", "folderTrust", "enabled") is False
        or level in ("TRUST_FOLDER", "TRUST_PARENT")
    ):
        text = f"The folder is {'marked untrusted' if level else 'not trusted yet'}, so Gemini skips its hooks."
        yield (_off if level else _pending)(text, "Start `gemini` here and trust the folder, or use /permissions.")


def _grok(project: Project, wiring: Wiring) -> Iterator[Check]:
    folders = table(read_settings(f"{project.home}/.grok/trusted_folders.toml"), "folders")
    if not (any(hook.is_user for hook in wiring.hooks) or dig(_nearest(project, folders), "trusted")):
        yield _pending("The folder is not trusted, so Grok skips its hooks.", "Run /hooks-trust in Grok.")


def _plugin_client(project: Project, wiring: Wiring) -> Iterator[Check]:
    is_project_only = not any(hook.is_user for hook in wiring.hooks)
    for ending in ["PURE"] + ["DISABLE_PROJECT_CONFIG"] * is_project_only:
        if _is_set(project, variable := f"{wiring.client.name.upper()}_{ending}"):
            yield _off(f"{variable} is set, so our plugin is not loaded.", "Unset it.")


def _unknown(project: Project, wiring: Wiring) -> Iterator[Check]:
    if not wiring.client.tested_version:
        yield Check("trust", "note", " ".join(["Its trust state cannot be read.", *wiring.client.steps]))


_READERS: dict[str, Callable[[Project, Wiring], Iterator[Check]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "grok": _grok,
    "opencode": _plugin_client,
    "kilo": _plugin_client,
}


def check_client_trust(exam: Exam) -> Iterator[Check]:
    for wiring in (each for each in exam.wirings if each.hooks):
        name = wiring.client.name
        try:
            for check in _READERS.get(name, _unknown)(exam.project, wiring):
                yield check._replace(client=name)
        except ConfigError as error:
            yield Check(
                "trust",
                "fail",
                f"{cause(error)}, so whether it runs our hook is not known.",
                "Correct that file.",
                name,
            )
