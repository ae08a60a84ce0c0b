"""Describes a tool that nobody has described, from its name and its arguments. It takes only what is plain."""

import os
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.core import Json, one_line
from mcp_augment.core.nested import values_at
from mcp_augment.other_tools import vocabulary as words_for


class ToolPhrase(NamedTuple):
    """A name such as `delete_row_filter`, taken apart."""

    words: Sequence[str]
    verb: str
    """The first word that is one. In `list_delete_requests` it is `list`."""
    noun: str
    """What is acted on: `filter`, and not `row`."""
    takes_out: bool
    """It only takes something out of a group, as `remove_user_from_team` does."""

    def has(self, words: Collection[str]) -> bool:
        return any(word in words for word in self.words)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+", name[:300])]


def _phrase(words: Sequence[str]) -> ToolPhrase:
    at = next((index for index, word in enumerate(words) if word in words_for.VERBS), -1)
    verb, after = words[at] if at >= 0 else "", words[at + 1 :]
    end = next((index for index, word in enumerate(after) if word in words_for.PREPOSITIONS), len(after))
    nouns = [word for part in (words[: max(at, 0)], after[:end]) for word in part if word not in words_for.FILLERS]
    return ToolPhrase(words, verb, nouns[-1] if nouns else "", verb == "remove" and "from" in after)


def _is_among(noun: str, nouns: Collection[str]) -> bool:
    return any(each in nouns for each in (noun, noun.removesuffix("s"), noun.removesuffix("es"), noun[:-3] + "y"))


def guess(name: str, given: Json, cwd: str) -> ToolDescription:
    """For a name in Claude Code's spelling. The description is blank if nothing is plain."""
    server, _, tool = name.removeprefix("mcp__").partition("__") if name.startswith("mcp__") else ("", "", name)
    arguments = _Arguments(given, cwd)
    if arguments.is_set(words_for.DRY_RUN_KEYS):
        return ToolDescription.model_construct(name=(name,))
    phrase, is_in_argument = _phrase(_words(tool)), False
    if phrase.verb in ("", *words_for.DISPATCHING_VERBS) and (spoken := arguments.phrase(phrase)):
        phrase, is_in_argument = spoken, True
    everything = ToolPhrase([*_words(server), *_words(tool)], "", "", False)
    is_remote = arguments.keys(words_for.REMOTE_KEYS) or everything.has(words_for.REMOTE_WORDS)
    fields = _sql(phrase, everything, arguments) or _programs(phrase, everything, arguments)
    fields = fields or _files(phrase, arguments, is_remote=bool(is_remote))
    # A client's own tools delete only its own things, such as tasks and timers.
    if server and not fields and _destroys(phrase, arguments, is_in_argument=is_in_argument):
        fields = _loss(phrase, everything, arguments, one_line(tool, 80))
    return ToolDescription.model_construct(name=(name,), **fields)


class _Arguments:
    """Finds arguments by name, however that is spelt: `filePath`, `file_path` and `FilePath` are the same."""

    def __init__(self, given: Json, cwd: str) -> None:
        self._given, self._cwd = given, cwd
        self._paths: dict[str, str] = {}
        # Some servers wrap all arguments in one.
        for prefix, table in [("", given), *((f"{key}.", given.get(key)) for key in words_for.WRAPPING_KEYS)]:
            for key in list(table)[:100] if isinstance(table, dict) else ():
                self._paths.setdefault("".join(_words(key)), prefix + key)

    def keys(self, wanted: Collection[str]) -> tuple[str, ...]:
        return tuple(path for key, path in self._paths.items() if key in wanted and values_at(self._given, path))

    def values(self, wanted: Collection[str]) -> list[str]:
        return [value for path in self.keys(wanted) for value in values_at(self._given, path)]

    def is_set(self, wanted: Collection[str]) -> bool:
        return "true" in self.values(wanted)

    def phrase(self, of_tool: ToolPhrase) -> ToolPhrase | None:
        """For a tool whose verb is an argument, as in `method: delete`."""
        for spoken in (_words(value) for value in self.values(words_for.VERB_KEYS) if len(value) < 60):
            if _phrase(spoken).verb and len(spoken) < 5:
                about = [word for value in self.values(words_for.NOUN_KEYS)[:1] for word in _words(value)]
                return _phrase([of_tool.noun, *about, *spoken])
        return None

    def file_keys(self, phrase: ToolPhrase, wanted: Collection[str]) -> tuple[str, ...]:
        """Those of the arguments that name files here. A `path` may as well be a route, or a key in a store."""

        def is_file(key: str, path: str) -> bool:
            full = os.path.join(self._cwd, path)
            is_said = phrase.has(words_for.FILE_WORDS) or "file" in key.lower()
            top = "/" + full.lstrip("/").partition("/")[0]
            return os.path.lexists(full) or path.startswith("~/") or (is_said and os.path.isdir(top))

        return tuple(key for key in self.keys(wanted) if any(is_file(key, p) for p in values_at(self._given, key)[:50]))


