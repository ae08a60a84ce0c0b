import copy
import json
import random
import re

import pytest

from mcp_augment.core import ConfigError
from mcp_augment.install.settings_file import SettingsFile

SERVER = {"command": "sh", "args": ["-c", 'a "b" // c'], "headers": {"A": "b"}, "on": True}
AWKWARD = ["http://a/*b*/", 'quote " and \\', "a,]", "é ☃ \u2028", "", "}", 0, 1.5, True, None]


def random_json(rng, depth, style, marks):
    """Text with comments and blanks wherever JSON allows a space, and the data in it."""

    def gap():
        if rng.random() < style["comments"]:
            marks.append(f"note{len(marks)}.")
            return rng.choice([f' /* {marks[-1]} ", */', f' // {marks[-1]} "]{style["newline"]}'])
        return rng.choice(["", "", " "]) if style["comments"] else ""

    if depth and (depth > 2 or rng.random() < 0.4):
        value = rng.choice(AWKWARD)
        return json.dumps(value, ensure_ascii=False), value
    is_list, is_tall = depth and rng.random() < 0.5, rng.random() < 0.7
    pairs = [random_json(rng, depth + 1, style, marks) for _ in range(rng.randrange(4))]
    line = (style["newline"] + style["indent"] * (depth + 1)) if is_tall else ""
    parts = [line + gap() + ("" if is_list else f'"k{n}"{gap()}: ') + text + gap() for n, (text, _) in enumerate(pairs)]
    inside = ",".join(parts) + "," * (bool(pairs) and style["trailing"]) + gap()
    inside += (style["newline"] + style["indent"] * depth) if is_tall and pairs else ""
    values = [value for _, value in pairs]
    return (f"[{inside}]", values) if is_list else (f"{{{inside}}}", {f"k{n}": v for n, v in enumerate(values)})


def containers(value, keys=()):
    if isinstance(value, dict | list):
        yield keys, value
    if isinstance(value, dict):
        for key, each in value.items():
            yield from containers(each, (*keys, key))


@pytest.mark.parametrize("comments", [0, 0.25])
def test_json_edits_change_only_what_they_name(comments):
    rng = random.Random(6)
    for _ in range(600):
        newline, marks = rng.choice(["\n", "\r\n"]), []
        style = {"comments": comments, "newline": newline, "trailing": rng.random() < 0.3}
        text, data = random_json(rng, 0, style | {"indent": rng.choice(["  ", "    ", "\t"])}, marks)
        content = rng.choice([b"", b"\xef\xbb\xbf"]) + (text + newline).encode()
        settings, expected = SettingsFile(content, "a.json"), copy.deepcopy(data)
        assert settings.data == data
        keys, holder = rng.choice(list(containers(expected)))
        if isinstance(holder, list):
            key = len(holder)
            settings.append(keys, SERVER)
            holder.append(SERVER)
        else:
            key = "ours"
            settings.put((*keys, key), SERVER)
            holder[key] = SERVER
        grown = settings.content()
        assert SettingsFile(grown, "a.json").data == expected
        remaining = iter(grown)
        assert all(byte in remaining for byte in content)
        assert newline == "\n" or not re.search(rb"(?<!\r)\n", grown)

        settings.remove(keys, key, keep=[keys])
        assert SettingsFile(settings.content(), "a.json").data == data
        assert all(mark.encode() in settings.content() for mark in marks)
        assert comments or settings.content() == content

        # Ours is no longer last once others have added theirs.
        settings, key = SettingsFile(grown, "a.json"), rng.choice(range(len(holder)) if key != "ours" else list(holder))
        settings.remove(keys, key, keep=[keys])
        del holder[key]
        assert SettingsFile(settings.content(), "a.json").data == expected


TOP = ['model = "x"  # top1.', "# top2.", "", 'text = """\n[not.a.table]\n# nor a comment\n"""', "list = [\n  1,\n]"]
SERVERS = ["mcp_servers = { a = { command = 'a' } }", "mcp_servers.a.command = 'a'"]
TABLES = [
    "# about a.\n[mcp_servers.a]\ncommand = 'a' # inline.",
    "[mcp_servers.b]\ncommand = 'b'\n[mcp_servers.b.env]\nA = '1'",
    "# about features.\n[features]\n  web = true",
    '\n# about p.\n[projects."/a b"]\ntrust_level = "trusted"',
    "[[rows]]\nn = 1\n[[rows]]\nn = 2",
]


def test_toml_edits_change_only_what_they_name():
    rng = random.Random(6)
    for _ in range(100):
        top, tables = rng.sample(TOP, rng.randrange(5)), rng.sample(TABLES, rng.randrange(5))
        if not any("mcp_servers" in table for table in tables) and rng.random() < 0.5:
            top.append(rng.choice(SERVERS))
        newline = rng.choice(["\n", "\r\n"])
        text = "\n".join([*top, *tables]) + rng.choice(["", "\n"])
        settings = SettingsFile(text.replace("\n", newline).encode(), "a.toml")
        data, has_crlf = copy.deepcopy(settings.data), b"\r" in settings.content()
        settings.put(("mcp_servers", "mcp-augment"), SERVER)
        settings.put(("features", "shell_tool"), False)
        later = f"{newline}# about later.{newline}[later]{newline}" * (rng.random() < 0.5)
        settings = SettingsFile(settings.content() + later.encode(), "a.toml")
        settings.put(("mcp_servers", "mcp-augment"), SERVER | {"on": False})
        assert SettingsFile(settings.content(), "a.toml").data["mcp_servers"]["mcp-augment"] == SERVER | {"on": False}
        assert not (has_crlf and re.search(rb"(?<!\r)\n", settings.content()))
        settings.remove(("mcp_servers",), "mcp-augment")
        settings.remove(("features",), "shell_tool")
        assert SettingsFile(settings.content(), "a.toml").data == data | ({"later": {}} if later else {})
        kept = [line.replace(" ", "") for line in settings.content().decode().splitlines() if line]
        assert kept == [line.replace(" ", "") for line in (text + later).splitlines() if line]


def test_an_addition_follows_the_files_own_layout():
    settings = SettingsFile(b'{\r\n\t"a": [1],\r\n\t"b": 2, // why\r\n}\r\n', "a.jsonc")
    settings.append(["a"], "x")
    settings.put(["c", "d"], 3)
    assert settings.content() == b'{\r\n\t"a": [1, "x"],\r\n\t"b": 2, // why\r\n\t"c": {\r\n\t\t"d": 3\r\n\t},\r\n}\r\n'


def test_a_comment_keeps_the_object_that_held_only_ours():
    settings = SettingsFile(b'{\n  "mcp": {\n    // later: github\n    "ours": 1\n  }\n}\n', "a.jsonc")
    settings.remove(["mcp"], "ours")
    assert settings.content() == b'{\n  "mcp": {\n    // later: github\n  }\n}\n'


def test_a_removal_that_would_uncover_a_repeated_key_is_refused():
    with pytest.raises(ConfigError, match=r"a\.json: has a repeated key"):
        SettingsFile(b'{"a": 1, "b": 1, "a": 2}', "a.json").remove([], "a")


def test_a_table_goes_with_its_blank_line_among_mixed_line_ends():
    settings = SettingsFile(b"a = 1\r\nb = 2\n", "a.toml")
    settings.put(["servers", "ours"], {"on": True})
    settings.remove(["servers"], "ours")
    assert settings.content() == b"a = 1\r\nb = 2\n"
