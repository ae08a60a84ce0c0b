"""data.database"""

import re
from collections.abc import Iterator

from mcp_augment.core import Json
from mcp_augment.core.paths import normalise
from mcp_augment.core.text import one_line
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.path_kinds import is_temporary
from mcp_augment.guards.verbs import Verb, first_match
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import locate

_DROP, _RESET = "drops a database", "empties the database"
_ROWS = (
    Verb("dropdb pg_dropcluster", "", _DROP),
    Verb("pg_restore", "", "drops the objects that it restores", needs="-c --clean", unless="-l --list -f"),
    Verb("mysqladmin", "... drop", _DROP),
    Verb("mongorestore mongoimport", "", "drops the collections that it restores", needs="--drop", unless="--dryRun"),
    Verb("redis-cli", "... flushall|flushdb", _RESET),
    Verb("etcdctl", "del", "deletes a range of keys", needs="--prefix --from-key"),
    Verb("influx", "... delete", "deletes stored series"),
    Verb("kafka-topics kafka-topics.sh", "", "deletes a topic", needs="--delete"),
    Verb("rabbitmqctl", "reset|force_reset|delete_vhost|delete_queue|purge_queue", "deletes queued messages"),
    Verb("prisma", "migrate reset", _RESET),
    Verb("prisma", "db push", _RESET, needs="--force-reset --accept-data-loss"),
    Verb("drizzle-kit", "push", "accepts the loss of data", needs="--force"),
    Verb(
        "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm",
        "schema:drop|schema:fresh|migration:fresh",
        _RESET,
    ),
    Verb("sequelize sequelize-cli", "db:drop|db:migrate:undo:all", _RESET),
    Verb("knex", "migrate:rollback", _RESET, needs="--all"),
    Verb("supabase", "db reset", _RESET),
    Verb("rails rake", "... db:drop*|db:reset*|db:purge*|db:truncate_all|db:migrate:reset", _RESET, unless="-T -D -n"),
    Verb("rails rake", "... db:seed:replant", _RESET, unless="-T -D -n"),
    # What a script does is not looked at, but these names say it.
    Verb("npm pnpm yarn bun", "run db:reset|db:drop|db:wipe", _RESET),
    Verb("pnpm yarn bun", "db:reset|db:drop|db:wipe", _RESET),
    Verb("manage.py django-admin django", "flush|reset_db|reset_schema", _RESET),
    Verb("manage.py django-admin django", "migrate * zero", "undoes every migration of an app"),
    Verb("alembic", "downgrade base", _RESET, unless="--sql"),
    Verb("flask", "db downgrade base", _RESET),
    Verb("artisan", "migrate:fresh|migrate:reset|migrate:refresh|db:wipe", _RESET),
    Verb("ace", "migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate", _RESET),
    Verb("console symfony", "... doctrine:database:drop|doctrine:schema:drop|d:d:d", _DROP),
    Verb("wp", "db drop|reset|clean", _RESET),
    Verb("drush", "sql-drop|sql:drop", _RESET),
    Verb("mix", "ecto.drop|ecto.reset", _RESET),
    Verb("dotnet", "ef database drop", _DROP),
    Verb("dotnet", "ef database update 0", _RESET),
    Verb("flyway", "clean", _RESET),
    Verb("mvn mvnw gradle gradlew", "... flyway:clean|flywayClean|liquibase:dropAll", _RESET),
    Verb("liquibase", "drop-all|dropAll", _RESET),
    Verb("diesel sqlx", "database|db drop|reset", _RESET),
    Verb("dbmate migrate", "drop", _DROP),
    Verb("goose", "... reset", _RESET),
    Verb("atlas", "schema clean", _RESET),
    Verb("heroku", "pg:reset", _RESET),
)
# Clients that take statements in their arguments or on stdin.
_SQL_CLIENTS = names(
    """psql mysql mysqlsh sqlite3 sqlite litecli duckdb sqlcmd sqlplus usql cqlsh clickhouse clickhouse-client cockroach
    snowsql bq trino presto beeline spark-sql turso wrangler prisma heroku impala-shell hive isql"""
)
_NOT_CODE = r"(?s)'(?:[^']++|'')*+'|--[^\n]*|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_DROPPING = (
    r"(?i)(?:drop\s+(?:table|database|schema|keyspace|index|owned|materialized|tablespace|user|role)"
    r"|truncate\s|alter\s+table\s.{0,200}?\sdrop\s+(?!constraint|default|not\s))"
)
_MONGO = r"\.(?:dropDatabase|drop)\s*\(|\.(?:deleteMany|remove)\s*\(\s*(?:\{\s*\})?\s*\)"
_QUOTED = r"""'[^'\n]*'|"[^"\n]*\""""
_SCRIPTERS = names("python node bun ruby php")
_CONSOLES = (
    Verb("manage.py django-admin", "shell|shell_plus"),
    Verb("rails", "runner|r|console|c"),
    Verb("artisan", "tinker"),
)
_WIPING_CALL = (
    r"\.objects\.all\(\)\.delete\(|\b[A-Z]\w*+(?:\.all)?\.(?:delete|destroy)_all\b|::truncate\("
    r"|\.(?:drop_all|flushall|flushdb|drop_database|dropDatabase)\("
)
_QUERY_CALL = r"""\.(?:execute\w*|exec|query|run)\(\s*(?:text\()?(["'`])\1{0,2}([^"'`]*+)\1{1,3}\s*[,)]"""
_NOT_A_LIVE_QUERY = r":memory:|/tmp/|tempfile|\.write\w*\(|\.replace\("
_INSTEAD = "Delete only the rows concerned, with a condition, or ask the user to run it after taking a backup."
_BACK_UP_FIRST = "Work on a scratch database, or ask the user to run it after taking a backup."


