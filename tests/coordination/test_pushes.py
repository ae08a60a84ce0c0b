"""Every remote here is a bare repository in the test's own folder, or a name that is only judged."""

import re
import shutil
import subprocess

import pytest

from mcp_augment.clients.caller import Caller
from mcp_augment.core import strictest
from mcp_augment.core.arguments import make_call
from mcp_augment.pipeline.context import CallContext
from tests.agent import Agent
from tests.coordination.remote import with_remotes
from tests.hooked import Hooked
from tests.scratch import Scratch

NAME = "git.refuse_direct_push"
TOPIC = "git switch -q topic"
TRACKER = "git switch -q tracker"
UPSTREAM = "git config push.default upstream"
# What is done first, and the command. The project starts on main.
MOVING = [
    *(("", f"git push {rest}") for rest in ("", "origin", "-u origin HEAD", "origin @", "--repo=origin", "origin :")),
    *(
        (TOPIC, f"git push {rest}")
        for rest in (
            "origin main",
            "origin refs/heads/main",
            "origin heads/main",
            "origin topic:main",
            "origin +topic:heads/main",
            "origin HEAD~0:refs/heads/main",
            "origin :main",
            "origin --delete main",
            "--del origin main",
            "-qd origin main",
            "--all",
            "--mirror",
            "origin +:",
            "origin 'refs/heads/*'",
            "origin 'refs/heads/m*:refs/heads/m*'",
            "--prune origin 'refs/heads/none/*:refs/heads/*'",
            "origin 'refs/heads/*' ^refs/heads/topic",
            "../origin.git main",
            "../origin/ main",
            '"file://$PWD/../origin.git" main',
            "-n --no-dry-run origin main",
            "--recurse-submodules no origin main",
            "--repo fork origin main",
            "--tags origin tag v1 main",
        )
    ),
    (TOPIC, "git -c push.default=matching push"),
    (TOPIC, "git -c remote.origin.push=HEAD:main push"),
    (TOPIC, "git -c remote.origin.mirror push"),
    (TOPIC, "git -c remote.origin.push=refs/heads/topic:refs/heads/main push origin topic"),
    (TOPIC, "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=push.default GIT_CONFIG_VALUE_0=matching git push"),
    (TOPIC, "git -c url.../.insteadOf=up: push up:origin.git main"),
    (TOPIC, "git -c remote.fork.pushurl=../origin.git push fork main"),
    (TOPIC, "git send-pack ../origin.git main"),
    (TOPIC, "git symbolic-ref HEAD refs/heads/main; git push"),
    (f"{TRACKER}; {UPSTREAM}", "git push"),
    (f"{TOPIC}; {UPSTREAM}", "git push origin tracker"),
    (TRACKER, "git -c push.default=tracking push"),
    (TRACKER, f"{UPSTREAM} && git push"),
    (UPSTREAM, "git switch -c new origin/main && git merge topic && git push"),
    (f"{TOPIC}; {UPSTREAM}", "git branch -u origin/main && git push"),
    ("git config remote.pushDefault fork; git config branch.main.pushRemote origin", "git push"),
    ("git config push.default current", "git push"),
    ("git symbolic-ref refs/heads/trunk refs/heads/main", "git push origin trunk"),
    ("git config alias.p push; git config alias.pm 'p origin'", "git pm main"),
    ("git config alias.ship '!git push origin \"$(git branch --show-current)\"'", "git ship"),
    (f"{TOPIC}; git config alias.to '!f() {{ git push origin \"HEAD:$1\"; }}; f'", "git to main"),
    (f"{TOPIC}; git config alias.co checkout", "git co main && git push"),
    (TOPIC, "git -c push.default=matching -c alias.p=push p"),
    ("", "cd lib && git push ../origin.git HEAD"),
    ("", "cd .. && git -C project push"),
    ("", "cd .. && git --git-dir=project/.git push"),
    ("", "env A=1 nice bash -c 'git push'"),
    ("", "git push origin $(git branch --show-current)"),
    ("", 'b=$(git rev-parse --abbrev-ref HEAD); git switch topic; git push origin "$b"'),
    (TOPIC, "git checkout main && git merge topic && git push"),
    (TOPIC, "git checkout - && git push"),
    (TOPIC, "git rebase topic main && git push"),
    (TOPIC, "git branch -M main && git push -u origin HEAD"),
    (TOPIC, "git checkout main || git checkout topic; git push origin HEAD"),
    (TOPIC, "if true; then git switch main; else git switch topic; fi; git push origin HEAD"),
    (TOPIC, "for b in topic main; do git push origin $b; done"),
    (TOPIC, "git worktree add ../w main && cd ../w && git push"),
    ("", "git switch topic && git switch - && git push"),
    ("", "git switch -c topic; git push origin HEAD"),
    ("", "f() { git switch topic; }; true || f; git push origin HEAD"),
    ("", "f() { git switch -c topic; git push origin HEAD; }; true && f"),
    ("", "if false; then x=$(git switch topic); fi; git push origin HEAD"),
    ("", "case a in a) ;; b) git switch topic;; esac; git push origin HEAD"),
    ("", "if true; then :; elif git switch topic; then :; fi; git push origin HEAD"),
    ("git config alias.t '!git switch topic'", "true || git t; git push origin HEAD"),
    ("", "git checkout misspelt; git push"),
    ("", "git checkout shared; git push"),
    ("", "git switch -c topic && git status\ngit push origin HEAD"),
    ("", "git checkout topic -- b.txt && git push"),
    ("", "git remote add up ../origin.git && git push up main"),
    ("", "git remote rename origin up && git push"),
    ("", "git clone ../origin.git ../c && cd ../c && git commit --allow-empty -m x && git push"),
]
LEAVING = [
    *(
        ("", f"git push {rest}")
        for rest in (
            "-n",
            "--dry origin main",
            "origin topic",
            "origin main:other",
            "origin main:refs/tags/main",
            "origin topic:feature/main",
            "--tags",
            "origin v1",
            "origin tag v1",
            "origin --delete shared",
            "origin 'refs/heads/t*'",
            "origin 'refs/heads/*:refs/heads/backup/*'",
            "origin 'refs/tags/*'",
            "fork main",
            "--mirror fork",
            "--repo=fork",
            "../fork.git main",
            'origin "topic:fix-$(date +%s)"',
            "origin $(git describe --tags)",
        )
    ),
    (TOPIC, "git push -u origin HEAD"),
    (TOPIC, "git push origin $(git branch --show-current)"),
    (TOPIC, 'git push -u origin "$(git symbolic-ref --short HEAD)"'),
    (TOPIC, "B=`git rev-parse --abbrev-ref HEAD` && git push $(git remote | head -1) $B:$B"),
    (TRACKER, "git -c push.default=current push"),
    (f"{TRACKER}; {UPSTREAM}", "git push -u origin HEAD"),
    ("git config remote.pushDefault fork", "git push"),
    ("git config branch.main.pushRemote fork", "git push"),
    ("git config remote.origin.push HEAD:refs/for/main", "git push"),
    ("git config remote.origin.push 'refs/heads/*:refs/heads/me/*'", "git push origin main"),
    ("git config alias.p 'push fork'; git config alias.st status", "git st && git p main"),
    ("git config alias.pub '!git push -u origin $(git branch --show-current)'", "git switch topic && git pub"),
    ("", "git switch -c new && git push -u origin HEAD"),
    ("", "git checkout -b new && git push -u origin $(git branch --show-current)"),
    ("", 'git switch -c "$(echo new | tr n f)" && git push -u origin HEAD'),
    ("", "git checkout -b topic || git checkout topic; git push origin HEAD"),
    ("", "git checkout -b new || git checkout new; git push origin HEAD"),
    ("", "if true; then git switch topic && git push origin HEAD; fi"),
    ("", "if true; then git switch topic && git push origin $(git branch --show-current); fi"),
    ("", "f() { git push origin HEAD; }; if true; then git switch topic; f; fi"),
    ("git remote remove fork", "git checkout shared && git merge main && git push"),
    ("", "git branch -m renamed && git push -u origin HEAD"),
    ("", "git worktree add -b new ../w && cd ../w && git push -u origin HEAD"),
    ("git worktree add -q ../w topic", "git -C ../w push origin HEAD"),
    (UPSTREAM, "git switch -c new --no-track origin/main && git push origin new"),
    (TOPIC, "git checkout main && git pull && git checkout topic && git push origin HEAD"),
    (TOPIC, "git checkout main -- b.txt && git push origin HEAD"),
    ("git clone -q ../fork.git inner", "cd inner && git commit --allow-empty -m x && git push origin main"),
    ("", "git clone ../fork.git c && cd c && git commit --allow-empty -m x && git push origin main"),
]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """`main` is one commit ahead of the remotes. `topic` and `tracker`, which tracks origin/main, are two."""
    scratch = with_remotes(tmp_path_factory.mktemp("pushes"))
    scratch.commit({"b.txt": "main\n"})
    scratch.git("tag", "v1")
    scratch.git("switch", "-qc", "topic")
    scratch.commit({"c.txt": "topic\n"})
    scratch.git("branch", "tracker")
    scratch.git("branch", "-qu", "origin/main", "tracker")
    scratch.git("switch", "-q", "main")
    return scratch


