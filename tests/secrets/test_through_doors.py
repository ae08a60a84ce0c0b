"""Masking from end to end, through the server and the native hook. Commands touch only the scratch project."""

import json
from contextlib import closing

import pytest

from mcp_augment.secrets import redaction, search, sources
from tests.agent import Agent
from tests.pipeline.doors import NativeDoor, ServerDoor
from tests.scratch import wait_until
from tests.secrets.test_shapes import BEGIN, END

KEY = "q7Zr2LmX9vB4nT8wK3sD6fH1jP5yC0aE"
REAL, MASKED = f"key = '{KEY}'\n", "key = '[masked: API_KEY]'\n"


@pytest.fixture(params=[ServerDoor, NativeDoor])
def call(request, scratch):
    door = request.param(scratch)
    yield lambda tool, **given: door.call(tool, given, lambda: True)
    door.close()


def test_code_that_uses_ordinary_settings_is_read_and_edited(scratch, call):
    settings = """SORT_KEY=created_at PARTITION_KEY=tenant_id SESSION_STORE=memory AUTH_USER_MODEL=accounts.User
    TOKENIZER=cl100k_base COOKIE_SAMESITE=Strict""".split()
    line = f"use({[each.partition('=')[2] for each in settings]})"
    scratch.write(".env", "\n".join(settings))
    scratch.write("q.py", f"HEADER = '{BEGIN}'\n{line}\nFOOTER = '{END}'\n")
    assert line in call("Read", file_path="q.py")
    call("Edit", file_path="q.py", old_string=line, new_string=f"return {line}")
    assert f"return {line}" in (scratch / "q.py").read_text()


def test_odd_passwords_are_masked_and_a_committed_one_is_shown(scratch, call):
    scratch.commit({".gitignore": ".env\n", "app.py": "connect('d3v-Pa55w0rd')\n"})
    scratch.write(".env", "A_PASSWORD=/Xk9pq2\nOTP_SECRET=48151623\nDB_PASSWORD=d3v-Pa55w0rd\n")
    scratch.write("out.log", "/Xk9pq2 48151623 d3v-Pa55w0rd")
    assert "[masked: A_PASSWORD] [masked: OTP_SECRET] d3v-Pa55w0rd" in call("Read", file_path="out.log")


def test_escaped_values_and_later_lines_are_masked(scratch, call):
    scratch.write(".env", 'DB_PASSWORD="</tr0ub&4dor"\nAPP_SECRET="first line\nsecond line"\n')
    scratch.write("out.log", r"\u003c\/tr0ub\u00264dor &lt;/tr0ub&amp;4dor second line")
    shown = call("Bash", command="cat out.log")
    assert "[masked: DB_PASSWORD] [masked: DB_PASSWORD] [masked: APP_SECRET]" in shown and "tr0ub" not in shown


def test_a_mask_is_not_moved_over_the_real_value(scratch, call):
    scratch.write(".env", f"API_KEY={KEY}\n")
    scratch.write("q.py", REAL)
    call("Write", file_path="q.new", content=MASKED)
    assert "q.new holds [masked: API_KEY]" in call("Bash", command="mv q.new q.py")
    assert (scratch / "q.py").read_text() == REAL


def test_another_servers_tool_does_not_move_a_mask_over_the_real_value(drafts):
    move = {"source": str(drafts / "q.new"), "destination": str(drafts / "q.py")}
    reply = NativeDoor(drafts).send("PreToolUse", tool_name="mcp__filesystem__move_file", tool_input=move)
    assert reply["permissionDecision"] == "deny" and "q.new holds [masked: " in reply["permissionDecisionReason"]


def test_far_folders_and_late_values_are_masked(scratch, call):
    for number in range(search.MAX_FOLDERS + 50):
        (scratch / f"d{number}").mkdir()
    scratch.write(".env", "".join(f"N{n}_SECRET=filler-{n}-value\n" for n in range(2500)))
    scratch.write("zz/deep/.env", f"API_KEY={KEY}\n")
    scratch.write("out.log", f"{KEY} filler-2499-value")
    shown = call("Bash", command="cat out.log")
    assert "[masked: API_KEY] [masked: N2499_SECRET]" in shown and "not masked" not in shown


