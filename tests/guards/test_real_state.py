"""Deletes and discards, judged against real repositories."""

import shlex

import pytest

from tests.conftest import outside_temp
from tests.scratch import Scratch

DISCARDS = ("git reset --hard", "git checkout -- .", "git restore src", "git checkout -f main", "git clean -fd")


@pytest.fixture
def clean(repo):
    repo.commit({})
    return repo


def reason(scratch, command):
    [finding] = scratch.findings(command)
    assert finding.verdict == "ask"
    return finding.reason


def lost(scratch, command):
    return reason(scratch, command).removeprefix("This throws away work that is saved nowhere else: ")


def test_the_same_commands_ask_with_unsaved_work_and_pass_without(repo):
    commands = (*DISCARDS, "rm -rf src", "rm src/*.py", "find src -name '*.py' -delete")
    assert {repo.verdict(command) for command in commands} == {"ask"}
    repo.commit({})
    assert {repo.verdict(command) for command in commands} == {"allow"}


def test_only_the_files_that_would_be_lost_are_named(shared_repo):
    assert all(name in reason(shared_repo, "rm -rf src docs") for name in ("src/app.py", "src/new.py"))
    assert "docs" not in reason(shared_repo, "rm -rf src docs")
    assert lost(shared_repo, "git reset --hard") == "src/app.py."
    assert lost(shared_repo, "git clean -fd") == "src/new.py."


def test_staged_work_survives_a_restore_but_not_a_reset(repo):
    repo.git("add", "-A")
    assert [repo.verdict(c) for c in ("git restore src", "git reset --hard", "rm -rf src")] == ["allow", "ask", "ask"]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_changes_that_git_is_told_to_overlook_count(clean, mark):
    clean.git("update-index", mark, "docs/guide.md")
    assert clean.verdict("rm -rf docs") == "allow"
    clean.write("docs/guide.md", "mine")
    assert "docs/guide.md" in reason(clean, "rm -rf docs")


def test_ignored_secrets_are_work_and_are_never_to_be_committed(clean):
    clean.commit({".gitignore": ".env\nlocal/\nbuild/\nnode_modules/\n"})
    for name in ("docs/.env", "local/deploy.key", "build/.env"):
        clean.write(name, "A=1")
    assert "docs/.env" in reason(clean, "rm -rf docs")
    assert "ommit" not in clean.findings("rm -rf docs")[0].instead
    assert "local/deploy.key" in reason(clean, "rm -rf local")
    assert ".env" in reason(clean, "git clean -fdx")
    assert clean.verdict("git clean -fdx -e .env -e local") == clean.verdict("rm -rf build") == "allow"


@pytest.mark.parametrize("folder", ["vendor", "build"])
def test_a_nested_repository_holds_work_until_it_is_pushed(clean, folder):
    clean.git("clone", "-q", ".", f"{folder}/lib")
    assert clean.verdict(f"rm -rf {folder}") == "allow"
    clean.write(f"{folder}/lib/new.py", "x")
    assert f"{folder}/lib/new.py" in reason(clean, f"rm -rf {folder}")
    clean.git("add", "-A", cwd=clean / f"{folder}/lib")
    clean.git("commit", "-qm", "Local", cwd=clean / f"{folder}/lib")
    assert f"{folder}/lib/.git" in reason(clean, f"rm -rf {folder}")
    assert clean.verdict(f"rm -rf {folder}/lib/.git") == "deny"


def test_a_worktree_holds_work_until_it_is_committed(clean):
    clean.git("worktree", "add", "-q", "build/topic")
    commands = ("rm -rf build", "git worktree remove --force build/topic", "git -C build/topic reset --hard")
    assert [clean.verdict(command) for command in commands] == ["allow"] * 3
    clean.write("build/topic/README.md", "changed")
    assert all("build/topic/README.md" in reason(clean, command) for command in commands)


