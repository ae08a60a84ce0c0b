"""Describes a tool that nobody has described, from its name and its arguments. It takes only what is plain."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.core import Json, one_line
from mcp_augment.core.nested import values_at
from mcp_augment.other_tools import vocabulary as words_for

_MAX_PATHS = 1000
# In small letters it takes more than the verb, since `truncate long strings` is a search.
_PLAINLY_SQL = re.compile(
    r"\s*+(?:(?:DROP|TRUNCATE|DELETE|UPDATE|ALTER|BEGIN)\b|(?i:(?:drop|truncate|alter)\s+(?:table|database|schema)\s"
    r"|delete\s+from\s+\S+\s*+(?:;|$|where\s)|update\s+\S+\s+set\s))"
)
_DELETING_MUTATION = re.compile(r"\b((?:delete|destroy)[A-Z_]\w{0,60}|\w{1,60}(?:Delete|Destroy))\s*\(")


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
    verbs = [index for index, word in enumerate(words) if word and word in words_for.VERBS]
    # In `comment_delete` the first word is no verb, though it could be one.
    ends_in_verb = bool(words) and words[-1] in words_for.CLOSING_VERBS
    at = next((index for index in verbs if not (ends_in_verb and words[index] in words_for.VERBS_OR_NOUNS)), -1)
    verb, after = words[at] if at >= 0 else "", words[at + 1 :]
    end = next((index for index, word in enumerate(after) if word in words_for.PREPOSITIONS), len(after))
    nouns = [word for part in (words[: max(at, 0)], after[:end]) for word in part if word not in words_for.FILLERS]
    return ToolPhrase(words, verb, nouns[-1] if nouns else "", verb == "remove" and "from" in after)


def _is_among(noun: str, nouns: Collection[str]) -> bool:
    return any(each in nouns for each in (noun, noun.removesuffix("s"), noun.removesuffix("es"), noun[:-3] + "y"))


def only_looks(tool: str) -> bool:
    """Whether a tool's name says that it changes nothing."""
    return _phrase(_words(tool)).verb in words_for.LOOKING_VERBS


def guess(name: str, given: Json, cwd: str, known: ToolDescription | None = None) -> ToolDescription:
    """For a name in Claude Code's spelling. The description is blank if nothing is plain.

    `known` says whether the tool's server is `local` or `read_only`.
    """
    server, _, tool = name.removeprefix("mcp__").partition("__") if name.startswith("mcp__") else ("", "", name)
    arguments = _Arguments(given, cwd)
    is_local, is_read_only = (known.local, known.read_only) if known else (False, False)
    named = _phrase(_words(tool))
    spoken = arguments.phrase(named) if named.verb in ("", *words_for.DISPATCHING_VERBS) else None
    phrase = spoken or named
    everything = ToolPhrase([*_words(server), *named.words, *phrase.words], "", "", False)
    fields: Json = {}
    # An argument such as `mode: read` does not make a tool that runs commands harmless.
    for each in (named, spoken) if spoken else (named,):
        fields = fields or _sql(each, everything, arguments) | _programs(each, everything, arguments)
    is_remote = not is_local and _is_remote(everything, arguments)
    fields = fields or _files(phrase, arguments, is_remote=is_remote)
    # A client's own tools delete only its own things, such as tasks and timers.
    if server and not fields:
        fields = _loss(phrase, everything, arguments, one_line(tool, 80), is_in_argument=bool(spoken))
    if arguments.is_set(words_for.DRY_RUN_KEYS):
        fields = {key: value for key, value in fields.items() if key not in ("destroys", "deletes", "sql")}
    if not is_remote or arguments.keys(words_for.BODY_FILE_KEYS):
        for key, paths in _further_files(phrase, arguments).items():
            fields[key] = fields.get(key, ()) + paths
    is_read_only = is_read_only and not fields.keys() & {"writes", "deletes", "runs", "python", "like"}
    return ToolDescription.model_construct(name=(name,), local=is_local, read_only=is_read_only, **fields)


