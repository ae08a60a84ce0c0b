"""Translates the permission rules in each client's settings to our patterns, so that our tools can obey them."""

import ast
import fnmatch
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from mcp_augment.clients.records import ClientRule, RuleList
from mcp_augment.config.rules import Pattern, compile_pattern
from mcp_augment.core import Json, Project, Verdict, decode_text, one_line
from mcp_augment.system.settings import list_at, object_at, read_bytes

Files = Mapping[str, Json]
"""Each file's data by its path, with the weakest first."""
_STOPPING: tuple[Verdict, ...] = ("deny", "ask")
_VERDICTS: dict[str, Verdict] = {"allow": "allow", "ask": "ask", "deny": "deny"}
_VERDICTS |= {"ask_user": "ask", "prompt": "ask", "forbidden": "deny"}
_OPENCODE_TOOLS = {"bash": "Bash", "edit": "Edit", "read": "Read", "grep": "Grep"}
# OpenCode's `edit` covers each of these.
_OPENCODE_EDITS = ("write", "patch", "multiedit")


def _unread(rule: object, path: str) -> str:
    return f"`{one_line(str(rule), 60)}` in {path}"


def _with_prefix(text: str, words: str) -> Pattern:
    return Pattern(text, "Bash", f"{words.strip()} *")


def of_claude(files: Files) -> RuleList:
    """A deny in any file wins, and then an ask. An allow overrules neither."""
    rules, unread = [], []
    for verdict, (path, data) in product(_STOPPING, files.items()):
        for text in list_at(data, "permissions", verdict):
            try:
                pattern = compile_pattern(str(text))
            except ValueError:
                unread.append(_unread(text, path))
                continue
            # Claude Code applies a rule for an MCP tool itself.
            rules += [ClientRule(verdict, pattern, path)] * (not pattern.tool.startswith("mcp__"))
    return RuleList(rules, covers_commands=True, unread=unread)


def of_opencode(files: Files, project: Project) -> list[RuleList]:
    """The last rule that matches wins. A rule for `*` holds for our tools too, and OpenCode applies it itself."""
    merged: dict[str, dict[str, tuple[Any, str]]] = {}
    for path, data in files.items():
        switched_off = {name: "deny" for name, is_on in object_at(data, "tools").items() if is_on is False}
        for name, given in (switched_off | object_at(data, "permission")).items():
            name = "edit" if name in _OPENCODE_EDITS else name
            table = {
                glob: (action, path) for glob, action in (given if isinstance(given, dict) else {"*": given}).items()
            }
            merged[name] = merged.get(name, {}) | table if isinstance(given, dict) else table
    lists = [
        RuleList(list(_opencode_rules(name, [tool], merged.get(name, {}), project))[::-1])
        for name, tool in _OPENCODE_TOOLS.items()
    ]
    outside = _opencode_rules("external_directory", ["Read", "Edit"], merged.get("external_directory", {}), project)
    return [*lists, RuleList(list(outside)[::-1], covers_commands=True, is_for_outside=True)]


def _opencode_rules(
    name: str, tools: Sequence[str], table: Mapping[str, tuple[Any, str]], project: Project
) -> Iterator[ClientRule]:
    for (glob, (action, path)), tool in product(table.items(), tools):
        if not (verdict := _VERDICTS.get(str(action))):
            continue
        text = name if glob == "*" else f"{name}: {glob}"
        if glob == "*" or tool in ("Bash", "Grep"):
            pattern = Pattern(text, tool, "" if glob == "*" else glob.replace("?", "*"))
            yield ClientRule(
                verdict,
                pattern._replace(specifier=f"pattern:{glob}") if tool == "Grep" and glob != "*" else pattern,
                path,
            )
            continue
        # Its `*` also matches a slash. A path may be given from the project or in full.
        whole = re.sub(r"^(~|\$HOME)(?=/|$)", lambda _: project.home, glob)
        regex = "^" + fnmatch.translate(whole.lstrip("/").replace("[", "[[]"))
        bases = {"/": ["root"], "*": ["root", "project"]}.get(whole[:1], ["project"])
        yield from (ClientRule(verdict, Pattern(text, tool, "*", base, regex), path) for base in bases)