def _check(parsed: ParsedCall, options: Json) -> Iterator[Objection]:
    for step in parsed.steps:
        row = first_match(step, _ROWS)
        if row and not _is_test_database(step):
            yield Objection("ask", step, f"This {row.loses}.", _BACK_UP_FIRST)
        elif loss := _loss_by_text(step, parsed):
            yield Objection("ask", step, f"This {loss}.", _INSTEAD)


def _is_test_database(step: Step) -> bool:
    """Whether a framework is told to use its test environment, whose database it rebuilds for every run."""
    settings = [*step.arguments, *(f"{name}={value}" for name, value in step.env.items())]
    return any(each in ("RAILS_ENV=test", "MIX_ENV=test", "--env=test", "--env=testing") for each in settings)


def _loss_by_text(step: Step, parsed: ParsedCall) -> str:
    if step.program == "mongosh":
        match = re.search(_MONGO, re.sub(_QUOTED, "''", step.inputs()))
        return f"runs {match.group().partition('(')[0].strip('. ')}, which drops data" if match else ""
    if step.program == "redis-cli":
        return _redis_loss(step)
    if step.program == "cypher-shell" and re.search(r"(?i)match\s*\(\w+\)\s*(detach\s+)?delete\b", step.inputs()):
        return _RESET
    if (code := _code_in(step)) and (match := re.search(_WIPING_CALL, re.sub(_QUOTED, "''", code))):
        return f"runs {match.group().strip('.(')}, which drops data"
    for text in _sql_in(step, parsed):
        text = re.sub(r"(?i)\bexecute\s+'([^']*+)'", r";\1;", text)
        for statement in re.split(r"(?im);|^[.\\].*$|\bbegin\b", re.sub(_NOT_CODE, " ", text)):
            if _loses_data(statement.strip()):
                return f"runs {one_line(parsed.command.unknowns.show(statement), 80)}, which loses data"
    return ""


def _redis_loss(step: Step) -> str:
    if re.search(r"(?im)^[ \t]*flush(all|db)\b", step.stdin):
        return _RESET
    deletes = any(word.lower() in ("del", "unlink") for word in step.arguments)
    return "deletes every key that it is handed" if deletes and step.parent and step.parent.program == "xargs" else ""


def _sql_in(step: Step, parsed: ParsedCall) -> list[str]:
    """The texts that a step may hand to a database."""
    if step.program in _SQL_CLIENTS and not _is_scratch_database(step, parsed):
        words = [re.sub(r"^(--[\w-]+=|-[ce](?=\w))", "", word) for word in step.arguments]
        return [*words, step.stdin, step.file_input]
    return [match[2] for match in re.finditer(_QUERY_CALL, code)] if (code := _code_in(step)) else []


def _code_in(step: Step) -> str:
    """The inline program of an interpreter or a framework's console, if it may reach a real database."""
    code = step.code if step.program in _SCRIPTERS else step.inputs() if first_match(step, _CONSOLES) else ""
    # A program that writes files is more likely to be editing code that holds such calls than making them.
    return code if code and not re.search(_NOT_A_LIVE_QUERY, code) and not _is_test_database(step) else ""


def _loses_data(statement: str) -> bool:
    if statement[:5].lower() == "with ":
        # Skip to the statement that the last common table expression feeds.
        statement = re.split(r"(?i)\)\s*(?=delete\s|update\s)", statement)[-1]
    if re.match(r"(?i)delete\s+from\s|update\s+(?:\S+\s+){1,3}set\s", statement):
        return not re.search(r"(?i)\swhere\s(?!\s*(1\s*=\s*1|1|true)\s*$)", statement)
    return re.match(_DROPPING, statement) is not None


def _is_scratch_database(step: Step, parsed: ParsedCall) -> bool:
    if step.program not in ("sqlite3", "duckdb") or step.remote:
        return False
    operands = read_options(step.arguments, "-cmd -c -init -separator", one_dash=True).operands
    if not operands or operands[0] == ":memory:":
        return True
    return is_temporary(normalise(locate(operands[0], step.cwd)), parsed.project)


DATABASE = Guard(
    "Dropping or emptying a database, through its client or a framework's reset command. `DELETE` and `UPDATE` count "
    "when they have no condition.",
    _check,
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
)
