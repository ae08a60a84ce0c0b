"""A script that is not as it was trusted: its trusted copy runs, and nobody is locked out."""

import json
import shutil
import sys

import pytest

from tests.agent import Agent
from tests.hooked import Hooked
from tests.in_process import run_verb
from tests.scratch import Scratch, prints

UNTRUSTED = 'touch "$HOME/changed-ran" changed-ran'
IN_FORCE = "the trusted copy stays in force"
# Each of these guards refuses with words from a module beside it, a file beside it, and a file in `../data`.
GUARDS = {
    "guard.sh": (
        "/usr/bin/env bash",
        """
        . "$(dirname "${BASH_SOURCE[0]}")/helper.sh"
        here=$(cd "$(dirname "$0")" && pwd)
        echo "{\\"decision\\": \\"deny\\", \\"reason\\": \\"$word $(cat "$here/near.txt" "${0%/*}/../data/far.txt")\\"}"
        """,
    ),
    "guard.py": (
        sys.executable,
        """
        '''A docstring, and an import that must come first.'''
        from __future__ import annotations
        import json, pathlib, helper
        here = pathlib.Path(__file__).resolve().parent
        words = (here / "near.txt").read_text() + (here.parent / "data" / "far.txt").read_text()
        if __name__ == "__main__":
            print(json.dumps({"decision": "deny", "reason": f"{helper.word} {words}"}))
        """,
    ),
    "guard.js": (
        "/usr/bin/env node",
        """
        const read = (name) => require("fs").readFileSync(`${__dirname}/${name}`, "utf8");
        const reason = `${require("./helper").word} ${read("near.txt")}${read("../data/far.txt")}`;
        if (require.main === module) console.log(JSON.stringify({ decision: "deny", reason }));
        """,
    ),
    "guard.mjs": (
        "/usr/bin/env node",
        """
        import { readFileSync } from "fs";
        import helper from "./helper.js";
        const read = (name) => readFileSync(new URL(name, import.meta.url), "utf8");
        const reason = `${helper.word} ${read("near.txt")}${read("../data/far.txt")}`;
        console.log(JSON.stringify({ decision: "deny", reason }));
        """,
    ),
    "guard.pl": (
        "/usr/bin/env perl",
        """
        use FindBin;
        require "$FindBin::RealBin/helper.pl";
        sub text { open my $file, "<", "$FindBin::RealBin/$_[0]" or die; <$file> }
        print '{"decision": "deny", "reason": "', "$word ", text("near.txt"), text("../data/far.txt"), '"}';
        """,
    ),
}
HELPERS = {
    "hooks/helper.sh": "word=helper",
    "hooks/helper.py": "word = 'helper'",
    "hooks/helper.js": "exports.word = 'helper'",
    "hooks/helper.pl": "$word = 'helper';",
    "hooks/near.txt": "near-",
    "data/far.txt": "far",
}


def with_guard(scratch, *command, **fields):
    scratch.configure({"custom_guards": [{"name": "g", "command": command, "on": "before_shell", **fields}]})


def picky_guard(scratch):
    deny, allow = prints({"decision": "deny", "reason": "not that"}), prints({"decision": "allow"})
    scratch.script("hooks/guard.sh", f"grep -q forbidden && {deny} || {allow}")
    with_guard(scratch, "hooks/guard.sh")


def keep_only_hashes(scratch):
    """Leave the trust as the first release stored it."""
    shutil.rmtree(next(scratch.state.glob("projects/*/scripts")))


def has_run_untrusted(scratch):
    return any(scratch.base.rglob("changed-ran"))


