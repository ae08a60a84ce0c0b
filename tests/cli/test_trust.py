import shutil

from tests.in_process import run_verb


def test_a_changed_script_is_shown_as_a_diff_from_an_earlier_commit(scratch):
    scratch.script("guard.sh", "echo old")
    scratch.hook("Stop", "./guard.sh")
    shutil.rmtree(next(scratch.state.glob("projects/*/scripts")))
    scratch.commit({})
    scratch.script("guard.sh", "echo new \x1b[2J")
    scratch.commit({})
    assert "  | -echo old\n  | +echo new \\x1b[2J\n" in run_verb(scratch, "trust").stdout


def test_without_the_trusted_version_the_text_is_shown_and_capped(scratch):
    scratch.script("guard.sh", "echo old")
    scratch.hook("Stop", "./guard.sh")
    shutil.rmtree(next(scratch.state.glob("projects/*/scripts")))
    scratch.write("guard.sh", "".join(f"echo {number}\n" for number in range(100)))
    assert "  | echo 79\n  Not shown: 20 more lines." in run_verb(scratch, "trust").stdout
    scratch.write("guard.sh", b"\0\1")
    assert "Not shown: it is binary" in run_verb(scratch, "trust").stdout


def test_a_new_script_is_shown_too(scratch):
    scratch.script("guard.sh", "echo first")
    scratch.configure("hooks: {Stop: [{hooks: [{command: ./guard.sh}]}]}\n", trust=False)
    assert "  | echo first\n" in run_verb(scratch, "trust").stdout
