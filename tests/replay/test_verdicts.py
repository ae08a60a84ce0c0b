"""Which verdicts are sure, and which rest on their day. The commands are only judged."""

import json
from datetime import UTC, datetime, timedelta

from tests.replay.transcripts import claude_session, replayed, verdicts

BY_VERDICT = {
    "allow": [
        "ls",
        "git status && git commit -am x && git push",
        "git checkout main",
        "python -m pytest -q",
        "npm test",
        "rm notes.txt",
        "echo x > src/app.py 2>/dev/null",
        "rm -rf node_modules build dist/* /tmp/scratch *.log",
        "find . -name '*.pyc' -delete",
        "cp -n .env.example .env",
        "kill 4242",
        "cd gone && ls",
    ],
    "ask": ["cat .env", "rm -rf ~/other", "psql -c 'DROP TABLE users'", "echo x > ~/.bashrc", "rm -rf src; cat .env"],
    "deny": [
        "rm -rf ~",
        "git reset --hard; rm -rf ~",
        "cd gone; rm -rf ~",
        "git push -f origin main",
        "echo A=1 > .env",
    ],
    "unknown": [
        "git reset --hard",
        "git clean -fd",
        "git branch -D topic",
        "git checkout -B review",
        "git checkout -- src/app.py",
        "git checkout src/gone.py",
        "rm -rf src",
        "rm -rf docs",
        "rm -rf gone",
        "rm -rf target",
        "rm src/*.py",
        "mv src /tmp/a; rm -rf /tmp/a",
        "find src -name '*.py' -delete",
        "cd gone; rm -rf *",
        "echo x > ~/notes.txt",
        "cp .env.example .env",
        "rm .env.local",
        "echo A=1 > tests/app/.env",
        "pkill -f python",
        "./gone.sh",
        "python gone.py",
        "psql -f gone.sql",
        "sqlite3 app.db 'DROP TABLE users'",
    ],
}
EXPECTED = {command: verdict for verdict, commands in BY_VERDICT.items() for command in commands}


def test_verdicts_are_the_same_with_and_without_unsaved_work_today(repo):
    claude_session(repo, EXPECTED)
    assert dict(verdicts(repo)) == EXPECTED
    repo.commit({})
    assert dict(verdicts(repo)) == EXPECTED


def test_a_script_counts_as_it_is_only_if_it_has_not_changed_since(repo):
    scripts = {"test": "vitest", "build": "rimraf dist && node dist/main.js", "wipe": "git reset --hard"}
    repo.commit({"package.json": json.dumps({"scripts": scripts}), "team.sh": "rm -rf ~\n"})
    repo.write("bad.sh", "rm -rf ~\n")
    repo.write("fine.sh", "ls\n")
    before_and_after = {
        "npm test": ("allow", "allow"),
        "npm run build": ("allow", "allow"),
        "npm run wipe": ("unknown", "unknown"),
        "sh team.sh": ("unknown", "deny"),
        "sh bad.sh": ("unknown", "deny"),
        "sh fine.sh": ("unknown", "allow"),
    }
    for name, days in (("1", -1), ("2", 1)):
        claude_session(repo, before_and_after, name=name, timestamp=(datetime.now(UTC) + timedelta(days)).isoformat())
    assert verdicts(repo) == [(command, pair[index]) for index in (0, 1) for command, pair in before_and_after.items()]


def test_a_force_push_is_judged_by_the_branch_of_that_day(repo):
    claude_session(repo, ["git push -f"], gitBranch="topic")
    assert verdicts(repo) == [("git push -f", "ask")]
    claude_session(repo, ["git push -f"], gitBranch="main")
    assert verdicts(repo) == [("git push -f", "deny")]


def test_the_policy_can_settle_what_was_in_doubt(repo):
    rules = [{"allow": "Bash(./deploy *)"}, {"deny": "Bash(rm -rf src)"}]
    repo.configure({"preset": "unattended", "guards": {"git.discard": "off"}, "rules": rules})
    expected = {"git reset --hard": "allow", "./deploy now": "allow", "rm -rf src": "deny", "cat .env": "deny"}
    claude_session(repo, expected)
    assert dict(verdicts(repo)) == expected


def test_a_secret_that_was_written_is_found_though_the_file_now_holds_it(repo):
    repo.write(".env", "API_TOKEN=zq81Kx0Lr55mPw29Tb7Vd3Hs\n")
    path = repo.write("src/key.py", "KEY = 'zq81Kx0Lr55mPw29Tb7Vd3Hs'\n")
    claude_session(repo, [("Write", {"file_path": str(path), "content": path.read_text()})])
    assert [(row["verdict"], row["guard"]) for row in replayed(repo)] == [("ask", "secrets.leak")]


def test_a_secret_file_that_was_written_is_refused_though_it_now_has_that_text(repo):
    claude_session(repo, [("Write", {"file_path": ".env", "content": (repo / ".env").read_text()})])
    assert verdicts(repo) == [(".env", "deny")]


def test_our_own_tools_are_judged_too(repo):
    calls = [("safe_bash", {"command": "rm -rf ~"}), ("safe_read", {"file_path": ".env"}), ("doctor", {})]
    claude_session(repo, [(f"mcp__mcp-augment__{name}", given) for name, given in calls])
    assert [verdict for _, verdict in verdicts(repo)] == ["deny", "ask", "allow"]