def test_without_git_only_output_and_caches_are_disposable(scratch):
    for name in ("src/a.py", "build/a.js", "lib/__pycache__/a.pyc"):
        scratch.write(name)
    assert "src/a.py" in reason(scratch, "rm -rf src")
    assert "git" not in scratch.findings("rm -rf src")[0].instead
    assert scratch.verdict("rm -rf build lib missing") == "allow"
    assert "not in a git repository" in reason(scratch, "git reset --hard")


def test_a_repository_that_ignores_the_project_saves_none_of_it(scratch):
    scratch.git("init", "-q", cwd=scratch.root.parent)
    (scratch.root.parent / ".gitignore").write_text("*\n")
    scratch.write("src/a.py")
    assert "src/a.py" in reason(scratch, "rm -rf src")


def test_a_project_in_a_temp_folder_is_not_temporary(scratch):
    scratch.with_unsaved_work()
    scratch.env["TMPDIR"] = str(scratch.base)
    verdicts = [scratch.verdict(f"rm -rf {path}") for path in ("src", ".", "..", "build", "../other")]
    assert verdicts == ["ask", "deny", "deny", "allow", "allow"]


@pytest.mark.parametrize("name", ["my project", "app [v2]", "copy (1)"])
def test_odd_characters_in_paths_are_no_wildcards(name):
    with outside_temp() as base:
        repo = Scratch(base, name).with_unsaved_work()
        repo.write(f"docs/{name}/page.tsx", "x")
        assert "page.tsx" in reason(repo, f"rm -rf {shlex.quote(f'docs/{name}')}")
        assert [repo.verdict(f"rm -rf {path}") for path in ("src/*", "build/*", '"$PWD"')] == ["ask", "allow", "deny"]


def test_removing_a_link_is_not_removing_what_it_leads_to(repo):
    (repo / "link").symlink_to("src")
    assert (repo.verdict("rm -rf link"), repo.verdict("rm -rf link/")) == ("allow", "ask")


def test_work_that_is_moved_in_first_counts(shared_repo):
    assert "src/new.py" in reason(shared_repo, "mv src/new.py docs/ && mv docs build/ && rm -rf build")
    assert shared_repo.verdict("rm -rf build && mv src/new.py build") == "allow"


def test_an_earlier_step_that_may_bring_in_work_voids_the_proof(clean):
    for earlier in ("git stash pop", "git reset HEAD~1", "mv ../notes README.md", "git apply a.patch"):
        assert f"an earlier step ({earlier})" in reason(clean, f"{earlier} && git reset --hard")
    for earlier in ("git status", "git fetch", "cd src", "ls | wc -l", "git clean -fd", "make", "echo x > README.md"):
        assert clean.verdict(f"{earlier} && git reset --hard && make") == "allow"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("git stash && git checkout -- .", "allow"),
        ("git stash; git checkout main -- src", "allow"),
        ("git stash && git clean -fd", "ask"),
        ("git stash -u && git clean -fd && git reset --hard", "allow"),
        ("git stash --keep-index && git reset --hard", "ask"),
        ("git stash push docs && git reset --hard", "ask"),
        ("test -f a || git stash; git reset --hard", "ask"),
        ("git stash && git stash drop", "ask"),
        ("git commit -am x && git reset --hard", "allow"),
        ("git commit -am x; git reset --hard", "ask"),
        ("git commit -m x && git reset --hard", "ask"),
        ("git add -A && git commit -m x && git reset --hard HEAD~1", "ask"),
        ("git stash && git add -A && git reset --hard", "ask"),
        ("git branch -D missing", "allow"),
        ("make && git branch -D missing", "allow"),
    ],
)
def test_what_an_earlier_step_has_saved_is_not_lost(shared_repo, command, verdict):
    assert shared_repo.verdict(command) == verdict


@pytest.mark.parametrize("command", ["git restore missing.py", "git clean -f missing", 'git restore "$FILE"'])
def test_not_knowing_the_files_matters_only_if_some_are_unsaved(repo, command):
    assert "Cannot tell" in reason(repo, command)
    repo.commit({})
    assert repo.verdict(command) == "allow"