@pytest.fixture
def project(template, tmp_path):
    shutil.copytree(template.base, tmp_path, dirs_exist_ok=True)
    scratch = Scratch(tmp_path)
    config = scratch / ".git/config"
    config.write_text(config.read_text().replace(str(template.base), str(scratch.base)))
    scratch.configure({"git": {"refuse_direct_push": {}}})
    return scratch


def findings(scratch, command, *, every_guard=False, **env):
    project = scratch.project(**env)
    context = CallContext(project, scratch.policy(), Caller("test"))
    found = context.judge(make_call("Bash", {"command": command}, str(scratch.root), project)).findings
    return [finding for finding in found if every_guard or finding.guard == NAME]


def verdict(scratch, command):
    return strictest(findings(scratch, command))


def shell(scratch, command):
    env = scratch.env | {"GIT_ALLOW_PROTOCOL": "file"}
    return subprocess.run(
        ["bash", "-c", command], cwd=scratch.root, env=env, capture_output=True, text=True, check=False
    )


def mainline(scratch):
    return scratch.git("for-each-ref", "refs/heads/main", cwd=scratch / "../origin.git")


@pytest.mark.parametrize(("first", "command"), MOVING)
def test_a_push_that_really_moves_the_mainline_is_refused(project, first, command):
    assert shell(project, first).returncode == 0
    before, found = mainline(project), findings(project, command)
    assert strictest(found) == "deny"
    assert findings(project, re.search("`(.*)`", found[0].instead)[1], every_guard=True) == []
    done = shell(project, command)
    assert mainline(project) != before, done.stderr


