"""The guard `data.database`, which asks before a command, a statement or inline code drops or empties a database."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from mcp_augment.core import is_within, normalise, one_line, real
from mcp_augment.core.loss import Loss
from mcp_augment.guards.guard import Guard, Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import doubt
from mcp_augment.guards.path_kinds import is_temporary
from mcp_augment.guards.stakes import weigh
from mcp_augment.programs.matching import entry_for, matches
from mcp_augment.secrets.files import start_of
from mcp_augment.shell.options import names, options_of, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known, locate
from mcp_augment.system import globs

_RESET = "empties the database"
_SQL_STRING_OR_COMMENT = r"(?s)'(?:[^']++|'')*+'|--[^\n]*|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_SQL_DROP = (
    r"(?i)(?:drop\s+(?:table|database|schema|keyspace|index|owned|materialized|tablespace|user|role)"
    r"|truncate\s|alter\s+table\s.{0,200}?\sdrop\s+(?!constraint|default|not\s))"
)
_MONGO_DROP = r"\.(?:dropDatabase|drop)\s*\(|\.(?:deleteMany|remove)\s*\(\s*(?:\{\s*\})?\s*\)"
_QUOTED = r"""'[^'\n]*'|"[^"\n]*\""""
_INTERPRETERS = names("python node bun ruby php")
_WIPING_CALL = (
    r"\.objects\.all\(\)\.delete\(|\b[A-Z]\w*+(?:\.all)?\.(?:delete|destroy)_all\b|::truncate\("
    r"|\.(?:drop_all|flushall|flushdb|drop_database|dropDatabase)\("
)
_QUERY_CALL = r"""\.(?:execute\w*|exec|query|run)\(\s*(?:text\()?(["'`])\1{0,2}([^"'`]*+)\1{1,3}\s*[,)]"""
_NOT_A_LIVE_QUERY = r":memory:|/tmp/|tempfile|\.write\w*\(|\.replace\("
_DROPS_ROWS = r"(?i)drop\s+(table|database|schema|keyspace|owned)|truncate|delete|drop$|dropDatabase"
_INCLUDES = r"""(?im)(?:^|;)\s*(?:\.read|\\ir?|\\include|source|\\\.)\s+['"]?([^\s;'"]+)"""
_MAX_FILES = 50
_INSTEAD = "Delete only the rows concerned, with a condition, or ask the user to run it after taking a backup."
_BACK_UP_FIRST = "Work on a scratch database, or ask the user to run it after taking a backup."


def check(parsed: ParsedCall) -> Iterator[Objection]:
    for step in parsed.steps:
        listed = list(entry_objections("data.database", [step], _BACK_UP_FIRST))
        if listed and not _is_test_database(step):
            yield from listed
        elif loss := _loss_by_text(step, parsed):
            yield from _weighed(Objection("ask", step, f"This {loss}.", _INSTEAD), step, parsed)
        elif loss := _loss_in_files(step, parsed):
            yield from _weighed(Objection("ask", step, f"This {loss}.", _BACK_UP_FIRST), step, parsed)


def _weighed(objection: Objection, step: Step, parsed: ParsedCall) -> Iterator[Objection]:
    """A database that is a file in the project is work like any other, which undo can keep."""
    path = real(_database_file(step) or "/")
    if parsed.past and is_within(path, parsed.project.root):
        yield doubt(step, f"whose work {parsed.show(path)} held")
    elif is_within(path, parsed.project.root) and os.path.isfile(path):
        yield from weigh(parsed, Loss([path]), objection)
    else:
        yield objection


def _loss_in_files(step: Step, parsed: ParsedCall) -> str:
    """The first statement that loses data, in the files that a client is given."""
    if not entry_for(step.program).takes_sql and step.program != "mongosh":
        return ""
    database = _database_file(step)
    if _is_scratch_database(step, parsed) or (database and not os.path.lexists(database)):
        return ""
    for path in _files_given_to(step, parsed):
        text = start_of(path).removeprefix("\xef\xbb\xbf")
        for line, statement in _losing_statements(text, is_mongo=step.program == "mongosh"):
            # A committed migration may drop a column or an index, or fill a column.
            if re.match(_DROPS_ROWS, statement) or not parsed.git.is_committed(path):
                return f"runs {one_line(statement, 80)} (in {parsed.show(path)}:{line}), which loses data"
    return ""


def _files_given_to(step: Step, parsed: ParsedCall) -> list[str]:
    """By an option, a redirection, `cat`, or the client's own command for reading a file."""
    inside = (word for text in (*step.arguments, step.stdin) for word in re.findall(_INCLUDES, text))
    words = [re.sub(r"^(--[\w-]+=|-f(?=.)|@)", "", word) for word in (*step.arguments, *inside)]
    given = [locate(word, step.cwd) for word in words if word.lower().endswith((".sql", ".cql", ".ddl", ".js"))]
    given += [locate(word, step.cwd) for word in read_options(step.arguments, "-f --file").values("-f --file")]
    for each in parsed.command.unknowns.producers(step.stdin + "".join(step.arguments)):
        given += [locate(redirect.target, each.cwd) for redirect in each.redirects if redirect.operator == "<"]
        given += [locate(word, each.cwd) for word in each.arguments if each.program == "cat"]
    if parsed.past:
        parsed.past.files_run.extend(filter(is_known, given))
    found = (match for path in given if is_known(path) for match in globs.expand(path))
    return list(islice(dict.fromkeys(map(real, found)), _MAX_FILES))


