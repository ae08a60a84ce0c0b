"""Guards, rules, trust and grants on a disk that takes several spellings for one name. No command is run."""

import json
import os
import shutil
import sys
import tempfile
from unicodedata import normalize

import pytest

from mcp_augment.clients.trust import for_nearest_folder
from mcp_augment.config.trust import read_proposal, store
from mcp_augment.core import ignores_case, real, resolve_parent
from mcp_augment.guards.registry import GUARDS
from mcp_augment.system.project_root import find_project
from tests.agent import Agent
from tests.conftest import outside_temp
from tests.in_process import run_verb
from tests.scratch import Scratch
from tests.undo.trees import undo

COMPOSED, DECOMPOSED = "r\u00e9sum\u00e9", "re\u0301sume\u0301"
OURS = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "mcp-augment hook --client claude"}]}]}}
RULES = [{"deny": "Edit(docs/Frozen/**)"}, {"deny": "Read(*.csv)"}, {"allow": "Edit(~/notes/**)"}]


def furnished(base):
    scratch = Scratch(base).with_unsaved_work()
    scratch.write(".claude/settings.json", json.dumps(OURS))
    scratch.configure({"rules": RULES})
    return scratch


@pytest.fixture(scope="module")
def folding(apfs):
    return furnished(tempfile.mkdtemp(dir=apfs))


@pytest.fixture(scope="module")
def exact():
    with outside_temp() as base:
        if os.path.exists(base.upper()):
            pytest.skip("this machine's disk ignores case")
        yield furnished(base)


def said(scratch, command):
    return [(finding.guard, finding.verdict, finding.reason.lower()) for finding in scratch.findings(command)]


@pytest.mark.parametrize(
    ("typed", "meant", "verdict"),
    [
        ("rm .claude/Settings.json", "rm .claude/settings.json", "deny"),
        ("rm -r .CLAUDE", "rm -r .claude", "deny"),
        ("rm .claude/\u017fettings.json", "rm .claude/settings.json", "deny"),
        ("echo > ~/.Config/MCP-augment/config.yaml", "echo > ~/.config/mcp-augment/config.yaml", "deny"),
        ("echo > ~/.ZSHRC", "echo > ~/.zshrc", "ask"),
        ("touch ~/.LOCAL/State/mcp-augment/OFF", "touch ~/.local/state/mcp-augment/off", "deny"),
        ("unknown ~/.Local/st*/MCP-augment/x", "unknown ~/.local/st*/mcp-augment/x", "deny"),
        ("find ~/.Local -name '*.jsonl' -delete", "find ~/.local -name '*.jsonl' -delete", "deny"),
        (
            "echo disableAllHooks > .claude/Settings.Local.json",
            "echo disableAllHooks > .claude/settings.local.json",
            "deny",
        ),
        ("rm -rf ../PROJECT", "rm -rf ../project", "deny"),
        ("rm -rf ../PROJECT/*", "rm -rf ../project/*", "deny"),
        ("rm -rf ../../Home", "rm -rf ../../home", "deny"),
        ("rm -rf SRC", "rm -rf src", "ask"),
        ("cd ../Project/SRC && git checkout .", "cd ../project/src && git checkout .", "ask"),
        ("rm -rf ../../Work/project/Build", "rm -rf build", "allow"),
        ("--write ../../Work/project/new/a.py", "--write new/a.py", "allow"),
        ("--write ../REVIEW/a.py", "--write ../review/a.py", "allow"),
        ("--write ~/.Claude/Plans/a.md", "--write ~/.claude/plans/a.md", "allow"),
        ("echo A=1 > ../PROJECT/tests/app/.env", "echo A=1 > tests/app/.env", "allow"),
        ("--write DOCS/frozen/a.md", "--write docs/Frozen/a.md", "deny"),
        ("cat Data.CSV", "cat data.csv", "deny"),
        ("--write ~/Notes/a.md", "--write ~/notes/a.md", "allow"),
    ],
)
def test_another_spelling_is_judged_alike(folding, typed, meant, verdict):
    assert folding.verdict(meant) == verdict
    assert said(folding, typed) == said(folding, meant)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("rm .claude/Settings.json", "allow"),
        ("--write ~/.Config/MCP-augment/config.yaml", "ask"),
        ("--write ../PROJECT/a.py", "ask"),
        ("--write DOCS/frozen/a.md", "allow"),
        ("--write ~/Notes/a.md", "ask"),
    ],
)
def test_on_an_exact_disk_another_spelling_is_another_file(exact, command, verdict):
    assert exact.verdict(command) == verdict


def test_two_names_that_differ_in_case_stay_apart_on_an_exact_disk(exact):
    exact.write("both/a"), exact.write("both/A"), exact.write(f"both/{DECOMPOSED}")
    paths = [str(exact / f"both/{name}") for name in ("a", "A", COMPOSED, DECOMPOSED)]
    assert list(map(real, paths)) == paths and not ignores_case(paths[0])


def test_a_link_is_spelled_by_its_own_name_and_a_missing_name_as_typed(mac):
    mac.write("Docs/Guide.md")
    (mac / "Link").symlink_to("DOCS")
    assert resolve_parent(f"{mac.root}/link") == f"{mac.root}/Link"
    assert real(f"{mac.root}/link/guide.MD") == f"{mac.root}/Docs/Guide.md"
    assert real(f"{mac.root}/docs/New/a") == f"{mac.root}/Docs/New/a"
    os.rename(mac / "Docs", mac / "docs")
    assert real(f"{mac.root}/DOCS") == f"{mac.root}/docs"


