"""The profile, as text. No Mac has run it."""

import re

from mcp_augment.sandbox import seatbelt
from mcp_augment.sandbox.backend import default_backend
from mcp_augment.sandbox.layout import lay_out


def profile_of(scratch, config):
    """The profile as it is passed, and its lines with the parameters filled in."""
    scratch.configure({"sandbox": config})
    policy = scratch.policy()
    flag, text, *given, end = seatbelt.arguments(lay_out(default_backend(policy).profile, scratch.project(), policy))
    assert (flag, end) == ("-p", "--")
    values = dict(word.removeprefix("-D").split("=", 1) for word in given)
    return text, [re.sub(r'\(param "(\w+)"\)', lambda match: values[match[1]], line) for line in text.splitlines()]


def test_it_denies_by_default_and_each_exception_follows_what_it_narrows(plain):
    plain.commit({})
    plain.write(".env")
    plain.put("home/.ssh/id_rsa")
    _, lines = profile_of(plain, {"writable": ["~/.cache"]})
    assert lines[:2] == ["(version 1)", "(deny default)"]
    opened = lines.index(f"(allow file-read* file-write* (subpath {plain.root}))")
    for name in (".git/hooks", ".git/config", ".mcp-augment", ".mcp.json", ".claude/settings.local.json"):
        assert lines.index(f"(deny file-write* (subpath {plain / name}))") > opened
    assert lines.index(f"(deny file-read* file-write* (subpath {plain / '.env'}))") > opened
    assert lines.index(f"(deny file-write-unlink (literal {plain / '.git'}))") > opened
    for path in (plain.home / ".ssh", plain.state):
        assert f"(deny file-read* file-write* (subpath {path}))" in lines
    assert f"(allow file-read* file-write* (subpath {plain.home / '.cache'}))" in lines


def test_the_network_is_allowed_only_when_it_is_on(plain):
    closed, opened = profile_of(plain, {})[0], profile_of(plain, {"network": True})[0]
    for text in ("network-outbound", "network-inbound", "(local ip", "com.apple.SecurityServer"):
        assert text in opened and text not in closed


def test_a_command_listens_where_it_writes_and_connects_only_to_listed_sockets(plain):
    _, lines = profile_of(plain, {"sockets": ["~/db.sock"]})
    assert f"(allow network-bind (local unix-socket (subpath {plain.root})))" in lines
    assert [line for line in lines if "network-outbound" in line] == [
        f"(allow network-outbound (remote unix-socket (subpath {plain.home / 'db.sock'})))"
    ]


def test_nothing_opens_the_environment_of_other_processes(plain):
    text, lines = profile_of(plain, {"network": True})
    assert lines.index("(deny process-info*)") < lines.index("(allow signal process-info* (target same-sandbox))")
    assert re.findall(r"\bsysctl-read\s*(\S*)", text) == ["(sysctl-name-prefix"]
    assert not [name for name in re.findall(r'sysctl-name\S* "(.*?)"', text) if "kern.procargs2.1".startswith(name)]


def test_keychains_and_the_passwords_of_browsers_are_hidden(plain):
    support = "home/Library/Application Support"
    names = (
        "Google/Chrome/Default/Login Data",
        "Microsoft Edge/Profile 2/Cookies",
        "Firefox/Profiles/a.default/key4.db",
    )
    hidden = [plain.put("home/Library/Keychains/a").parent, *(plain.put(f"{support}/{name}") for name in names)]
    plain.put(f"{support}/Google/Chrome/Default/Bookmarks")
    text = "\n".join(profile_of(plain, {})[1])
    assert all(f"(deny file-read* file-write* (subpath {path}))" in text for path in hidden) and "Bookmarks" not in text


def test_no_path_is_part_of_the_text(plain):
    secret = plain.write('a")) (allow default) ;\\\n/.env')
    text, lines = profile_of(plain, {})
    assert str(plain.base) not in text
    assert "allow default" not in text
    assert text.count("(") == text.count(")")
    assert f"(deny file-read* file-write* (subpath {secret}))" in lines
