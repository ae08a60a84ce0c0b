"""Translates one PowerShell command, or a call of a .NET method, to the shell command that does the same."""

import re
from collections.abc import Sequence

from mcp_augment.shell import syntax
from mcp_augment.shell.powershell.binding import Cmdlet, bind, cmdlets
from mcp_augment.shell.powershell.values import (
    Argument,
    Value,
    as_paths,
    command,
    joined,
    literal,
    node_in,
    only_evaluated,
    output_of,
    printing,
    text_of,
    unread,
)
from mcp_augment.shell.syntax import Literal, Word

# These look like paths, and name no file.
_OTHER_DRIVE = re.compile(r"(?i)(env|variable|function|alias|hk\w\w|cert|wsman|registry):")
_NAME_TEST = re.compile(r"""(?i)\S+\s*(?:\{\s*\$_\.)?(name|extension)\s+-(?:eq|like)\s+['"]?([\w.*-]+)['"]?\s*\}?""")
_STATIC_CMDLETS = {
    "io.file::delete": "remove-item",
    **dict.fromkeys(("io.file::readalltext", "io.file::readalllines", "io.file::readallbytes"), "get-content"),
    **dict.fromkeys(("io.file::writealltext", "io.file::writealllines", "io.file::writeallbytes"), "set-content"),
    **dict.fromkeys(("io.file::appendalltext", "io.file::appendalllines"), "add-content"),
    **dict.fromkeys(("io.file::move", "io.directory::move"), "move-item"),
    "io.file::copy": "copy-item",
    "io.path::combine": "join-path",
    "io.path::gettempfilename": "new-temporaryfile",
    "scriptblock::create": "invoke-expression",
}


def translate(program: Value, arguments: Sequence[Argument], piped: Value, source: str) -> Value:
    """What a command gives. `piped` is what the pipeline hands to it, and is empty if it stands first."""
    name = text_of(program).lower()
    if cmdlet := cmdlets().get(name):
        given, fits = bind(cmdlet, arguments)
        is_program = name in cmdlet.programs.split() and not fits
        if not is_program and "whatif" not in given:
            return CmdletCall(given, piped, source).of(cmdlet)
        is_idle = not is_program
    else:
        is_idle = "-" in name and "whatif" in bind(Cmdlet(), arguments).given
    if is_idle:
        return output_of(*only_evaluated([*piped, *(word for each in arguments for word in each.value)]))
    words = [word for name, value in arguments for word in (literal("-" + name) if name else []) + value]
    program = literal(text_of(program)[:-4]) if name.endswith(".exe") else program
    native = command(source, as_paths(program), [word for word in words if text_of([word]) != "--%"])
    return output_of(fed(piped, native, source))


def static_call(name: str, arguments: Value, source: str) -> Value:
    """`name` is as in `System.IO.File::Delete`."""
    name = name.lower().removeprefix("system.")
    if name == "io.directory::delete" and text_of(arguments[1:2]) == "true":
        return output_of(command(source, "rm -r --", as_paths(arguments[:1])))
    if name == "io.path::gettemppath":
        return literal("/tmp/")
    if cmdlet := _STATIC_CMDLETS.get(name):
        used = arguments if cmdlet == "join-path" else arguments[: len(cmdlets()[cmdlet].positional.split())]
        return translate(literal(cmdlet), [Argument("", [word]) for word in used], [], source)
    return unread(source, arguments)


def fed(piped: Value, node: syntax.Node, source: str) -> syntax.Node:
    """A command at the end of a pipeline."""
    if not piped:
        return node
    before = printing(piped, source)
    pipeline = before if isinstance(before, syntax.Pipeline) else syntax.Pipeline([before], False)
    pipeline.commands.append(node)
    return pipeline


def _start_of(word: Word) -> str:
    return word[0].text if word and isinstance(word[0], Literal) else ""


def _as_regex(pattern: str) -> str:
    return pattern.replace(".", r"\.").replace("*", "[^/]*")


def _any_name(patterns: Value) -> list[str | Value]:
    return ["( -false", *(each for word in patterns for each in ("-o -iname", [word])), ")"]