@pytest.mark.parametrize(("first", "command"), LEAVING)
def test_a_push_that_really_leaves_it_passes(project, first, command):
    assert shell(project, first).returncode == 0
    before = mainline(project)
    assert findings(project, command) == []
    done = shell(project, command)
    assert (done.returncode, mainline(project)) == (0, before), done.stderr


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git push --branches", "deny"),
        ("git subtree push --prefix lib origin main", "deny"),
        ("git subtree -P lib push origin +topic:main", "deny"),
        ("git subtree push -P lib origin pages", "allow"),
        ("git subtree pull -P lib origin main", "allow"),
        ("/usr/lib/git-core/git-push origin main", "deny"),
        ('git push origin "$X":main', "deny"),
        ("git push origin $BRANCH", "ask"),
        ("git push origin HEAD:$(cat name)", "ask"),
        ('git push "$REMOTE" main', "ask"),
        ("git switch topic; git push $ARGUMENTS", "ask"),
        ('git switch topic; git checkout "$B" && git push', "ask"),
        ('cd "$SOMEWHERE" && git push', "ask"),
        ("git $VERB origin main", "ask"),
        ('cd "$SOMEWHERE" && git push origin topic', "allow"),
        ('git push "$REMOTE" topic', "allow"),
        ('git push origin "v$VERSION" "feature/$X"', "allow"),
        ("git push fork $BRANCH", "allow"),
        ("git -c push.default=nothing push", "allow"),
        ("git switch tracker && git push", "allow"),
        ("git switch --detach && git push", "allow"),
        ("git fetch && git switch unfetched && git push", "allow"),
        ("gh pr checkout 12 && git push", "allow"),
        ("git submodule foreach git push origin main", "allow"),
        ("git init new && cd new && git push origin main", "allow"),
        ("docker exec box git push origin main", "allow"),
        ("git push --help", "allow"),
        ("git switch -c topic && git push -u origin HEAD", "allow"),
        ("git stash push; git lfs pull; echo git push", "allow"),
    ],
)
def test_commands_that_are_only_judged(project, command, expected):
    assert verdict(project, command) == expected