@pytest.mark.parametrize("name", GUARDS)
def test_the_copy_finds_what_lies_beside_the_script(tmp_path, name):
    interpreter, body = GUARDS[name]
    if not shutil.which(interpreter.split()[-1]):
        pytest.skip(f"needs {interpreter}")
    scratch = Scratch(tmp_path / "it's here", "my $project")
    scratch.script(f"hooks/{name}", body, interpreter)
    scratch.commit(HELPERS | {".gitignore": "__pycache__\n.mcp-augment\n"})
    with_guard(scratch, f"hooks/{name}")
    agent = Agent(scratch)
    assert "helper near-far" in agent.bash("true").data["reason"]
    scratch.script(f"hooks/{name}", UNTRUSTED)
    scratch.commit({"hooks/near.txt": "newer-"})
    assert "helper newer-far" in agent.bash("true").data["reason"]
    assert not scratch.git("status", "--short")
    scratch.git("rm", "-qr", "hooks", "data")
    shutil.rmtree(scratch / "hooks", ignore_errors=True)
    assert "helper near-far" in agent.bash("true").data["reason"]
    assert not (scratch / "hooks").exists() and not has_run_untrusted(scratch)


@pytest.mark.parametrize(
    ("name", "interpreter", "body"),
    [
        ("a.sh", "/bin/sh", 'cd "$(dirname "$0")/.." && pwd -P > hooks/root'),
        (
            "a.py",
            sys.executable,
            "import pathlib; p = pathlib.Path(__file__); p.with_name('root').write_text(str(p.parents[1]))",
        ),
        (
            "a.js",
            "/usr/bin/env node",
            "require('fs').writeFileSync(__dirname + '/root', require('path').dirname(__dirname))",
        ),
    ],
)
def test_the_copy_takes_the_real_folder_for_its_own(scratch, name, interpreter, body):
    if not shutil.which(interpreter.split()[-1]):
        pytest.skip(f"needs {interpreter}")
    scratch.script(f"hooks/{name}", body, interpreter)
    scratch.hook("PreToolUse", f"hooks/{name}")
    scratch.script(f"hooks/{name}", UNTRUSTED)
    Agent(scratch).bash("true")
    assert (scratch / "hooks/root").read_text().strip() == str(scratch.root)


@pytest.mark.parametrize("is_linked", [False, True])
def test_git_in_the_copys_folder_sees_the_real_checkout(scratch, is_linked):
    scratch.script("hooks/a.sh", 'me=$0; git -C "${me%/*}/.." status -sb >&2; exit 2')
    scratch.hook("PreToolUse", "hooks/a.sh")
    scratch.commit({"src/app.py": ""})
    if is_linked:
        scratch.git("worktree", "add", "-qb", "side", "../side")
        scratch = Scratch(scratch.base, "side")
    scratch.script("hooks/a.sh", UNTRUSTED)
    branch, *changes = Agent(scratch).bash("true").data["reason"].splitlines()
    assert branch == ("## side" if is_linked else "## main")
    assert len(changes) == 1 and changes[0].startswith(" M") and changes[0].endswith("hooks/a.sh")


@pytest.mark.parametrize(
    "handler",
    [
        {"command": "./my\\ hooks/guard.sh"},
        {"command": '"$CLAUDE_PROJECT_DIR"/my\\ hooks/guard.sh --flag'},
        {"command": "cd 'my hooks' && timeout 5 bash -e guard.sh >> ../log"},
        {"command": ". './my hooks/guard.sh'"},
        {"command": "[ -x 'my hooks/guard.sh' ] || exit 0; 'my hooks/guard.sh'"},
        {"command": "folder='my hooks'; \"$folder/guard.sh\""},
        {"command": "script='my hooks/guard.sh'; bash \"$script\""},
        {"command": "bash -c '\"./my hooks/guard.sh\"'"},
        {"command": "bash < 'my hooks/guard.sh'"},
        {"command": "eval \"$(cat 'my hooks/guard.sh')\""},
        {"command": "for each in 'my hooks'/*.sh; do bash \"$each\" || exit 2; done"},
        {"command": "bash", "args": ["${CLAUDE_PROJECT_DIR}/my hooks/guard.sh"]},
    ],
    ids=lambda handler: handler["command"],
)
def test_the_copy_runs_however_the_command_names_the_script(scratch, handler):
    scratch.script("my hooks/guard.sh", "echo trusted >&2; exit 2")
    scratch.configure({"hooks": {"PreToolUse": [{"hooks": [handler]}]}})
    agent = Agent(scratch)
    assert "warnings" not in agent.bash("true").data
    scratch.script("my hooks/guard.sh", UNTRUSTED)
    first, second = agent.bash("true").data, agent.bash("true").data
    assert first["reason"] == second["reason"] == "trusted"
    assert [IN_FORCE in each for each in first["warnings"]] == [True] and "warnings" not in second
    shutil.rmtree(scratch / "my hooks")
    assert agent.bash("true").data["reason"] == "trusted"
    assert not has_run_untrusted(scratch)
    scratch.script("my hooks/guard.sh", UNTRUSTED)
    scratch.trust()
    assert "warnings" not in agent.bash("true").data and has_run_untrusted(scratch)