def test_a_rule_for_a_command_holds_when_the_disk_finds_the_program_in_another_case(mac):
    mac.script("bin/deploy", "true")
    mac.env["PATH"] += f":{mac / 'bin'}"
    mac.configure({"rules": [{"deny": "Bash(deploy *)"}]})
    assert [mac.verdict(each) for each in ("Deploy now", "bin/DEPLOY now", "Deployer now")] == ["deny", "deny", "allow"]


def compose_gits_output(scratch):
    """Git on a Mac reports names composed. Elsewhere, a wrapper makes it do so."""
    if sys.platform != "darwin":
        body = f"""set -o pipefail; {shutil.which("git")} "$@" | LC_ALL=C sed 's/e\\xcc\\x81/\\xc3\\xa9/g'"""
        scratch.env["PATH"] = f"{scratch.script('../bin/git', body).parent}:{scratch.env['PATH']}"


def test_unsaved_work_is_found_when_git_composes_the_accents_that_the_disk_does_not(any_mac):
    any_mac.commit({"README.md": ""})
    any_mac.write(f"{DECOMPOSED}/draft.md", "work")
    compose_gits_output(any_mac)
    assert COMPOSED in any_mac.git("status", "-z")
    commands = [f"rm -rf {COMPOSED}", f"rm -rf {DECOMPOSED}", "rm -rf r*", "rm -rf r\u00e9s*", "git clean -fd -e x"]
    for command in commands:
        assert [f for f in any_mac.findings(command) if "draft.md" in f.reason], command


def test_rules_and_secret_paths_hold_for_either_form_of_an_accent(any_mac):
    any_mac.write(f"{DECOMPOSED}/a.md"), any_mac.write(f"{DECOMPOSED}.txt")
    secrets = {"extra_secret_paths": [f"{COMPOSED}.txt"]}
    any_mac.configure({"rules": [{"deny": f"Edit({COMPOSED}/**)"}], "guards": {"shell.secret_exfiltration": secrets}})
    for name in (COMPOSED, DECOMPOSED):
        assert any_mac.verdict(f"--write {name}/new.md") == "deny"
        assert any_mac.guards(f"cat {name}.txt") == ["shell.secret_exfiltration"]


def test_unsaved_work_is_found_when_git_remembers_another_case(mac):
    mac.commit({"Lib/a.py": "1"})
    os.rename(mac / "Lib", mac / "lib")
    mac.write("lib/a.py", "22")
    assert "Lib/a.py" in mac.git("status", "-s")
    assert ["lib/a.py" in finding.reason for finding in mac.findings("rm -rf LIB")] == [True]


def test_a_checkout_that_would_overwrite_a_file_by_another_spelling_asks(mac):
    mac.commit({"a": ""})
    mac.git("checkout", "-qb", "other"), mac.commit({"NOTES.md": "theirs"}), mac.git("checkout", "-q", "main")
    mac.write("notes.md", "work")
    assert ["notes.md" in finding.reason for finding in mac.findings("git checkout -f other")] == [True]


def shouted(scratch):
    return str(scratch.base / "WORK/Project")


def test_a_project_is_the_same_one_however_it_is_spelled(mac):
    mac.configure({"guards": {"shell.privilege": "off"}})
    for project in (find_project(shouted(mac), mac.env, "/"), find_project(None, mac.env, shouted(mac))):
        assert project.root == str(mac.root)
    assert mac.cli("check", "--project", shouted(mac), "sudo id").returncode == 0


def test_a_client_trusts_the_project_by_whichever_spelling_it_stored(mac):
    project = find_project(str(mac.root), mac.env, "/")
    assert for_nearest_folder(project, {str(mac.base): "untrusted", shouted(mac): "trusted"}) == "trusted"


def test_what_was_stored_under_a_typed_spelling_follows(mac):
    typed = mac.project()._replace(root=shouted(mac))
    agent = Agent(mac)
    mac.write("a.txt", "before"), agent.write("a.txt", "after")
    os.rename(mac.project().own_state_folder, typed.own_state_folder)
    mac.configure({"guards": {"shell.privilege": "off"}}, trust=False)
    store(typed, read_proposal(typed, GUARDS))
    assert mac.verdict("sudo id") == "ask"
    find_project(shouted(mac), mac.env, "/")
    assert mac.verdict("sudo id") == "allow"
    undo(Agent(mac))
    assert (mac / "a.txt").read_text() == "before"


def test_trust_follows_a_rename_that_changes_only_the_case(mac):
    mac.commit({"a": ""})
    mac.configure({"guards": {"shell.privilege": "off"}})
    os.rename(mac.root, mac.base / "work/Project")
    assert mac.project().root == str(mac.base / "work/Project")
    assert mac.verdict("sudo id") == "allow"


def test_a_grant_covers_the_file_in_any_spelling(mac):
    (mac.home / "notes.txt").write_text("1")
    agent = Agent(mac)
    assert agent.write("~/notes.txt", "2").is_error
    assert run_verb(mac, "allow", "--last", "--yes").returncode == 0
    assert not agent.write("~/NOTES.txt", "3").is_error and agent.write("~/other.txt", "3").is_error
    assert (mac.home / "notes.txt").read_text() == "3"


def test_the_disk_under_these_tests_is_what_they_take_it_for(any_mac):
    any_mac.write(COMPOSED, "text")
    assert (any_mac / DECOMPOSED).read_text() == "text"
    assert [normalize("NFC", name) for name in os.listdir(any_mac.root)] == [COMPOSED]
    assert ignores_case(str(any_mac.root)) == (any_mac / COMPOSED.upper()).exists()