def test_a_remote_is_known_by_any_of_its_urls(project):
    project.git("remote", "set-url", "origin", "git@git.invalid:Team/app.git")
    for url in ("https://me@git.invalid/team/app", "ssh://git@git.invalid:22/Team/app.git/", "git.invalid:Team/app"):
        assert verdict(project, f"git push {url} main") == "deny"
    assert verdict(project, "git push https://git.invalid/me/app.git main") == "allow"


def test_the_mainline_is_the_configs_else_the_remotes_head_else_main_or_master(project):
    def refused():
        pushes = [
            f"{remote} topic:{name}"
            for remote in project.git("remote").split()
            for name in ("main", "master", "shared")
        ]
        return [push.replace(" topic:", "/") for push in pushes if verdict(project, f"git push {push}") == "deny"]

    assert refused() == ["origin/main"]
    project.git("update-ref", "refs/remotes/origin/master", "HEAD")
    assert refused() == ["origin/main"]
    project.git("update-ref", "-d", "refs/remotes/origin/main")
    assert refused() == ["origin/master"]
    project.git("remote", "set-head", "origin", "shared")
    assert refused() == ["origin/shared"]
    project.git("remote", "rename", "origin", "zed")
    assert refused() == ["zed/shared"]
    project.configure({"git": {"remote": "fork", "mainline": "master", "refuse_direct_push": {}}})
    assert refused() == ["fork/master"]


def test_a_check_that_cannot_be_made_asks_and_says_why(project):
    project.git("config", "alias.loop", "!git loop")
    assert "aliases" in findings(project, "git loop")[0].reason
    project.configure({"git": {"remote": "orign", "refuse_direct_push": {}}})
    (finding,) = findings(project, "git push origin main")
    assert (finding.verdict, "did you mean 'origin'" in finding.reason) == ("ask", True)
    (project / ".git/config").write_text("[broken")
    assert verdict(project, "git push") == "ask"


def test_no_process_starts_without_a_step_that_could_push(project):
    project.script("bin/git", f'echo "$1" >> {project.temp}/started; exec {shutil.which("git")} "$@"')
    path = f"{project / 'bin'}:{project.env['PATH']}"
    assert findings(project, "ls; git status && git commit -m push && git pull", PATH=path) == []
    assert not (project.temp / "started").exists()
    assert findings(project, "git push", PATH=path)
    assert sorted((project.temp / "started").read_text().split()) == ["config", "for-each-ref", "symbolic-ref"]


def test_each_door_refuses_and_the_advice_works(project):
    agent, hooked, before = Agent(project), Hooked(project, "claude"), mainline(project)
    assert NAME in hooked.refusal(hooked.shell("git push"))
    assert project.cli("check", "git push").returncode == 2
    advice = re.search("Instead: .*`(.*)`", agent.bash("git push").text)[1]
    assert hooked.refusal(hooked.shell(advice)) is None
    assert agent.bash(advice).data["exit_code"] == 0
    assert mainline(project) == before
    assert "topic-2" in project.git("branch", cwd=project / "../origin.git")
