import pytest

NOT_UTF8 = {
    "cp1251": "привет".encode("cp1251"),
    "cp1252": "café crème".encode("cp1252"),
    "shift_jis": "表示ソフト".encode("shift_jis"),
    "gbk": "中文丂内容".encode("gbk"),
    "one stray byte": "café ".encode() + b"\xff",
    "a stray byte after a mark": b"\xef\xbb\xbf\xff",
}


@pytest.fixture(params=NOT_UTF8.values(), ids=NOT_UTF8)
def legacy(request, scratch):
    """A file that is not UTF-8, and its bytes."""
    data = request.param + b"\r\nname = old\r\nend\r\n"
    return scratch.write("a.txt", data), data


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_with_a_byte_order_mark_is_decoded_and_keeps_its_encoding(agent, scratch, codec):
    path = scratch.write("a.txt", "\ufeffun café\r\nà 2 euros\r\n".encode(codec))
    assert agent.read("a.txt").text == "un café\r\nà 2 euros\r\n"
    agent.edit("a.txt", "café\nà", "日本\nou\nà")
    assert path.read_bytes() == "\ufeffun 日本\r\nou\r\nà 2 euros\r\n".encode(codec)
    agent.write("a.txt", "déjà vu")
    assert path.read_bytes() == "\ufeffdéjà vu".encode(codec)


def test_a_read_says_that_the_file_is_not_utf8(agent, legacy):
    result = agent.read("a.txt")
    assert "\ufffd" in result.data["content"] and "name = old\r\n" in result.data["content"]
    assert "not UTF-8" in result.data["note"] and "iconv" in result.text


def test_a_bad_byte_far_into_a_file_is_named_on_its_page_and_stops_a_write(agent, scratch):
    data = b"plain line\n" * 50_000 + b"caf\xe9\n" + b"plain line\n" * 5000
    path = scratch.write("a.txt", data)
    assert "UTF-8" not in agent.read("a.txt").text
    note = agent.read("a.txt", offset=50_000).data["note"]
    assert "not UTF-8" in note and "offset=52000" in note
    assert "line 50,001" in agent.write("a.txt", "café").data["error"]
    assert path.read_bytes() == data


def test_an_ascii_edit_keeps_every_other_byte(agent, legacy):
    path, data = legacy
    assert not agent.edit("a.txt", "old\nend", "new\nmore\nend").is_error
    assert path.read_bytes() == data.replace(b"old", b"new\r\nmore")


@pytest.mark.parametrize(("old", "new"), [("old", "café"), ("café", "tea"), ("\ufffd", "x"), ("old", "\ufffd")])
def test_an_edit_that_needs_the_encoding_is_refused(agent, legacy, old, new):
    path, data = legacy
    error = agent.edit("a.txt", old, new).data["error"]
    assert "a.txt is not UTF-8" in error and "iconv" in error
    assert path.read_bytes() == data


def test_a_write_neither_stores_a_lossy_read_nor_changes_the_encoding(agent, legacy):
    path, data = legacy
    assert "would be lost" in agent.write("a.txt", agent.read("a.txt").data["content"]).data["error"]
    assert "encoding is unknown" in agent.write("a.txt", "café").data["error"]
    assert path.read_bytes() == data
    assert not agent.write("a.txt", "plain").is_error


@pytest.mark.parametrize(
    ("codec", "text", "old"),
    [("shift_jis", "表n", "\\n"), ("gbk", "丂x", "@x"), ("big5", "功", "\\"), ("gb18030", "\x80", "0")],
)
def test_a_match_that_may_begin_inside_a_character_is_refused(agent, scratch, codec, text, old):
    data = f"a {old}\r\n{text}\r\n".encode(codec)
    path = scratch.write("a.txt", data)
    assert "on line 2" in agent.edit("a.txt", old, "_", replace_all=True).data["error"]
    assert path.read_bytes() == data
    agent.edit("a.txt", f"a {old}", "b")
    assert path.read_bytes() == f"b\r\n{text}\r\n".encode(codec)


def test_a_match_that_no_encoding_joins_to_the_byte_before_it_is_edited(agent, scratch):
    path = scratch.write("a.txt", '"café" £5\n'.encode("cp1252"))
    agent.edit("a.txt", "5", "6")
    agent.edit("a.txt", '" ', '", ')
    assert path.read_bytes() == '"café", £6\n'.encode("cp1252")


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_utf16_without_a_mark_is_not_guessed(agent, scratch, codec):
    path = scratch.write("a.txt", "un café\n".encode(codec))
    assert "without a byte order mark" in agent.read("a.txt").data["error"]
    assert "without a byte order mark" in agent.edit("a.txt", "u", "x").data["error"]
    assert path.read_bytes() == "un café\n".encode(codec)
    assert "It is now UTF-8" in agent.write("a.txt", "thé").text


def test_damaged_utf16_is_named_and_not_written_back(agent, scratch):
    data = "\ufeffun café".encode("utf-16-le") + b"x"
    path = scratch.write("a.txt", data)
    result = agent.read("a.txt")
    assert "not valid UTF-16" in result.text
    assert agent.write("a.txt", result.data["content"]).is_error
    assert "not valid utf-16" in agent.edit("a.txt", "un", "le").data["error"]
    assert path.read_bytes() == data


def test_a_real_replacement_character_is_ordinary_text(agent, scratch):
    path = scratch.write("a.txt", "a \ufffd\n")
    assert agent.read("a.txt").text == "a \ufffd\n"
    agent.edit("a.txt", "\ufffd", "é\ufffd")
    assert path.read_bytes() == "a é\ufffd\n".encode()


def test_a_large_utf8_file_can_be_replaced_wherever_its_characters_fall(agent, scratch):
    path = scratch.write("a.txt", "a" + "é" * 5_000_001)
    agent.write("a.txt", "thé")
    assert path.read_bytes() == "thé".encode()
