import os
import resource
import stat
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_augment.tools.operations.files import substitute
from tests.scratch import wait_until


def test_a_write_makes_folders_and_counts_bytes(agent, scratch):
    result = agent.call("safe_write", file_path="a/b/é.txt", content="é\r\n")
    assert result.data == {"blocked": False, "wrote": str(scratch / "a/b/é.txt"), "bytes": 4}
    assert (scratch / "a/b/é.txt").read_bytes() == "é\r\n".encode()


def test_a_write_through_a_dangling_link_keeps_the_link(agent, scratch):
    (scratch / "link").symlink_to("real/file.txt")
    agent.call("safe_write", file_path="link", content="x")
    assert (scratch / "link").is_symlink()
    assert (scratch / "real/file.txt").read_text() == "x"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nB\nc\nd", "a\r\nB\nc\r\nd\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc", "new\na\nb\nc", "new\r\na\r\nb\nc\r\n"),
        ("a\r\nb\r\n", "\nb", "\nx\nb", "a\r\nx\r\nb\r\n"),
        ("a\r\nb\r\n", "a\n", "", "b\r\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "a\r\nb", "a\nb", "a\nb\r\n"),
    ],
)
def test_lines_keep_their_endings(agent, scratch, before, old, new, after):
    path = scratch.write("a.txt", before)
    agent.edit("a.txt", old, new)
    assert path.read_bytes() == after.encode()


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(*[st.lists(st.sampled_from(["a", "b", "\n", "\r\n"]), max_size=8).map("".join)] * 4)
def test_text_outside_the_match_is_never_touched(head, middle, tail, new):
    old, new = f"<{middle}>".replace("\r\n", "\n"), new.replace("\r\n", "\n")
    after, count = substitute(f"{head}<{middle}>{tail}", old, new, False)
    assert count == 1
    assert after.startswith(head)
    assert after.endswith(tail)
    assert after[len(head) : len(after) - len(tail)].replace("\r\n", "\n") == new


def test_an_edit_returns_a_short_diff(agent, scratch):
    scratch.write("a.py", "".join(f"line {n}\n" for n in range(1, 5001)))
    result = agent.edit("a.py", "line 2500\n", "changed\n")
    assert result.text.startswith("edited a.py (1 replacement)\n@@ -2497,7 +2497,7 @@\n")
    assert "\n-line 2500\n+changed\n" in result.text
    everywhere = agent.edit("a.py", "line", "row", replace_all=True)
    assert everywhere.data["replacements"] == 4999
    assert len(everywhere.text.splitlines()) < 50


def test_several_matches_name_their_lines_and_change_nothing(agent, scratch):
    path = scratch.write("a.py", "x = 1\ny = 2\nx = 1\naaa\n")
    assert (
        agent.edit("a.py", "x = 1", "z")
        .data["error"]
        .startswith("old_string found 2 times — must be unique\nIt is at lines 1, 3.")
    )
    assert agent.edit("a.py", "aa", "z").is_error
    assert path.read_text() == "x = 1\ny = 2\nx = 1\naaa\n"


def test_no_match_shows_the_nearest_lines(agent, scratch):
    scratch.write("a.py", "import os\n\ndef total(items):\n\treturn sum(items)\n")
    error = agent.edit("a.py", "def total(items):\n    return sum(items)", "x").data["error"]
    assert error.startswith(
        "old_string not found in file\nThe nearest text is at line 3 (it differs only in whitespace)"
    )
    assert "4: \treturn sum(items)" in error
    assert "3: def total(items):" in agent.edit("a.py", "def totals(item):", "x").text


def test_bad_edits_get_clear_errors(agent, scratch):
    scratch.write("a.txt", "abc")
    scratch.write("binary", b"a\0\x01")
    scratch.write("big.txt", "a" * 10_000_001)
    os.mkfifo(scratch / "pipe")
    assert "is empty" in agent.edit("a.txt", "", "x").text
    assert "the same" in agent.edit("a.txt", "a", "a").text
    assert "binary" in agent.edit("binary", "a", "b").text
    assert "the limit is 10,000,000" in agent.edit("big.txt", "a", "b").text
    assert "FIFO" in agent.edit("pipe", "a", "b").text
    assert agent.edit("no/such.txt", "a", "b").data["error"] == "File not found: no/such.txt"
    assert "new_string is missing" in agent.call("safe_edit", file_path="a.txt", old_string="a").text
    assert "must be a string" in agent.edit("a.txt", 1, "b").text
    assert "names a folder" in agent.call("safe_write", file_path="new/", content="").text
    assert "a.txt is a file" in agent.call("safe_write", file_path="a.txt/b", content="").text
    assert "the limit is" in agent.call("safe_write", file_path="a.txt", content="x" * 10_000_001).text
    assert (scratch / "a.txt").read_text() == "abc"


def test_delete_removes_files_and_links_but_no_folder(agent, scratch):
    kept = scratch.write("folder/kept.txt")
    (scratch / "link").symlink_to(kept)
    assert agent.call("safe_delete", file_path="link").text == "deleted link"
    assert "is a folder" in agent.call("safe_delete", file_path="folder").data["error"]
    assert kept.exists()
    assert agent.call("safe_delete", file_path=str(kept)).data == {"blocked": False, "deleted": str(kept)}
    assert agent.call("safe_delete", file_path=str(kept)).data["error"] == "File not found: folder/kept.txt"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_survives(agent, scratch):
    path = scratch.write("a.txt", "old")
    os.chown(path, 1234, 4321)
    path.chmod(0o2750)
    agent.edit("a.txt", "old", "new")
    assert (path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == (1234, 4321, 0o2750)


WRITER = """
import itertools, sys
from mcp_augment.system.replacing import hold
for letter, size in itertools.cycle([(b"a", 3_000_000), (b"b", 2_000_000)]):
    with hold(sys.argv[1], "file") as file:
        file.replace(letter * size)
    print(flush=True)
"""


@pytest.mark.parametrize("hard_linked", [False, True])
def test_after_kill_9_the_file_is_old_or_new(agent, scratch, hard_linked):
    path = scratch.write("file", b"b" * 2_000_000)
    if hard_linked:
        (scratch / "twin").hardlink_to(path)
    for spins in range(0, 400_000, 70_000):
        with subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE, env=scratch.env) as writer:
            writer.stdout.readline()
            sum(range(spins))
            writer.kill()
        # A hard-linked file is finished by a helper that outlives the writer.
        wait_until(lambda: path.read_bytes() in (b"a" * 3_000_000, b"b" * 2_000_000), 10 * hard_linked)
    agent.call("safe_write", file_path="file", content="done")
    assert sorted(os.listdir(scratch.root)) == ["file", "twin"][: 1 + hard_linked]


def test_a_write_that_runs_out_of_room_leaves_the_old_file(scratch):
    path = scratch.write("file", "old")

    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    # The empty environment keeps coverage out of the child, where the limit would cut its data file short.
    argv = [sys.executable, "-B", "-c", WRITER, path]
    done = subprocess.run(argv, env={}, preexec_fn=small_files_only, capture_output=True, check=False)
    assert b"File too large" in done.stderr
    assert path.read_text() == "old"
    assert os.listdir(scratch.root) == ["file"]
