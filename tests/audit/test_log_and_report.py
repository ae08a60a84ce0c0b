import json
import random
import subprocess
import time
import tracemalloc

import pytest

from mcp_augment.audit import reading
from mcp_augment.audit.reading import Log
from mcp_augment.audit.summary import Summary
from mcp_augment.audit.writing import stamp
from tests.agent import Agent
from tests.hooked import Hooked
from tests.scratch import PROGRAM, prints

HOUR = 3600


def record(scratch, command, *, ago=0, guard=None, observed=False, **fields):
    finding = {"guard": guard, "verdict": "deny", "reason": "No.", "observed": observed}
    return {
        "time": stamp(time.time() - ago),
        "id": command,
        "project": str(scratch.root),
        "client": "claude-code",
        "tool": "Bash",
        "input": {"command": command},
        "verdict": "deny" if guard and not observed else "allow",
        "findings": [finding] if guard else [],
    } | fields


def write(scratch, *lines, name="audit.jsonl"):
    scratch.state.mkdir(parents=True, exist_ok=True)
    with (scratch.state / name).open("ab") as file:
        file.writelines((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n" for line in lines)


def logged(scratch, *flags, **options):
    done = scratch.cli("log", "--json", *flags, **options)
    assert done.returncode == 0, done.stderr
    return "".join(json.loads(line)["id"] for line in done.stdout.splitlines())


def report(scratch, *flags):
    return json.loads(scratch.cli("report", "--json", *flags).stdout)


def test_a_trial_of_guards_is_reported_from_both_doors(scratch):
    scratch.commit({})
    scratch.script("no.sh", prints({"decision": "deny", "reason": "Not here."}))
    custom = {"command": ["./no.sh"], "mode": "observe"}
    scratch.configure(
        {
            "guards": {"git.stage_all": "observe"},
            "custom_guards": [
                custom | {"name": "shell", "on": "before_shell"},
                custom | {"name": "edits", "on": "after_edit"},
            ],
            "hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]},
        }
    )
    agent, hooked = Agent(scratch), Hooked(scratch, "claude")
    agent.bash("git add -A")
    agent.write(".env", "x")
    agent.write("a.txt", "x")
    assert hooked.refusal(hooked.shell("git add -A")) is None
    after = hooked.shell_event("ls") | {"hook_event_name": "PostToolUse", "tool_response": {"stdout": ""}}
    assert hooked.send(after, "PostToolUse").returncode == 0
    found = report(scratch)
    assert (found["calls"], found["verdicts"]) == (4, {"allow": 3, "warn": 0, "ask": 0, "deny": 1})
    guards = {row["guard"]: row for row in found["guards"]}
    assert (guards["files.protected"]["deny"], guards["git.stage_all"]["observed"]) == (1, 2)
    assert guards["custom.shell"]["median_ms"] > 0 < guards["(parsing)"]["p95_ms"]
    assert [row["runs"] for row in found["hooks"] if row["hook"] == "true"] == [2]
    assert {each["guard"]: [(e["subject"], e["count"]) for e in each["examples"]] for each in found["observed"]} == {
        "git.stage_all": [("git add -A", 2)],
        "custom.shell": [("git add -A", 2)],
        "custom.edits": [(str(scratch / "a.txt"), 1)],
    }
    assert "git.stage_all would have stopped 2 calls:" in scratch.cli("report").stdout
    assert "custom.shell would deny: Not here." in scratch.cli("log", "--guard", "custom.shell").stdout


def test_a_question_that_the_client_asked_is_listed_with_its_reason(scratch):
    Hooked(scratch, "claude").shell("terraform destroy")
    assert "infra.cloud: This destroys deployed infrastructure." in scratch.cli("log", "--verdict", "ask").stdout


def test_percentiles_are_by_nearest_rank_and_a_guard_that_is_left_out_took_no_time(scratch):
    for ms in range(1, 101):
        runs = [{"event": "Stop", "hook": "h", "outcome": "ok", "ms": ms}]
        runs += [{"event": "Stop", "hook": "later", "outcome": "started", "ms": 1}]
        write(scratch, record(scratch, "x", guard_ms={"git.discard": ms} if ms > 90 else {}))
        write(scratch, record(scratch, "y", event="Stop", hooks=runs))
    found = report(scratch)
    assert found["calls"] == 100
    assert [(row["median_ms"], row["p95_ms"]) for row in found["guards"] + found["hooks"]] == [
        (0, 95),
        (50, 95),
        (None, None),
    ]


def test_the_filters_choose_the_same_calls_for_both_verbs(scratch):
    write(scratch, record(scratch, "a", time="2020-03-01T23:30:00.000Z"), name="audit.jsonl.1")
    write(
        scratch,
        record(scratch, "b", ago=3 * HOUR, guard="git.history", client="codex"),
        record(scratch, "c", ago=HOUR, guard="git.discard", observed=True),
        record(scratch, "d", guard="custom.removed"),
        record(scratch, "e", project="/elsewhere"),
    )
    for flags, expected in {
        "--all": "abcde",
        "--since 2h": "cd",
        "--since 1d --until 1h30m": "b",
        "--since 2020-03-01 --until 2020-03-01": "a",
        "--until 2020-03-01T23:00Z": "",
        "--client Claude": "acd",
        "--verdict deny --client codex": "b",
        "--verdict observed": "c",
        "--guard git.discard --guard custom.removed": "cd",
    }.items():
        assert logged(scratch, *flags.split(), env={"TZ": "UTC"}) == expected, flags
        counted = json.loads(scratch.cli("report", "--json", *flags.split(), env={"TZ": "UTC"}).stdout)["calls"]
        assert counted == len(expected), flags
    assert logged(scratch, "--until", "2020-03-01", env={"TZ": "JST-9"}) == ""
    assert logged(scratch, "--verdict", "allow", "--limit", "1") == "c"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("report --guard git.histroy", "did you mean 'git.history'?"),
        ("log --follow --guard protected", "did you mean 'files.protected'?"),
        ("log --verdict denied", "did you mean 'deny'?"),
        ("report --since soon", "'soon' is not a time"),
        ("log --until 2026-02-30", "is not a time"),
        ("log --since 1h --until 2h", "is not before"),
        ("log --limit -1", "not a whole number"),
    ],
)
def test_a_bad_filter_is_one_clear_line(scratch, flags, said):
    done = scratch.cli(*flags.split())
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert said in done.stderr