def test_what_cannot_be_looked_at_is_no_proof(clean):
    commands = [
        "git reset --hard nowhere",
        'cd "$DIR" && git reset --hard',
        "GIT_DIR=../other git reset --hard",
        "ssh box git reset --hard",
        'git branch -D "$NAME"',
    ]
    assert [command for command in commands if "Cannot tell" not in reason(clean, command)] == []


@pytest.mark.parametrize("body", ["exit 128", "kill -9 $$", "exec sleep 30"])
def test_a_git_that_fails_or_is_slow_is_no_proof(clean, monkeypatch, body):
    monkeypatch.setattr("mcp_augment.git.queries.BUDGET_SECONDS", 0.2)
    clean.env["PATH"] = f"{clean.script('build/bin/git', body).parent}:{clean.env['PATH']}"
    assert "Cannot tell" in reason(clean, "git reset --hard")
    assert "Cannot tell" in reason(clean, "rm -rf docs")
    assert clean.guards("git checkout -B review") == ["git.forced_branch_move", "git.discard"]


def test_git_is_only_consulted_for_a_destructive_step(clean):
    clean.env["PATH"] = f"{clean.script('build/bin/git', f'touch {clean.temp}/asked').parent}:{clean.env['PATH']}"
    assert clean.verdict("git status && git commit -m x && rm README.md && rm -rf node_modules") == "allow"
    assert not (clean.temp / "asked").exists()


def test_a_branch_may_go_once_its_commits_are_elsewhere(clean):
    clean.git("switch", "-qc", "topic")
    clean.commit({"topic.txt": "x"})
    assert lost(clean, "git reset --hard main") == "1 commit only on topic."
    assert "git branch backup" in clean.findings("git reset --hard main")[0].instead
    clean.git("switch", "-q", "main")
    commands = ("git branch -D topic", "git branch -f topic main", "git checkout -B topic")
    assert {lost(clean, command) for command in commands} == {"1 commit only on topic."}
    clean.git("merge", "-q", "topic")
    assert {clean.verdict(command) for command in commands} == {"allow"}


def test_branches_that_only_hold_each_other_cannot_all_go(clean):
    clean.git("switch", "-qc", "topic")
    clean.commit({"topic.txt": "x"})
    clean.git("branch", "copy")
    clean.git("switch", "-q", "main")
    assert clean.verdict("git branch -D topic") == "allow"
    assert (
        clean.verdict("git branch -D topic copy") == clean.verdict("git branch -D topic; git branch -D copy") == "ask"
    )


def test_an_untracked_file_that_a_checkout_would_replace_counts(clean):
    clean.git("switch", "-qc", "topic")
    clean.commit({"plan.txt": "theirs"})
    clean.git("switch", "-q", "main")
    clean.write("plan.txt", "mine")
    assert "plan.txt" in reason(clean, "git checkout -f topic")


def test_a_linked_worktree_is_part_of_the_project_and_its_unsaved_work_counts(repo):
    repo.write("../review/src/draft.py", "x = 1\n")
    for command in ("--write ../review/a.py", "rm ../review/README.md", "cd ../review && rm -rf build docs"):
        assert repo.verdict(command) == "allow", command
    assert "draft.py" in repo.findings("rm -rf ../review/src")[0].reason
    assert [repo.verdict(each) for each in ("rm -rf ../review", "--write ../review/.git")] == ["ask", "deny"]


@pytest.mark.parametrize("merge", ["squash", "squash after other work", "rebase"])
def test_a_branch_whose_changes_were_merged_in_another_form_may_go(clean, merge):
    lines = [f"{number}\n" for number in range(20)]
    clean.commit({"a.txt": "".join(lines)})
    clean.git("switch", "-qc", "topic")
    clean.commit({"a.txt": "".join([*lines, "one\n"])}), clean.commit({"b.txt": "two\n"})
    clean.git("switch", "-q", "main")
    assert clean.verdict("git branch -D topic") == "ask"
    assert clean.verdict("git merge --squash topic && git commit -m x && git branch -D topic") == "allow"
    if merge != "squash":
        clean.commit({"a.txt": "".join(["first\n", *lines])})
    clean.git(*(("cherry-pick", "main..topic") if merge == "rebase" else ("merge", "--squash", "topic")))
    clean.commit({}), clean.commit({"b.txt": "changed again\n"})
    assert clean.verdict("git branch -D topic") == "allow"
    clean.git("switch", "-q", "topic"), clean.commit({"c.txt": "later\n"}), clean.git("switch", "-q", "main")
    assert clean.verdict("git branch -D topic") == "ask"