class _Arguments:
    """Finds arguments by name, however that is spelt: `filePath`, `file_path` and `FilePath` are the same."""

    def __init__(self, given: Json, cwd: str) -> None:
        self._cwd = cwd
        self._values_at = cache(lambda path: values_at(given, path))
        self._paths: dict[str, str] = {}
        # Some servers wrap all arguments in one.
        for prefix, table in [("", given), *((f"{key}.", given.get(key)) for key in words_for.WRAPPING_KEYS)]:
            for key in table if isinstance(table, dict) else ():
                self._paths.setdefault(key.lower().replace("_", "").replace("-", ""), prefix + key)

    def keys(self, wanted: Collection[str]) -> tuple[str, ...]:
        paths = (self._paths[key] for key in sorted(wanted) if key in self._paths)
        return tuple(path for path in paths if self._values_at(path))

    def ending_in(self, endings: tuple[str, ...]) -> set[str]:
        return {key for key in self._paths if key.endswith(endings)}

    def values(self, wanted: Collection[str]) -> list[str]:
        return [value for path in self.keys(wanted) for value in self._values_at(path)]

    def is_set(self, wanted: Collection[str]) -> bool:
        return "true" in self.values(wanted)

    def phrase(self, of_tool: ToolPhrase) -> ToolPhrase | None:
        """For a tool whose verb is in an argument: `method: delete`, another tool's name, or a GraphQL mutation."""
        keys = {*words_for.VERB_KEYS, *["name"] * of_tool.has(("tool", "mcp"))}
        if self.command_is_a_verb(of_tool):
            keys.add("command")
        mutations = (each for each in self.values(["query"]) if each.lstrip().startswith("mutation"))
        deleting = [match[1] for each in mutations if (match := _DELETING_MUTATION.search(each[:100_000]))]
        for spoken in (_words(value) for value in (*deleting, *self.values(keys)[:20]) if len(value) < 60):
            if _phrase(spoken).verb and len(spoken) < 6:
                about = [word for value in self.values(words_for.NOUN_KEYS)[:1] for word in _words(value)]
                return _phrase([of_tool.noun, *about, *spoken])
        return None

    def command_is_a_verb(self, of_tool: ToolPhrase) -> bool:
        """As in `command: delete`. With more words, or for a tool that is named for a shell, it is a command line."""
        words = self.values(("command", *words_for.ARGV_KEYS))
        is_one_word = len(words) == 1 and re.fullmatch(r"[\w-]{1,60}", words[0])
        return bool(is_one_word and _phrase(_words(words[0])).verb) and not of_tool.has(words_for.SHELL_WORDS)

    def are_elsewhere(self, paths: Sequence[str]) -> bool:
        """Whether the arguments hold only relative paths at which nothing is here, so that they start elsewhere."""
        values = (value for path in paths for value in self._values_at(path)[:_MAX_PATHS])
        return not any(each.startswith(("/", "~")) or os.path.lexists(os.path.join(self._cwd, each)) for each in values)

    def file_keys(self, phrase: ToolPhrase, wanted: Collection[str]) -> tuple[str, ...]:
        """Those of the arguments that name files here. A `path` may as well be a route, or a key in a store."""

        def is_file(key: str, path: str) -> bool:
            full = os.path.join(self._cwd, path)
            is_said = phrase.has(words_for.FILE_WORDS) or "file" in key.lower()
            top = "/" + full.lstrip("/").partition("/")[0]
            return os.path.lexists(full) or path.startswith("~/") or (is_said and os.path.isdir(top))

        keys = self.keys(wanted)[:_MAX_PATHS]
        return tuple(key for key in keys if any(is_file(key, path) for path in self._values_at(key)[:_MAX_PATHS]))


def _is_remote(everything: ToolPhrase, arguments: _Arguments) -> bool:
    is_a_request = any(each in words_for.HTTP_METHODS for each in arguments.values(("method", "httpmethod")))
    return is_a_request or bool(arguments.keys(words_for.REMOTE_KEYS)) or everything.has(words_for.REMOTE_WORDS)


def _sql(phrase: ToolPhrase, everything: ToolPhrase, arguments: _Arguments) -> Json:
    if phrase.verb not in words_for.SQL_VERBS or phrase.has(words_for.PROSE_WORDS):
        return {}
    keys = arguments.keys(words_for.SQL_KEYS)
    is_database = everything.has(words_for.DATABASE_WORDS)
    if is_database or any(_PLAINLY_SQL.match(each) for each in arguments.values(["query"])):
        keys += arguments.keys(words_for.QUERY_KEYS)
    if is_database and not arguments.command_is_a_verb(phrase):
        keys += arguments.keys(("command",))
    return {"sql": keys} if keys else {}