@pytest.mark.parametrize("door_kind", [ServerDoor, NativeDoor])
def test_the_person_is_told_of_each_limit_once_a_session(scratch, door_kind):
    def told(door):
        shown = json.loads(door.call("Read", {"file_path": "a.txt"}, lambda: True))
        replies = shown[:2] if door_kind is NativeDoor else [shown["structuredContent"]]
        return "".join(reply.get("systemMessage", "") for reply in replies)

    scratch.write("a.txt", "plain")
    scratch.write("big/.env", "#" * (sources.MAX_FILE_BYTES + 1))
    with closing(door_kind(scratch)) as door:
        assert told(door).count("first 8 MB of big/.env") == 1
        assert not told(door)
        scratch.write("secrets.json", json.dumps({"secret": [f"v{n:06}" for n in range(redaction.MAX_VALUES + 1)]}))
        wait_until(lambda: "more than 50,000 values" in told(door))
        assert not told(door)
    (scratch / "secrets.json").unlink()
    with closing(NativeDoor(scratch, "two") if door_kind is NativeDoor else ServerDoor(scratch)) as door:
        assert "big/.env" in told(door)


def test_a_new_file_in_a_far_folder_is_found_and_too_many_folders_are_warned_of_once(scratch, monkeypatch):
    for name, value in {"MAX_FOLDERS": 5, "MAX_FOLDERS_IN_ALL": 505, "_FOLDERS_WITHOUT_REST": -100}.items():
        monkeypatch.setattr(search, name, value)
    folder, agent = scratch.write("a/b/c/d/e/f/readme").parent, Agent(scratch)
    assert agent.bash(f"echo {KEY}").text == f"{KEY}\n"
    (folder / ".env").write_text(f"API_KEY={KEY}\n")
    wait_until(lambda: agent.bash(f"echo {KEY}").text == "[masked: API_KEY]\n")
    for number in range(600):
        (folder / f"d{number}").mkdir()
    wait_until(lambda: "more folders than masking can search" in agent.bash("true").text)
    assert "folders" not in agent.bash("true").text


@pytest.fixture
def drafts(scratch):
    files = {".env": f"API_KEY={KEY}\n", "q.py": REAL, "src/q.py": REAL, "q.new": MASKED, "new/q.py": MASKED}
    for name, text in (files | {"both.new": MASKED + REAL, "plain.txt": "plain\n"}).items():
        scratch.write(name, text)
    return scratch


@pytest.mark.parametrize(
    "command",
    [
        "mv -f q.new q.py",
        "cp q.new q.py",
        "install -m 644 q.new q.py",
        "ln -sf q.new q.py",
        "cat q.new > q.py",
        "cat q.new plain.txt > q.py",
        "sed s/a/b/ q.new | sort | tee q.py",
        "tee q.py < q.new",
        "dd if=q.new of=q.py",
        "git mv -f q.new q.py",
        "cp q.new step && mv step q.py",
        "cat plain.txt > step; cat q.new >> step; mv step q.py",
        "cd new && mv *.py ../src/",
        "cp -r new/. src",
        "cp -rT new src",
        "rsync -a new/ src/",
        "python3 -c \"import os; os.replace('q.new', 'q.py')\"",
        "git -C src mv -f ../q.new q.py",
        "python3 -c \"import shutil; shutil.move('new/q.py', 'src')\"",
        "python3 -c \"import shutil; shutil.copyfile('q.new', 'q.py')\"",
        "python3 -c \"from pathlib import Path; Path('q.new').replace('q.py')\"",
        "node -e \"require('fs').renameSync('q.new', 'q.py')\"",
        "ruby -e \"File.rename('q.new', 'q.py')\"",
        "perl -e \"rename 'q.new', 'q.py'\"",
        "php -r \"copy('q.new', 'q.py');\"",
        "echo '[masked: API_KEY]' > step; mv step q.py",
    ],
)
def test_no_way_of_copying_puts_a_mask_over_the_real_value(drafts, command):
    response = Agent(drafts).bash(command)
    assert response.data.get("blocked") and "real value" in response.text
    assert (drafts / "q.py").read_text() == (drafts / "src/q.py").read_text() == REAL


@pytest.mark.parametrize(
    "command",
    [
        "mv q.new report.md",
        "cp q.new plain.txt",
        "cp both.new q.py",
        "cat q.new >> q.py",
        "echo '# [masked: API_KEY]' >> q.py",
        "cat q.new; cp src/q.py q.py",
        "cp -r new src",
        "python3 -c \"print('q.new'.replace('q.py', 'x'))\"",
    ],
)
def test_a_copy_that_loses_no_value_runs(drafts, command):
    assert Agent(drafts).bash(command).data.get("exit_code") == 0
    assert KEY in (drafts / "q.py").read_text() and KEY in (drafts / "src/q.py").read_text()
