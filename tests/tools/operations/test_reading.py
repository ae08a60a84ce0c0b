import os

import pytest


def read(agent, path, **arguments):
    return agent.call("safe_read", file_path=path, **arguments)


@pytest.mark.parametrize("content", ['a "b"\\n\n\ttab\r\nend', "one\n", "\n", "form\x0cfeed\u2028same line\n"])
def test_a_small_file_comes_back_exactly(agent, scratch, content):
    scratch.write("a.txt", content)
    result = read(agent, "a.txt")
    assert (result.text, result.data["content"], result.data["file_path"]) == (content, content, str(scratch / "a.txt"))


def test_an_empty_file_says_so(agent, scratch):
    scratch.write("empty")
    result = read(agent, "empty")
    assert (result.text, result.data["content"]) == ("(empty file)", "")


def test_offset_and_limit_count_lines_from_one(agent, scratch):
    scratch.write("a.txt", "1\n2\n3\n4\n")
    assert (
        read(agent, "a.txt", offset=2, limit=2).text
        == "2\n3\n[Lines 2 to 3 of 4. To go on, call safe_read with offset=4.]"
    )
    assert read(agent, "a.txt", offset="3", limit=2).text == "3\n4\n"
    assert "past the end of the file, which has 4 lines" in read(agent, "a.txt", offset=5).text
    assert read(agent, "a.txt", limit=0).is_error


@pytest.mark.parametrize(
    ("width", "lines", "encoding"), [(1, 5000, "utf-8"), (900, 1500, "utf-8"), (300, 2000, "utf-16")]
)
def test_following_the_pages_gives_the_whole_file(agent, scratch, width, lines, encoding):
    content = "".join(f"{n} {'é' * width}\n" for n in range(lines)) + "no newline"
    scratch.write("long.txt", content.encode(encoding))
    pages = [read(agent, "long.txt").data]
    while "next_offset" in pages[-1]:
        pages.append(read(agent, "long.txt", offset=pages[-1]["next_offset"]).data)
    assert len(pages) > 1
    assert "".join(page["content"] for page in pages) == content
    assert {page["total_lines"] for page in pages} == {lines + 1}


def test_a_very_long_line_is_cut_and_says_so(agent, scratch):
    scratch.write("wide.txt", "x" * 3_000_000 + "\nnext\n")
    result = read(agent, "wide.txt")
    assert len(result.text) < 40_000
    assert "Line 1 is cut" in result.text
    assert read(agent, "wide.txt", offset=result.data["next_offset"]).text == "next\n"


def test_what_is_not_a_text_file_gets_a_clear_error(agent, scratch):
    scratch.write("program", b"\x00\x01\x02" * 100)
    scratch.write("huge.png", b"\x89PNG\r\n\x1a\n" + bytes(6_000_000))
    (scratch / "folder").mkdir()
    os.mkfifo(scratch / "pipe")
    (scratch / "loop").symlink_to("loop")
    expected = {
        "program": "binary file",
        "huge.png": "the limit is",
        "folder": "is a folder",
        "pipe": "is a FIFO",
        "/dev/zero": "is a device",
        "missing": "File not found: missing",
        "loop": "symbolic links",
    }
    for path, words in expected.items():
        result = read(agent, path)
        assert (result.is_error, result.data["blocked"]) == (True, False)
        assert words in result.data["error"]