def _losing_statements(text: str, *, is_mongo: bool = False) -> Iterator[tuple[int, str]]:
    """Each after its line."""
    code = re.sub(
        _QUOTED if is_mongo else _SQL_STRING_OR_COMMENT, lambda match: " " + "\n" * match[0].count("\n"), text
    )
    if is_mongo:
        yield from (
            (1 + code.count("\n", 0, m.start()), m[0].partition("(")[0].strip(". "))
            for m in re.finditer(_MONGO_DROP, code)
        )
        return
    line = 1
    for piece in re.split(r"(?im)(;|^[.\\].*$|\bbegin\b)", code):
        if _loses_data(statement := piece.strip()):
            yield line + piece[: len(piece) - len(piece.lstrip())].count("\n"), statement
        line += piece.count("\n")


def _database_file(step: Step) -> str:
    is_local = step.program in ("sqlite3", "duckdb") and not step.remote
    operands = options_of(step.program, step.arguments).operands if is_local else []
    return normalise(locate(operands[0], step.cwd)) if operands else ""


def _is_test_database(step: Step) -> bool:
    """Whether a framework is told to use its test environment, whose database it rebuilds for every run."""
    settings = [*step.arguments, *(f"{name}={value}" for name, value in step.env.items())]
    return any(each in ("RAILS_ENV=test", "MIX_ENV=test", "--env=test", "--env=testing") for each in settings)


def _loss_by_text(step: Step, parsed: ParsedCall) -> str:
    if step.program == "mongosh":
        match = re.search(_MONGO_DROP, re.sub(_QUOTED, "''", step.inputs()))
        return f"runs {match.group().partition('(')[0].strip('. ')}, which drops data" if match else ""
    if step.program == "redis-cli":
        return _redis_loss(step)
    if step.program == "cypher-shell" and re.search(r"(?i)match\s*\(\w+\)\s*(detach\s+)?delete\b", step.inputs()):
        return _RESET
    if (code := _code_in(step)) and (match := re.search(_WIPING_CALL, re.sub(_QUOTED, "''", code))):
        return f"runs {match.group().strip('.(')}, which drops data"
    for text in _sql_in(step, parsed):
        text = re.sub(r"(?i)\bexecute\s+'([^']*+)'", r";\1;", text)
        for _, statement in _losing_statements(text):
            return f"runs {one_line(parsed.command.unknowns.show(statement), 80)}, which loses data"
    return ""


def _redis_loss(step: Step) -> str:
    if re.search(r"(?im)^[ \t]*flush(all|db)\b", step.stdin):
        return _RESET
    deletes = any(word.lower() in ("del", "unlink") for word in step.arguments)
    return "deletes every key that it is handed" if deletes and step.parent and step.parent.program == "xargs" else ""


def _sql_in(step: Step, parsed: ParsedCall) -> list[str]:
    """The texts that a step may hand to a database."""
    if entry_for(step.program).takes_sql and not _is_scratch_database(step, parsed):
        words = [re.sub(r"^(--[\w-]+=|-[ce](?=\w))", "", word) for word in step.arguments]
        return [*words, step.stdin, step.file_input]
    return [match[2] for match in re.finditer(_QUERY_CALL, code)] if (code := _code_in(step)) else []


def _code_in(step: Step) -> str:
    """The inline program of an interpreter or a framework's console, if it may reach a real database."""
    is_console = matches(entry_for(step.program).console, step.program, step.arguments)
    code = step.code if step.program in _INTERPRETERS else step.inputs() if is_console else ""
    # Code that writes files is probably editing source text that contains database calls, and not running them.
    return code if code and not re.search(_NOT_A_LIVE_QUERY, code) and not _is_test_database(step) else ""


def _loses_data(statement: str) -> bool:
    if statement[:5].lower() == "with ":
        # Skip to the statement that the last common table expression feeds.
        statement = re.split(r"(?i)\)\s*(?=delete\s|update\s)", statement)[-1]
    if re.match(r"(?i)delete\s+from\s|update\s+(?:\S+\s+){1,3}set\s", statement):
        return not re.search(r"(?i)\swhere\s(?!\s*(1\s*=\s*1|1|true)\s*$)", statement)
    return re.match(_SQL_DROP, statement) is not None


def _is_scratch_database(step: Step, parsed: ParsedCall) -> bool:
    if step.program not in ("sqlite3", "duckdb") or step.remote:
        return False
    operands = options_of(step.program, step.arguments).operands
    if not operands or operands[0] == ":memory:":
        return True
    return is_temporary(normalise(locate(operands[0], step.cwd)), parsed.project)


DATABASE = Guard(
    "data.database",
    "Dropping or emptying a database, through its client or a framework's reset command. `DELETE` and `UPDATE` "
    "count when they have no condition.",
    check,
    stops=(
        "psql -c 'DROP TABLE users'",
        "echo 'DELETE FROM users;' | mysql shop",
        "redis-cli FLUSHALL",
        "npx prisma migrate reset",
    ),
    passes=(
        "psql -c 'DELETE FROM users WHERE id = 7'",
        "psql -c \"SELECT 'DROP TABLE users'\"",
        "RAILS_ENV=test bin/rails db:reset",
    ),
    recommended="ask",
    at_stake="That data is the user's, and undo does not cover a database server.",
    in_teams_scripts="outside tests",
)