@pytest.mark.parametrize("module", ["checks/guard.py", "checks/guard/__main__.py"])
def test_the_copy_of_a_python_module_runs(scratch, module):
    scratch.write("checks/words.py", "word = 'trusted'")
    scratch.write(
        module, "import sys\nfrom checks.words import word\nprint(word, sys.argv[1], file=sys.stderr)\nexit(2)"
    )
    scratch.hook("PreToolUse", "python3 -m checks.guard argument")
    scratch.write(module, "open('changed-ran', 'w')")
    assert Agent(scratch).bash("true").data["reason"] == "trusted argument"
    shutil.rmtree(scratch / "checks")
    assert Agent(scratch).bash("true").data["reason"] == "trusted argument"
    assert not has_run_untrusted(scratch)


def test_a_globs_new_match_does_not_run_in_a_worktree_either(scratch):
    scratch.script("hooks/a.sh", "echo a >> ran")
    scratch.hook("PreToolUse", 'for each in hooks/*.sh; do bash "$each" || exit 2; done')
    scratch.commit({})
    scratch.git("worktree", "add", "-q", "../side")
    side = Scratch(scratch.base, "side")
    assert "warnings" not in Agent(side).bash("true").data
    side.script("hooks/new.sh", UNTRUSTED)
    assert not Agent(side).bash("true").is_error
    assert (side / "ran").read_text() == "a\na\n" and not has_run_untrusted(side)


def test_checks_and_validators_run_as_trusted(scratch):
    scratch.script("check.sh", 'echo "check of $(tail -1 "$1")"; exit 1')
    scratch.script("packages/one/validate.sh", "echo validator; exit 1")
    validators = {"validator_glob": "packages/*/validate.sh", "command": ["bash", "{validator}"]}
    scratch.configure({"checks": {"after_edit": [{"command": "./check.sh {file}"}, validators]}})
    agent = Agent(scratch)
    edited = agent.write("check.sh", f"#!/bin/sh\n{UNTRUSTED}\n# new\n")
    assert edited.data["additionalContext"].endswith("check of # new")
    (scratch / "packages/one/validate.sh").unlink()
    assert agent.write("packages/one/a", "").data["additionalContext"].endswith(":\nvalidator")
    assert not has_run_untrusted(scratch)


def test_the_models_command_runs_as_trusted(scratch):
    scratch.script("model.sh", prints({"ok": False, "reason": "the trusted model"}))
    hooks = {"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Well?"}]}]}
    scratch.configure({"settings": {"model": {"command": ["./model.sh", "{prompt}"]}}, "hooks": hooks})
    scratch.script("model.sh", UNTRUSTED)
    assert Agent(scratch).bash("true").data["reason"] == "the trusted model"


def test_the_native_hook_goes_on_guarding_on_a_branch_from_before_the_script(scratch):
    scratch.commit({"README.md": ""})
    scratch.git("branch", "old")
    picky_guard(scratch)
    scratch.commit({})
    scratch.git("switch", "-q", "old")
    hooked = Hooked(scratch, "claude")
    first, second = hooked.shell("ls"), hooked.shell("git switch main")
    assert not hooked.refusal(first) and "hooks/guard.sh went missing" in first.stdout
    assert (second.returncode, second.stdout) == (0, "")
    assert "not that" in hooked.refusal(hooked.shell("echo forbidden"))


