"""Run in a mount namespace of its own, on a scratch folder: the disk fills at each point of a step and of a rewind."""

import os
import random
import sys
from pathlib import Path

from tests.faults.small_disk import fill, mount
from tests.in_process import run_verb
from tests.scratch import Scratch
from tests.undo.playing import Session, shell
from tests.undo.trees import everything

WRECK = "git branch -D side; git stash clear; git reset -q --hard HEAD~; rm -r d; echo x > edited"


def leave_free(filler, blocks):
    fill(filler)
    os.truncate(filler, max(filler.stat().st_size - blocks * 4096, 0))


def main(base):
    mount("-t", "tmpfs", "-o", "size=3m", "tmpfs", base)
    scratch, filler, chance = Scratch(base), base / "filler", random.Random(0)
    scratch.configure_user({"undo": {"min_free_mb": 0}})
    scratch.commit({"a": "1"}), scratch.commit({"b": "2"}), scratch.git("branch", "side")
    scratch.write("a", "stashed"), scratch.git("stash")
    for name in ("d/1", "d/2", "edited"):
        scratch.write(name, chance.randbytes(9000))
    before, session, outcomes = everything(scratch), Session(scratch), set()
    for blocks in range(0, 45, 3):
        for when in ("as the call ends", "during the rewind"):
            assert run_verb(scratch, "undo", "--forget", "--yes").returncode == 0
            session.prompt("work")
            with session.calling("Bash", command="./tidy"):
                shell(scratch, WRECK)
                leave_free(filler, blocks if when == "as the call ends" else 500)
            leave_free(filler, blocks if when == "during the rewind" else 500)
            outcomes.add(run_verb(scratch, "rewind", "--yes").returncode)
            filler.unlink()
            done = run_verb(scratch, "rewind", "--yes", "--force")
            assert everything(scratch) == before, (blocks, when, done, session.heard[-600:])
    assert outcomes == {0, 1}
    print("survived")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