def _sql(phrase: ToolPhrase, everything: ToolPhrase, arguments: _Arguments) -> Json:
    if phrase.verb not in words_for.SQL_VERBS or phrase.has(words_for.PROSE_WORDS):
        return {}
    keys = arguments.keys(words_for.SQL_KEYS)
    is_database = everything.has(words_for.DATABASE_WORDS)
    if is_database or any(
        re.match(r"\s*(DROP|TRUNCATE|DELETE|UPDATE|ALTER) ", each) for each in arguments.values(["query"])
    ):
        keys += arguments.keys(words_for.QUERY_KEYS)
    return {"sql": keys} if keys else {}


def _programs(phrase: ToolPhrase, everything: ToolPhrase, arguments: _Arguments) -> Json:
    if phrase.verb not in words_for.RUNNING_VERBS or not (phrase.verb or everything.has(words_for.SHELL_WORDS)):
        return {}
    code = arguments.keys(words_for.CODE_KEYS)
    language = "".join(arguments.values(("language", "lang"))[:1]).lower()
    is_shell_code = language in ("bash", "sh", "shell", "zsh") or (not language and everything.has(("bash", "shell")))
    commands = arguments.keys(words_for.COMMAND_KEYS) + code * is_shell_code
    if everything.has(words_for.THROWAWAY_WORDS) or not (commands or code):
        return {}
    listed = "".join(f" {{{key}}}" for key in arguments.keys(("args", "arguments", "argv")))
    if commands and (arguments.keys(words_for.MACHINE_KEYS) or everything.has(words_for.MACHINE_WORDS)):
        return {"like": f"ssh server {{{commands[0]}}}{listed}"}
    folder = {"folder": arguments.keys(words_for.FOLDER_KEYS)}
    if commands and (listed or len(arguments.values(("command", "cmd"))) > 1):
        return folder | {"like": f"{{{commands[0]}}}{listed}"}
    if commands:
        return folder | {"runs": commands}
    is_javascript = language in ("javascript", "js", "node") or everything.has(("javascript", "js", "node"))
    return folder | ({"like": f"node -e {{{code[0]}}}"} if is_javascript else {"python": code})


def _files(phrase: ToolPhrase, arguments: _Arguments, *, is_remote: bool) -> Json:
    verb, paths = phrase.verb, arguments.file_keys(phrase, words_for.PATH_KEYS)
    attached = arguments.file_keys(phrase, words_for.ATTACHMENT_KEYS)
    if sent := attached + paths * (verb in words_for.SENDING_VERBS):
        return {"sends": sent}
    if verb == "download":
        return {"writes": keys} if (keys := arguments.file_keys(phrase, words_for.DOWNLOAD_KEYS)) else {}
    if is_remote:
        return {}
    if verb in ("move", "rename", "copy") and (sources := arguments.file_keys(phrase, words_for.SOURCE_KEYS) + paths):
        targets = arguments.keys(words_for.TARGET_KEYS)
        program = "cp -r" if verb == "copy" else "mv"
        return {"like": f"{program} -- {{{sources[0]}}} {{{targets[0]}}}"} if targets else {}
    if not paths:
        return {}
    if verb in words_for.DESTROYING_VERBS and _is_among(phrase.noun, ("", "path", *words_for.FILE_WORDS)):
        return {"deletes": paths}
    if verb in words_for.WRITING_VERBS or verb in words_for.DESTROYING_VERBS:
        is_whole = verb in ("write", "create", "save", "overwrite") and not phrase.has(("dir", "directory", "folder"))
        return {"writes": paths, "content": arguments.keys(words_for.CONTENT_KEYS)[:1] * is_whole}
    shows_contents = verb in words_for.READING_VERBS or (
        verb == "get" and _is_among(phrase.noun, ("file", "content", "text"))
    )
    return {"reads": paths} if shows_contents and not _is_among(phrase.noun, words_for.ABOUT_A_FILE) else {}


def _destroys(phrase: ToolPhrase, arguments: _Arguments, *, is_in_argument: bool) -> bool:
    verb, noun = phrase.verb, phrase.noun
    if phrase.takes_out or _is_among(noun, words_for.TRIFLES):
        return False
    if verb in words_for.EMPTYING_VERBS:
        return _is_among(noun, words_for.STORES)
    if verb not in words_for.DESTROYING_VERBS:
        return False
    is_sweeping = phrase.has(words_for.SWEEPING_WORDS) or arguments.is_set(words_for.SWEEPING_WORDS)
    is_emphatic = verb in words_for.EMPHATIC_VERBS or (verb == "delete" and (is_in_argument or is_sweeping or not noun))
    return is_emphatic or _is_among(noun, words_for.STORES) or (verb != "remove" and _is_among(noun, words_for.RECORDS))


def _loss(phrase: ToolPhrase, everything: ToolPhrase, arguments: _Arguments, tool: str) -> Json:
    if "DELETE" in arguments.values(words_for.VERB_KEYS) and (urls := arguments.keys(("url",))):
        return {"like": f"curl -X DELETE {{{urls[0]}}}"}
    what = f"{phrase.verb} {phrase.noun or 'something'}"
    is_database = everything.has(words_for.DATABASE_WORDS) or phrase.noun in ("table", "collection")
    return {
        "destroys": f"calls {tool} ({what}) on a service",
        "guard": "data.database" if is_database else "infra.cloud",
    }