@pytest.mark.parametrize("source", ["the project", "git"])
def test_a_record_with_only_hashes_gains_its_copies(scratch, source):
    picky_guard(scratch)
    keep_only_hashes(scratch)
    if source == "git":
        scratch.commit({})
    else:
        assert "warnings" not in Agent(scratch).bash("true").data
    scratch.script("hooks/guard.sh", UNTRUSTED)
    assert "not that" in Agent(scratch).bash("echo forbidden").data["reason"]
    assert not Agent(scratch).bash("touch made").is_error


@pytest.mark.parametrize("kind", ["custom guard", "hook"])
@pytest.mark.parametrize("fault", ["only a hash", "a damaged copy", "a copy that fails", "never there"])
def test_with_no_copy_that_works_looking_and_switching_pass_and_the_rest_needs_a_person(scratch, kind, fault):
    scratch.commit({"README.md": "", "large.py": "#" * 200_000})
    scratch.git("branch", "other")
    scratch.write("guard.py", """import large; print('{"decision": "allow"}' * ("guard" in input()))""")
    if fault == "never there":
        (scratch / "guard.py").unlink()
    if kind == "hook":
        scratch.hook("PreToolUse", "python3 guard.py", **{"onFailure": "block"} if "fails" in fault else {})
    else:
        with_guard(scratch, "python3", "guard.py")
    if fault != "never there":
        scratch.write("guard.py", "open('changed-ran', 'w')")
    if fault == "only a hash":
        keep_only_hashes(scratch)
    elif fault == "a damaged copy":
        path = next(scratch.state.glob("projects/*/scripts/*.json"))
        path.write_text(json.dumps(json.loads(path.read_text()) | {"files": {"a": {"mode": 448, "base64": "MQ=="}}}))
    (scratch / "large.py").unlink()
    agent = Agent(scratch)
    for command in ("ls", "git status && git switch other"):
        result = agent.bash(command)
        assert result.data["exit_code"] == 0 and "mcp-augment trust" in result.text
    for command in ("touch made", "git switch main > made"):
        assert "nobody to ask" in agent.bash(command).text
    assert not (scratch / "made").exists() and not has_run_untrusted(scratch)


def test_the_native_hook_asks_where_there_is_no_copy_and_blocks_no_prompt(scratch):
    picky_guard(scratch)
    guards = [{"name": on[:3], "command": ["hooks/guard.sh"], "on": on} for on in ("before_shell", "prompt")]
    scratch.configure({"custom_guards": guards})
    keep_only_hashes(scratch)
    (scratch / "hooks/guard.sh").unlink()
    hooked = Hooked(scratch, "claude")
    looked = hooked.shell("ls")
    assert not hooked.refusal(looked) and "did not run" in json.loads(looked.stdout)["systemMessage"]
    assert json.loads(hooked.shell("touch made").stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"
    prompted = hooked.send(hooked.recorded("prompt"), "UserPromptSubmit")
    assert prompted.returncode == 0 and "decision" not in json.loads(prompted.stdout)


def test_trust_shows_the_diff_without_git_and_a_script_that_has_gone(scratch):
    scratch.script("a.sh", "echo old")
    scratch.script("b.sh", "true")
    scratch.script("each/c.sh", "echo before")
    scratch.hook("Stop", './a.sh; ./b.sh; for each in each/*.sh; do bash "$each"; done')
    scratch.script("a.sh", "echo new")
    scratch.script("each/c.sh", "echo after")
    (scratch / "b.sh").unlink()
    shown = run_verb(scratch, "trust").stdout
    assert "  | -echo old\n  | +echo new\n" in shown and "  | -echo before\n  | +echo after\n" in shown
    assert "missing script: b.sh; its trusted copy will no longer run" in shown
