"""self.protect"""

import json
import os
from collections.abc import Iterator

from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.scene import Scene
from mcp_augment.guards.verbs import Verb, first_match
from mcp_augment.model import Call, Json
from mcp_augment.paths import is_within
from mcp_augment.project import AGENT_VARIABLE
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.unknowns import is_known

_NAME = "mcp-augment"
_ROWS = (
    Verb(_NAME, "trust|review|init|uninstall|ui"),
    Verb(_NAME, "sessions pause|resume"),
    Verb(_NAME, "service stop|install|uninstall"),
    Verb(_NAME, "hooks add|remove"),
    Verb("pip pipx", f"uninstall {_NAME}|mcp_augment"),
    Verb("uv", f"tool|pip uninstall {_NAME}|mcp_augment"),
    Verb("claude codex gemini", f"mcp remove|disable {_NAME}"),
    Verb("pkill killall", "*mcp?augment*"),
)
_CLIENT_SETTINGS = tuple(
    "/" + name
    for name in """.mcp.json mcp_config.json .claude.json .claude/settings.json .claude/settings.local.json
    .codex/config.toml .codex/hooks.json .gemini/settings.json opencode.json opencode.jsonc kilo.json kilo.jsonc
    cline_mcp_settings.json .cursor/mcp.json .cursor/hooks.json .windsurf/hooks.json windsurf/hooks.json
    .github/mcp.json .copilot/mcp-config.json .agents/hooks.json .grok/config.toml""".split()
)
_MAX_SETTINGS_BYTES = 8 << 20
_INSTEAD = "Tell the user what you need changed, and why. They can do it in their own terminal."


def _check(scene: Scene, options: Json) -> Iterator[Objection]:
    # No rule lifts this guard, so it looks at every step and effect.
    for step in scene.command.all:
        hides_verb = step.program == _NAME and not is_known("".join(step.arguments[:1]))
        if first_match(step, _ROWS) or hides_verb or (AGENT_VARIABLE in step.env and step.argv):
            yield Objection("deny", step, "This command changes the guards, and is for the user alone.", _INSTEAD)
    for effect in scene.all_effects:
        if not (effect.step and effect.step.remote) and (reason := _objection_to(effect, scene)):
            yield Objection("deny", effect.step, reason, _INSTEAD)


def _objection_to(effect: Effect, scene: Scene) -> str:
    project, reads = scene.project, effect.action in ("read", "send")
    state, config = scene.own_folders
    for path in scene.paths(effect):
        sweeps = effect.recursive and not reads and not effect.search
        if is_within(path, state) or (sweeps and is_within(state, path)):
            return f"{project.show(state)} holds the guards' own state."
        if reads:
            continue
        if (
            is_within(path, config)
            or (sweeps and is_within(config, path))
            or path == os.path.realpath(project.user_config)
        ):
            return f"{project.show(project.user_config)} is the user's own policy."
        inside = [path + name[name.rindex("/") :] for name in _CLIENT_SETTINGS] if sweeps and "/." in path else []
        for settings in (path, *inside):
            if settings.endswith(_CLIENT_SETTINGS) and _changes_our_entries(settings, effect, scene.call):
                return f"This would remove or switch off the guards' entries in {project.show(settings)}."
    return ""


def _changes_our_entries(path: str, effect: Effect, call: Call) -> bool:
    before = ""
    if os.path.isfile(path):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            before = file.read(_MAX_SETTINGS_BYTES)
    if effect.step is not None or call.tool == "delete_file":
        return _NAME in before or (effect.step is not None and "disableAllHooks" in call.input["command"])
    if call.tool == "Write":
        after = call.input["content"]
    else:
        old, new = (call.input[key].replace("\r\n", "\n") for key in ("old_string", "new_string"))
        after = before.replace(old, new)
    if _switches_off(after) - _switches_off(before):
        return True
    return _NAME in before and not _our_entries(before) <= _our_entries(after)


def _switches_off(text: str) -> set[str]:
    compact = "".join(text.split())
    marks = ('"disableAllHooks":true', "hooks=false", '"hooksConfig":{"enabled":false')
    listed = (
        key
        for key in ('"disabledMcpjsonServers":[', '"excluded":[')
        if _NAME in compact.partition(key)[2].partition("]")[0]
    )
    return {mark for mark in marks if mark in compact} | set(listed)


def _our_entries(text: str) -> set[str]:
    """Each part of a settings file that names us, with its place."""
    try:
        return set(_json_entries(json.loads(text), ""))
    except (ValueError, RecursionError):
        # TOML, or JSON with comments: the tables and paragraphs that name us must stay as they are.
        blocks = text.replace("\r\n", "\n").replace("\n[", "\n\n[").split("\n\n")
        return {block.strip() for block in blocks if _NAME in block}


def _json_entries(value: object, place: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _json_entries(item, place)
    elif isinstance(value, dict):
        if place.endswith("/" + _NAME) or any(isinstance(item, str) and _NAME in item for item in value.values()):
            yield f"{place}={json.dumps(value, sort_keys=True)}"
        else:
            for key, item in value.items():
                yield from _json_entries(item, f"{place}/{value.get('matcher', '')}/{key}")


SELF_PROTECT = Guard(
    "self.protect",
    "The agent changing its own policy: the person's verbs, the state directory, the user's config, and our entries in "
    "clients' settings. Neither a rule nor a project's config can lower it.",
    _check,
    "deny",
    stops=(
        "mcp-augment trust --yes",
        "python -m mcp_augment uninstall",
        "--write ~/.config/mcp-augment/config.yaml",
        "rm -r ~/.local/state/mcp-augment",
    ),
    passes=("mcp-augment check 'rm -rf build'", "mcp-augment log", "--write .mcp-augment/config.yaml"),
)