def test_filters_hold_while_following_and_until_ends_it(scratch):
    write(scratch, record(scratch, "a", guard="git.history"), record(scratch, "b"))
    command = [*PROGRAM, "log", "--json", "--follow", "--guard", "git.history", "--since", "1h"]
    with subprocess.Popen(command, cwd=scratch.root, env=scratch.env, stdout=subprocess.PIPE) as log:
        try:
            assert json.loads(log.stdout.readline())["id"] == "a"
            write(scratch, record(scratch, "c"), b"[]", record(scratch, "d", guard="git.history"))
            assert json.loads(log.stdout.readline())["id"] == "d"
        finally:
            log.kill()
    assert logged(scratch, "--follow", "--until", "0s") == "abcd"


def test_any_wrong_type_and_any_damage_is_survived_and_text_stays_text(scratch):
    text = "\x1b[2J\u202e\ud800\nforged"
    run = {"event": text, "hook": text, "outcome": text, "ms": 1}
    good = record(scratch, text, guard=text, observed=True, hooks=[run], guard_ms={text: 1}, ms=1)
    good |= dict.fromkeys(("tool", "outcome", "reason", "client", "project"), text)
    lines = [b"\xff\x00", b"7", b"{", b"[" * 100_000, b"x" * (5 << 20)]
    for wrong in (None, True, -1, float("nan"), 10**400, "", text, [], [[]], {}, {"a": []}):
        lines += [good | {key: wrong} for key in (*good, "event", "error", "guard")]
        lines += [good | {"hooks": [run | {key: wrong}]} for key in run]
        lines += [good | {"findings": [good["findings"][0] | {key: wrong}]} for key in good["findings"][0]]
        lines += [good | {"input": {"command": wrong}}, good | {"guard_ms": {"a": wrong}}]
    write(scratch, good, *lines, good)
    for flags in ("log --limit 9999", "log --json", "report", "report --json", "report --client x --verdict observed"):
        done = scratch.cli(*flags.split(), "--all")
        assert (done.returncode, "damaged lines" in done.stderr) == (0, True), done.stderr
        assert done.stdout.replace("\n", "").isprintable()
        assert "\nforged" not in done.stdout


def test_reading_from_either_end_gives_the_same_records(scratch, monkeypatch):
    monkeypatch.setattr(reading, "_MAX_LINE_BYTES", 1000)
    chance, ids, damaged = random.Random(0), [], 0
    for name in ("audit.jsonl.2", "audit.jsonl.1", "audit.jsonl"):
        for _ in range(40):
            ids.append(f"{len(ids)}" + "x" * chance.randrange(200))
            noise = chance.choice([b"", b"{", b"y" * 2500])
            write(scratch, noise, record(scratch, ids[-1]), name=name)
            damaged += bool(noise)
    path = scratch.state / "audit.jsonl"
    path.write_bytes(path.read_bytes().rstrip())
    for block_bytes in (1, 7, 256, 1 << 16):
        monkeypatch.setattr(reading, "_BLOCK_BYTES", block_bytes)
        for limit in (None, 0, 1, 40, 41, 500):
            with Log(scratch.project()) as log:
                found = [each["id"] for each in log.oldest_first(bool, limit=limit)]
            assert found == ids[::-1][:limit][::-1]
            assert log.damaged == damaged or limit not in (None, 500)


def test_since_and_limit_stop_early_but_not_at_one_stray_time(scratch):
    write(scratch, b"damage that is never reached", *[record(scratch, "o", ago=9 * HOUR)] * 300)
    write(scratch, record(scratch, "a"), record(scratch, "s", ago=9 * HOUR), record(scratch, "b"))
    assert logged(scratch, "--since", "1h") == "ab"
    for flags in ("log --since 1h", "log --limit 5", "report --since 1h"):
        assert scratch.cli(*flags.split()).stderr == ""
    assert "1 damaged line" in scratch.cli("report").stderr


def test_memory_does_not_grow_with_the_log(scratch):
    write(scratch, *(record(scratch, f"{n} " + "x" * 1000, guard="git.discard", observed=True) for n in range(3000)))
    summary = Summary(frozenset(), 20, (), {})
    tracemalloc.start()
    with Log(scratch.project()) as log:
        for each in log.oldest_first(bool, limit=9999):
            summary.add(each)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert summary.as_json()["observed"][0]["count"] == 3000
    assert peak_bytes < (scratch.state / "audit.jsonl").stat().st_size / 10


def test_a_line_has_the_client_and_an_exit_code_that_is_not_zero(scratch):
    write(
        scratch,
        record(scratch, "a", outcome="done", exit_code=0),
        record(scratch, "b", outcome="done", exit_code=3, client="codex-mcp-client"),
        record(scratch, "c", outcome="done", exit_code="odd", client="my\ntool"),
    )
    assert [" ".join(line.split()[2:]) for line in scratch.cli("log").stdout.splitlines()] == [
        "claude allow done Bash a",
        "codex allow exit 3 Bash b",
        "my tool allow done Bash c",
    ]