def test_ignored_files_are_work_unless_a_build_makes_them(clean):
    clean.commit({".gitignore": "data/\nlogs/\nenv/\nsite/\n*.db\n"})
    for name in ("data/2024/rows.csv", "logs/today", "env/pyvenv.cfg", "env/lib/a.py", "site/index.html", "dev.db"):
        clean.write(name, "x")
    assert "data/2024/rows.csv" in reason(clean, "rm -rf data")
    assert "dev.db" in reason(clean, "git clean -fdX")
    assert clean.verdict("rm -rf logs env site") == clean.verdict("rm dev.db") == "allow"


def test_work_inside_other_repositories_counts_for_the_commands_that_reach_it(clean):
    clean.commit({".gitignore": ".worktrees/\n"})
    clean.git("clean", "-qfdx"), clean.git("worktree", "add", "-q", ".worktrees/topic")
    clean.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./", "lib"), clean.commit({})
    commands = ("git clean -ffdx", "git rm -f lib", "git submodule deinit -f lib", "git submodule update --force")
    assert [clean.verdict(command) for command in commands] == ["allow"] * 4
    clean.write(".worktrees/topic/README.md", "mine"), clean.write("lib/README.md", "mine")
    assert [lost(clean, command) for command in commands] == [".worktrees/topic/README.md.", *["lib/README.md."] * 3]
    assert clean.verdict("git clean -fdx") == "allow"


def test_copying_onto_a_file_outside_the_project_asks_unless_nothing_changes(repo):
    (repo.home / "notes.txt").write_text("mine")
    (repo.home / "README.md").write_text((repo / "README.md").read_text())
    for command in ("cp README.md ~/notes.txt", "mv README.md ~/notes.txt", "ln -sf $PWD/README.md ~/notes.txt"):
        assert "replaces all of ~/notes.txt" in reason(repo, command)
    passing = ("cp README.md ~", "cp README.md ~/new.txt", "cp -n README.md ~/notes.txt", "mv -b README.md ~/notes.txt")
    assert [command for command in passing if repo.findings(command)] == []


def test_a_default_target_counts_as_named(repo):
    assert repo.verdict("vercel env pull --yes") == "allow"
    repo.write(".env.local", "KEY=mine\n")
    assert repo.guards("vercel env pull --yes") == ["files.protected"]
    assert repo.verdict("vercel env pull .env.preview") == "allow"


@pytest.mark.parametrize(
    ("command", "recommended"),
    [
        ("git commit --no-verify -m x", "ask"),
        ("git push --no-verify", "ask"),
        ("HUSKY=0 git commit -m x", "ask"),
        ("reboot", "ask"),
        ("crontab -r", "ask"),
        ("echo A=1 >> .env", "ask"),
        ("mkfs.ext4 /dev/sdb1", "deny"),
    ],
)
def test_what_a_person_might_approve_asks_and_strict_refuses(repo, command, recommended):
    assert repo.verdict(command) == recommended
    repo.configure({"preset": "strict"})
    assert repo.verdict(command) == "deny"


def test_a_force_push_asks_for_a_topic_branch_and_is_refused_for_a_shared_one(repo):
    commands = (
        "git push -f",
        "git push -f origin topic",
        "git push origin +topic:main",
        "git switch main; git push -f",
    )
    assert [repo.verdict(command) for command in commands] == ["deny", "ask", "deny", "deny"]
    repo.git("switch", "-qc", "topic")
    assert [repo.verdict(command) for command in commands] == ["ask", "ask", "deny", "deny"]