def of_gemini(settings: Files, policy_tiers: Sequence[Files], tool_names: Mapping[str, str]) -> list[RuleList]:
    """An excluded tool or command is refused. Among policies, the first tier and then the highest priority wins."""
    excluded = []
    for path, data in settings.items():
        for text in (*list_at(data, "tools", "exclude"), *list_at(data, "excludeTools")):
            name, _, prefix = str(text).removesuffix(")").partition("(")
            if tool := tool_names.get("run_shell_command" if name == "ShellTool" else name):
                pattern = _with_prefix(text, prefix) if prefix else Pattern(text, tool)
                excluded.append(ClientRule("deny", pattern, path))
    rules: list[ClientRule] = []
    unread = [_unread("tools.core", path) for path, data in settings.items() if list_at(data, "tools", "core")]
    for tier in policy_tiers:
        found = [
            (rule, path) for path, data in tier.items() for rule in list_at(data, "rule") if isinstance(rule, dict)
        ]
        for rule, path in sorted(found, key=lambda pair: -_number(pair[0].get("priority"))):
            verdict, patterns = _VERDICTS.get(str(rule.get("decision"))), _gemini_patterns(rule, tool_names)
            if rule.keys().isdisjoint(("commandRegex", "argsPattern", "modes", "subagent")):
                rules += [ClientRule(verdict, pattern, path) for pattern in patterns] if verdict else []
            elif patterns and verdict in _STOPPING:
                unread.append(_unread(rule, path))
    return [RuleList(excluded), RuleList(rules, unread=unread)]


def _number(value: object) -> float:
    return value if isinstance(value, int | float) else 0


def _listed(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def _gemini_patterns(rule: Json, tool_names: Mapping[str, str]) -> list[Pattern]:
    if "mcpName" in rule:
        return []
    if prefixes := _listed(rule.get("commandPrefix")):
        return [_with_prefix(prefix, prefix) for prefix in prefixes]
    names = _listed(rule.get("toolName")) or ["run_shell_command"] * ("commandRegex" in rule)
    return [Pattern(name, tool_names[name]) for name in names if name in tool_names]


def of_codex(paths: Sequence[str]) -> RuleList:
    """The strictest `prefix_rule` that matches wins. The files are Starlark, and only literal calls are read."""
    rules: list[ClientRule] = []
    unread = []
    for path in paths:
        try:
            statements = ast.parse(decode_text(read_bytes(path, path) or b"")).body
        except (SyntaxError, ValueError, RecursionError):
            unread.append(_unread(os.path.basename(path), os.path.dirname(path)))
            continue
        for statement in statements:
            try:
                rules += _codex_rules(statement, path)
            except (ValueError, TypeError, KeyError):
                unread.append(_unread(ast.unparse(statement), path))
    return RuleList([rule for verdict in _STOPPING for rule in rules if rule.verdict == verdict], unread=unread)


def _codex_rules(statement: ast.stmt, path: str) -> list[ClientRule]:
    """Raises ValueError, TypeError or KeyError for one that holds a rule and is no literal call."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or ast.unparse(call.func) != "prefix_rule":
        if "prefix_rule" in ast.unparse(statement):
            raise ValueError
        return []
    given = dict(zip(("pattern", "decision"), call.args, strict=False)) | {str(k.arg): k.value for k in call.keywords}
    verdict = _VERDICTS[ast.literal_eval(given["decision"]) if "decision" in given else "allow"]
    prefixes = (" ".join(words) for words in product(*map(_listed, ast.literal_eval(given["pattern"]))))
    return [ClientRule(verdict, _with_prefix(prefix, prefix), path) for prefix in prefixes]