class CmdletCall:
    """Each method translates the cmdlets that name it in `does`, and takes out the arguments that it uses."""

    def __init__(self, given: dict[str, Value], piped: Value, source: str) -> None:
        self._given, self._piped, self._source = given, piped, source

    def of(self, cmdlet: Cmdlet) -> Value:
        if _start_of(next(iter(self._given.get("path", [])), [])).lower().startswith("env:"):
            value = self._environment(cmdlet)
        elif cmdlet.like:
            value = self._run(cmdlet.like, self._files(self._take("path")))
        else:
            value = getattr(self, f"_{cmdlet.does}")()
        unused = only_evaluated([*self._piped, *(word for each in self._given.values() for word in each)])
        return output_of(*unused, printing(value, self._source)) if unused else value

    def _take(self, name: str) -> Value:
        return self._given.pop(name, [])

    def _take_piped(self) -> Value:
        piped, self._piped = self._piped, []
        return piped

    def _files(self, value: Value) -> Value:
        return as_paths([word for word in value if not _OTHER_DRIVE.match(_start_of(word))])

    def _paths(self) -> Value:
        return self._files(self._take("path") or self._take_piped())

    def _run(self, *arguments: str | Value) -> Value:
        return output_of(fed(self._take_piped(), command(self._source, *arguments), self._source))

    def _environment(self, cmdlet: Cmdlet) -> Value:
        if cmdlet.does not in ("list", "item", "read"):
            return output_of()
        name = text_of(self._take("path")[:1])[4:].strip("/\\")
        return self._run("printenv", literal(name) if name.strip("*") else [])

    def _find(self, roots: Value, *, is_recursive: bool, kind: str = "") -> Value:
        """The items that the filters pick. A wildcard at the end of a path is one more filter."""
        tests: list[str | Value] = [kind]
        folder, slash, name = text_of(roots).rpartition("/")
        if "*" in name:
            roots = literal(folder or slash or ".")
            tests += ["-iname", literal(name)]
        for parameter, negation in (("filter", ""), ("include", ""), ("exclude", "!")):
            tests += [negation, *_any_name(patterns)] if (patterns := self._take(parameter)) else []
        hidden = "" if "force" in self._given else "-name .* -prune -o"
        depth = "-mindepth 1" if is_recursive else "-mindepth 1 -maxdepth 1"
        return output_of(command(self._source, "find", roots, depth, hidden, *tests, "-print"))

    def _filtered_paths(self) -> Value:
        paths = self._paths()
        is_filtered = paths and not self._given.keys().isdisjoint(("filter", "include", "exclude"))
        is_listed = node_in(paths) is not None
        return self._find(paths, is_recursive="recurse" in self._given) if is_filtered and not is_listed else paths

    def _list(self) -> Value:
        kind = "-type d" if "directory" in self._given else "-type f" if "file" in self._given else ""
        is_recursive = "recurse" in self._given or "depth" in self._given
        roots = self._paths() if "path" in self._given or self._piped else literal(".")
        return self._find(roots, is_recursive=is_recursive, kind=kind) if roots else unread(self._source, [])

    def _item(self) -> Value:
        return self._filtered_paths() or output_of()

    def _join(self) -> Value:
        return [joined([*self._paths(), *as_paths(self._take("childpath") + self._take("additionalchildpath"))], "/")]

    def _remove(self) -> Value:
        return self._run("rm -r --" if "recurse" in self._given else "rm --", self._filtered_paths())

    def _clear(self) -> Value:
        return self._run("truncate -s 0 --", self._filtered_paths())

    def _write(self, operator: str = ">") -> Value:
        if "noclobber" in self._given:
            return self._run("touch --", self._files(self._take("path")))
        operator = ">>" if "append" in self._given else operator
        value = self._take("value")
        targets = self._files(self._take("path") or (self._take_piped() if value else []))
        writer = command(self._source, "cat" if self._piped and not value else "echo", value)
        writer.redirections.extend(syntax.Redirection("", operator, target) for target in targets)
        return output_of(fed(self._take_piped(), writer, self._source))

    def _append(self) -> Value:
        return self._write(">>")

    def _tee(self) -> Value:
        return self._run("tee -a --" if "append" in self._given else "tee --", self._files(self._take("path")))

    def _create(self) -> Value:
        paths, kind = self._files(self._take("path")), text_of(self._take("itemtype")).lower()
        if name := self._take("name"):
            paths = [joined([*paths[:1], *as_paths(name)], "/")]
        if "file".startswith(kind) and ("force" in self._given or "value" in self._given):
            self._given |= {"path": paths} | ({} if "force" in self._given else {"append": []})
            return self._write()
        made = command(self._source, "mkdir -p --" if kind.startswith("d") else "touch --", paths)
        return output_of(*only_evaluated(output_of(made)), command(self._source, "echo", paths))

    def _transfer(self, program: str) -> Value:
        if "path" not in self._given and not self._piped:
            return output_of()
        return self._run(program, self._filtered_paths(), self._files(self._take("destination")) or literal("."))

    def _move(self) -> Value:
        # Without -Force, it fails where the destination exists.
        return self._transfer("mv --" if "force" in self._given else "mv -n --")

    def _copy(self) -> Value:
        return self._transfer("cp -r --" if "recurse" in self._given else "cp --")

    def _rename(self) -> Value:
        paths = self._paths()[:1]
        folder = output_of(command(self._source, "dirname --", paths))
        return self._run("mv -n --", paths, [joined([*folder, *as_paths(self._take("newname")[:1])], "/")])

    def _read(self) -> Value:
        return self._run("cat --", self._filtered_paths())

    def _search(self) -> Value:
        patterns = [each for word in self._take("pattern") for each in (*literal("-e"), word)]
        flags = "-q " * ("quiet" in self._given) + "-v" * ("notmatch" in self._given)
        listing = node_in(self._piped)
        # Given files, it searches in them and not in their names.
        is_given_files = isinstance(listing, syntax.Simple) and text_of(listing.words[:1]) == "find"
        paths = self._paths() if is_given_files else self._files(self._take("path"))
        return self._run("grep -i -E", flags, patterns, "--", paths)

    def _where(self) -> Value:
        if not (test := _NAME_TEST.fullmatch(self._source)):
            return self._run("head")
        self._given.clear()
        return self._run("grep -E", literal(("(^|/)" if test[1].lower() == "name" else "") + _as_regex(test[2]) + "$"))

    def _each(self) -> Value:
        bodies = [node for word in self._take("process") if (node := node_in([word]))]
        if not bodies:
            return self._run("head")
        return output_of(syntax.For(["_"], as_paths(self._take_piped()), syntax.Sequence(bodies)))

    def _print(self) -> Value:
        return self._run("cat") if self._piped else self._run("echo", self._take("inputobject"))

    def _request(self) -> Value:
        options = {
            "-X": self._take("method"),
            "-H": self._take("headers"),
            "--data-raw": self._take("body") or self._take_piped(),
            "-T": self._files(self._take("infile")),
            "-o": self._files(self._take("outfile")),
        }
        words = [each for option, value in options.items() for word in value for each in (*literal(option), word)]
        return self._run("curl", words, self._take("uri"))

    def _evaluate(self) -> Value:
        return self._run("pwsh -Command", self._take("command") or self._take_piped())

    def _start(self) -> Value:
        # The arguments are joined into one command line, which the program splits again.
        split = (list(map(literal, text_of([word]).split())) or [[word]] for word in self._take("argumentlist"))
        words = [Argument("", value) for values in split for value in values]
        started = printing(translate(self._take("filepath")[:1], words, [], self._source), self._source)
        folder = [command(self._source, "cd", paths)] if (paths := self._files(self._take("workingdirectory"))) else []
        return output_of(syntax.Subshell(syntax.Sequence([*folder, started])))

    def _processes(self) -> Value:
        if ids := self._take("id"):
            return ids
        names = [literal(_as_regex(text))[0] if (text := text_of([word])) else word for word in self._take("name")]
        return self._run("pgrep -i -x --", [joined(names, "|")] if names else literal(".*"))

    def _kill(self) -> Value:
        return self._run("kill", self._processes() if "name" in self._given else self._take("id") or self._take_piped())
