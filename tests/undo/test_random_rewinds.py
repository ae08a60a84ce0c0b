"""Random prompts of two sessions, with a person's edits between them, are rewound to a random point.

The right outcome is found without the code under test: a twin project gets the same actions, less those that the
rewind should take back. REWIND_SEEDS=200 makes a longer run.
"""

import os
import random

import pytest

from tests.scratch import Scratch
from tests.undo.playing import Session, rewind, shell, undo_last
from tests.undo.trees import everything

START = r"""git init -qb main; mkdir -p src/deep data; printf 'data/\n*.db\n.env\n' > .gitignore
for name in a b src/c src/deep/d; do echo "$name" > $name; done; seq -f 'line %g' 600 > shared
git add -A; git commit -qm one; echo more >> a; git commit -qam two; git branch side HEAD~; git tag old
echo unsaved >> b; echo rows > dev.db; echo 1 > data/x; echo KEY=value > .env; echo notes > loose"""
NAMES = ["a", "b", "src/c", "src/deep/d", "src/deep", "loose", "dev.db", "data/x", "data", ".env", "new", "d/new"]
SCRIPTS = [
    "rm -rf {name}",
    "echo {number} >> {name}",
    ": > {name}",
    "mv {name} {other}",
    "mkdir -p {name}; echo {number} > {name}/inner",
    "chmod {mode} {name}",
    "ln -sfn shared {name}.link",
    "sed -i 's/^line {line}$/edit {number}/' shared",
    "git add -A",
    "git add -A; git commit -qm {number}",
    "git commit -qa --amend -m {number}",
    "git rm -q --cached {name}",
    "git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git reset -q --soft HEAD~",
    "git clean -qfdx",
    "git stash -qu",
    "git stash pop -q",
    "git stash drop -q",
    "git stash clear",
    "git checkout -qb topic{number}",
    "git checkout -q side",
    "git checkout -q --detach",
    "git merge -q side",
    "git branch -D side",
    "git tag -d old; git tag -a v{number} -m v",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git pack-refs --all",
]
COMMANDS = ["rm -rf {name}", "echo {number} > {name}", "mv {name} {other}", "mkdir -p made{number}/in"]
# These come out the same whatever the agent has done before them.
INDEPENDENT = [
    "echo {number} > other{number}",
    "sed -i 's/^line {line}$/other {number}/' shared",
    "git branch other{number} $(git commit-tree -m {number} $(git mktree < /dev/null))",
    "git status",
]


def plan_actions(chance):
    """Each action is who does it, how, and what. Also gives the index of the prompt to rewind to."""
    actions, starts, lines = [], [], chance.sample(range(10, 600, 8), 60)
    prompts = [chance.choice(("one", "two")) for _ in range(6)]
    chosen = chance.randrange(len(prompts))
    for at, who in enumerate(prompts):
        starts.append(len(actions))
        actions.append((who, "prompt", f"prompt {at}"))
        for turn in range(chance.randint(2, 6)):
            name, other = chance.sample(NAMES, 2)
            words = {"name": name, "other": other, "number": len(actions), "line": lines.pop()}
            words["mode"] = chance.choice((700, 755, 751))
            actor = chance.choice((who, who, who, "person")) if turn else who
            if at >= chosen and actor != prompts[chosen]:
                actions.append((actor, "script", chance.choice(INDEPENDENT).format(**words)))
            elif not turn or chance.random() < 0.1:
                actions.append((actor, "write", f"written{len(actions)}" if not turn else "src/c.txt"))
            elif name != ".env" != other and chance.random() < 0.2:
                actions.append((actor, "bash", chance.choice(COMMANDS).format(**words)))
            else:
                actions.append((actor, "script", chance.choice(SCRIPTS).format(**words)))
    return actions, starts[chosen]


def act_unguarded(scratch, how, what):
    if how != "prompt":
        shell(scratch, f"mkdir -p $(dirname {what}); echo written > {what}" if how == "write" else what, check=False)


@pytest.mark.parametrize("seed", range(int(os.environ.get("REWIND_SEEDS", 12))))
def test_a_rewind_leaves_what_would_be_there_had_the_agent_done_nothing_since(tmp_path, seed):
    actions, start = plan_actions(random.Random(seed))
    real, twin = Scratch(tmp_path / "real"), Scratch(tmp_path / "twin")
    real.configure_user("preset: none")
    shell(real, START), shell(twin, START)
    sessions, ids = {name: Session(real, name) for name in ("one", "two")}, {}
    for at, (who, how, what) in enumerate(actions):
        if who == "person":
            act_unguarded(real, how, what)
        elif how == "prompt":
            ids[at] = sessions[who].prompt(what)
        elif how == "write":
            with sessions[who].calling("Write", file_path=str(real / what), content="written\n"):
                act_unguarded(real, how, what)
        else:
            getattr(sessions[who], how)(what, check=False)
        if at < start or who != actions[start][0]:
            act_unguarded(twin, how, what)
    wrecked = everything(real)
    rewind(real, ids[start])
    assert everything(real) == everything(twin), actions[start:]
    real.git("fsck", "--no-dangling", "--no-reflogs")
    undo_last(real)
    assert everything(real) == wrecked, actions[start:]
    assert "Warning" not in sessions["one"].heard + sessions["two"].heard
