"""The files that `find`, `fd`, `ls` or `grep -l` lists, as a test for any path. The disk is never walked."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from mcp_augment.core import ShellError
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.unknowns import blank_out, is_known, locate

_MAX_NESTING = 20
_RUNNERS = names("-exec -execdir -ok -okdir")
_PRINTERS = names("-print -print0 -printf -ls")
_VALUED = names(
    """-name -iname -path -ipath -wholename -iwholename -regex -iregex -type -xtype -lname -ilname -size -perm -user
    -group -uid -gid -links -inum -samefile -fstype -amin -atime -cmin -ctime -mmin -mtime -Btime -used -anewer -cnewer
    -maxdepth -mindepth -regextype -printf -fprint -fprint0 -fls"""
)
_GLOBAL_OPTIONS = names("-maxdepth -mindepth -regextype -depth -xdev -mount -follow -noleaf -daystart")
_ALWAYS_TRUE = _GLOBAL_OPTIONS | _PRINTERS | names("-true -prune -delete")
_MAYBE = frozenset((True, False))


@dataclass(eq=False, slots=True)
class Term:
    """A test or action with its arguments; or `and`, `or` or `not` with the terms that it joins."""

    name: str
    arguments: Sequence[str] = ()
    terms: "Sequence[Term]" = ()

    def leaves(self) -> "list[Term]":
        return [leaf for term in self.terms for leaf in term.leaves()] if self.terms else [self]


class Search(NamedTuple):
    """The entries under `roots` for which `expression` reaches `action`."""

    roots: tuple[str, ...]
    """As written in the command, since `-path` is matched against that spelling."""
    cwd: str
    expression: Term
    action: Term
    narrowed: bool = False
    """The results also pass through a filter that we cannot evaluate, such as `head`, so they may be fewer."""

    def folders(self) -> list[str]:
        return [locate(root, self.cwd) for root in self.roots]

    def name_patterns(self) -> list[str]:
        """The patterns that a name must match, leaving out those that only exclude."""
        found: list[str] = []
        pending = [self.expression]
        while pending:
            term = pending.pop()
            if term.name != "not" and not any(t.name == "-prune" for t in term.terms):
                pending += term.terms
                found += term.arguments[:1] if term.name in ("-name", "-iname") else []
        return found

    def selects(self, root: str, relative: str, *, or_a_folder_above: bool) -> bool:
        """Whether the file at `relative` under `root` may be selected."""
        limits = {t.name: int(t.arguments[0][:6]) for t in self.expression.leaves() if _is_depth_limit(t)}
        obeys_prune = not any(t.name in ("-depth", "-delete") for t in self.expression.leaves())
        parts = relative.split("/") if relative else []
        for depth in range(limits.get("-mindepth", 0), min(len(parts), limits.get("-maxdepth", len(parts))) + 1):
            reached: dict[Term, bool] = {}
            path = os.path.join(root, *parts[:depth])
            _evaluate(self.expression, path, depth < len(parts), True, reached)
            if self.action in reached and (or_a_folder_above or depth == len(parts)):
                return True
            if obeys_prune and any(term.name == "-prune" and surely for term, surely in reached.items()):
                break
        return False

    def filtered(self, test: Term | None) -> "Search":
        """This search with its results put through a further test, which is None if we cannot evaluate it."""
        if test is None:
            return self._replace(narrowed=True)
        return self._replace(expression=_put_before(self.expression, self.action, test))


def _is_depth_limit(term: Term) -> bool:
    return term.name in ("-maxdepth", "-mindepth") and term.arguments[0].isascii() and term.arguments[0].isdigit()


def _put_before(term: Term, action: Term, test: Term) -> Term:
    if term is action:
        return Term("or", terms=[Term("and", terms=[test, action]), Term("-true")])
    return Term(term.name, terms=[_put_before(t, action, test) for t in term.terms]) if term.terms else term


def _evaluate(term: Term, path: str, is_folder: bool, surely: bool, reached: dict[Term, bool]) -> frozenset[bool]:
    """The truth values that a term may have. Each leaf that may run goes in `reached`, with whether it surely does."""
    if term.name == "not":
        return frozenset(not truth for truth in _evaluate(term.terms[0], path, is_folder, surely, reached))
    if term.name not in ("and", "or"):
        reached[term] = surely
        truth = _test(term, path, is_folder)
        return _MAYBE if truth is None else frozenset((truth,))
    goes_on = term.name == "and"
    possible: set[bool] = set()
    for each in term.terms:
        truths = _evaluate(each, path, is_folder, surely and not possible, reached)
        possible |= truths - {goes_on}
        if goes_on not in truths:
            return frozenset(possible)
    return frozenset(possible | {goes_on})


def _test(term: Term, path: str, is_folder: bool) -> bool | None:
    name, argument = term.name, term.arguments[0] if term.arguments else ""
    if name in _ALWAYS_TRUE:
        return True
    # An empty file or folder holds nothing to lose.
    if name in ("-empty", "-false") or (name == "-size" and argument in ("0", "0c")):
        return False
    if name in ("-type", "-xtype") and is_known(argument):
        return ("d" if is_folder else "f") in argument
    if name in ("-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"):
        subject = os.path.basename(path.rstrip("/")) if name in ("-name", "-iname") else path
        pattern = blank_out(argument, "*")
        matches = fnmatchcase(subject.lower(), pattern.lower()) if name[1] == "i" else fnmatchcase(subject, pattern)
        return None if matches and not is_known(argument) else matches
    if name in ("-regex", "-iregex", "grep"):
        return _regex_matches(argument, path, whole=name != "grep", any_case=name == "-iregex")
    return None


def _regex_matches(pattern: str, path: str, *, whole: bool, any_case: bool) -> bool | None:
    """Whether a pattern in any of the common dialects matches. None if it is unknown, or could take long to try."""
    pattern = re.sub(r"\\([()|+])", r"\1", pattern)
    if not is_known(pattern) or re.search(r"\)[*+{]|\[[\[:]|\\[{<>]|--|&&|~~|\|\|", pattern) or pattern.count("*") > 4:
        return None
    try:
        return bool((re.fullmatch if whole else re.search)(pattern, path, re.IGNORECASE if any_case else 0))
    except re.error:
        return None


class _ExpressionReader:
    def __init__(self, arguments: Sequence[str]) -> None:
        self._rest = list(reversed(arguments))

    def alternatives(self, nesting: int) -> Term:
        if nesting > _MAX_NESTING:
            raise ShellError(f"a find expression nests more than {_MAX_NESTING} levels deep")
        groups: list[list[Term]] = [[Term("-true")]]
        negated = False
        while self._rest and ((word := self._rest.pop()) != ")" or not nesting):
            if word in ("-o", "-or"):
                groups.append([Term("-true")])
            elif word == ",":
                before = Term("or", terms=[*(Term("and", terms=group) for group in groups), Term("-true")])
                return Term("and", terms=[before, self.alternatives(nesting + 1)])
            elif word in ("!", "-not"):
                negated = not negated
            elif word not in ("-a", "-and"):
                term = self.alternatives(nesting + 1) if word == "(" else self._leaf(word)
                groups[-1].append(Term("not", terms=[term]) if negated else term)
                negated = False
        return Term("or", terms=[Term("and", terms=group) for group in groups])

    def _leaf(self, name: str) -> Term:
        if name in _VALUED or name.startswith("-newer"):
            return Term(name, [self._rest.pop() if self._rest else ""])
        command: list[str] = []
        while name in _RUNNERS and self._rest:
            word = self._rest.pop()
            if word == ";" or (word == "+" and command[-1:] == ["{}"]):
                break
            command.append(word)
        return Term(name, command)


def read_find(arguments: Sequence[str], cwd: str) -> list[Search]:
    """One search for each action of a `find` command: `-delete`, `-exec`, `-ok`, their `dir` forms, or printing."""
    rest = list(arguments)
    roots: list[str] = []
    while rest and re.fullmatch(r"-[HLPEXdsx]+f?|-f|-O\d|--", rest[0]):
        # BSD's `-f PATH` names a root.
        if rest.pop(0).endswith("f") and rest:
            roots.append(rest.pop(0))
    count = next((i for i, word in enumerate(rest) if word[:1] == "-" or word in ("(", "!")), len(rest))
    expression = _ExpressionReader(rest[count:]).alternatives(0)
    actions = [term for term in expression.leaves() if term.name in _RUNNERS | _PRINTERS | {"-delete"}]
    if not actions:
        actions = [Term("-print")]
        expression = Term("and", terms=[expression, *actions])
    return [Search((*roots, *rest[:count]) or (".",), cwd, expression, action) for action in actions]


def read_fd(arguments: Sequence[str], cwd: str) -> list[Search]:
    """The searches of an `fd` command, translated to a `find` command that selects at least the same files."""
    runners = names("-x -X --exec --exec-batch")
    cut = next((i for i, word in enumerate(arguments) if word in runners), len(arguments))
    options = read_options(arguments[:cut], "-e --extension -t --type -d --max-depth -E --exclude -S --size -j")
    pattern, *roots = options.operands or [""]
    tests = ["-mindepth", "1"] + ([] if options.has("-H --hidden -u") else ["-name", ".*", "-prune", "-o"])
    if pattern:
        tests += ["-iname", pattern] if options.has("-g --glob") else ["-iregex", f".*({pattern.lstrip('^')}).*"]
    if extensions := options.values("-e --extension"):
        tests += ["(", "-false", *(word for each in extensions for word in ("-o", "-iname", f"*.{each}")), ")"]
    command = list(arguments[cut + 1 :])
    action = ["-exec", *command, *([] if any("{" in w for w in command) else ["{}"]), ";"] if command else ["-print"]
    return [search.filtered(None) for search in read_find([*roots, *tests, *action], cwd)]