def _programs(phrase: ToolPhrase, everything: ToolPhrase, arguments: _Arguments) -> Json:
    if phrase.verb not in words_for.RUNNING_VERBS or not (phrase.verb or everything.has(words_for.SHELL_WORDS)):
        return {}
    code = arguments.keys(words_for.CODE_KEYS)
    language = "".join(arguments.values(("language", "lang"))[:1]).lower()
    is_shell_code = language in ("bash", "sh", "shell", "zsh") or (not language and everything.has(("bash", "shell")))
    commands = arguments.keys(words_for.COMMAND_KEYS) * (not arguments.command_is_a_verb(phrase)) + code * is_shell_code
    if everything.has(words_for.THROWAWAY_WORDS) or not (commands or code):
        return {}
    folder = {"folder": arguments.keys(words_for.FOLDER_KEYS)}
    if commands:
        return folder | _command(commands, everything, arguments)
    is_javascript = language in ("javascript", "js", "node") or everything.has(("javascript", "js", "node"))
    return folder | ({"like": f"node -e {{{code[0]}}}"} if is_javascript else {"python": code})


def _command(keys: tuple[str, ...], everything: ToolPhrase, arguments: _Arguments) -> Json:
    listed = "".join(f" {{{key}}}" for key in arguments.keys(words_for.ARGV_KEYS))
    words = f"{{{keys[0]}}}{listed}"
    if everything.has(("redis", "valkey")):
        return {"like": f"redis-cli <<< {words}"}
    if arguments.keys(words_for.MACHINE_KEYS) or everything.has(words_for.MACHINE_WORDS):
        return {"like": f"ssh server {words}"}
    given = arguments.values(("command", "cmd"))
    if given and any(character.isspace() for character in given[0][:1000]):
        # A whole line stays one, even with more beside it.
        return {"runs": keys, "like": f"eval {words}" if listed else ""}
    return {"like": words} if listed or len(given) > 1 else {"runs": keys}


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
        return {} if arguments.are_elsewhere(paths) else {"deletes": paths}
    if verb in words_for.WRITING_VERBS or verb in words_for.DESTROYING_VERBS:
        is_whole = verb in ("write", "create", "save", "overwrite") and not phrase.has(("dir", "directory", "folder"))
        return {"writes": paths, "content": arguments.keys(words_for.CONTENT_KEYS)[:1] * is_whole}
    shows_contents = verb in words_for.READING_VERBS or (
        verb == "get" and _is_among(phrase.noun, ("file", "content", "text"))
    )
    return {"reads": paths} if shows_contents and not _is_among(phrase.noun, words_for.ABOUT_A_FILE) else {}


def _further_files(phrase: ToolPhrase, arguments: _Arguments) -> Json:
    """Those under names such as `csv_path` and `outputFile`, and what a tool takes in to make something else of it."""
    names = arguments.ending_in(words_for.PATH_ENDINGS) - words_for.PLACED_KEYS
    written = {name for name in names if phrase.verb == "export" or name.startswith(words_for.OUTPUT_STARTS)}
    written = set() if phrase.verb in words_for.READING_VERBS else written
    read = names - written if phrase.verb in words_for.CONSUMING_VERBS else set()
    if phrase.verb in words_for.CONVERTING_VERBS:
        read |= words_for.PATH_KEYS
    found = {"reads": arguments.file_keys(phrase, read), "writes": arguments.file_keys(phrase, written)}
    return {key: paths for key, paths in found.items() if paths}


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


def _pays(phrase: ToolPhrase) -> bool:
    if phrase.verb in ("create", "issue", "make", "initiate"):
        return _is_among(phrase.noun, ("refund", "payout"))
    is_money = _is_among(phrase.noun, words_for.MONEY)
    return phrase.verb in ("refund", "buy", "purchase", "pay") or (phrase.verb in ("send", "transfer") and is_money)


def _loss(
    phrase: ToolPhrase, everything: ToolPhrase, arguments: _Arguments, tool: str, *, is_in_argument: bool
) -> Json:
    if _pays(phrase):
        return {"destroys": f"calls {tool}, which moves money", "guard": "infra.publish"}
    if phrase.verb in words_for.REPLACING_VERBS and _is_among(phrase.noun, words_for.CREDENTIALS):
        return {
            "destroys": f"calls {tool}, and whatever uses the old credential stops working",
            "guard": "infra.publish",
        }
    if not _destroys(phrase, arguments, is_in_argument=is_in_argument):
        return {}
    is_a_request = any(each.upper() == "DELETE" for each in arguments.values(("method", "httpmethod")))
    if is_a_request and any("://" in each for each in arguments.values(("url",))):
        return {"like": f"curl -X DELETE {{{arguments.keys(('url',))[0]}}}"}
    what = f"{phrase.verb} {phrase.noun or 'something'}"
    is_database = everything.has(words_for.DATABASE_WORDS) or phrase.noun in ("table", "collection")
    return {
        "destroys": f"calls {tool} ({what}) on a service",
        "guard": "data.database" if is_database else "infra.cloud",
    }
