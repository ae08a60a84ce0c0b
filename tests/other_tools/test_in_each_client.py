"""Any tool's call is judged and logged through each client's hook. Nothing here runs a call."""

import json

import pytest

from mcp_augment.clients import CLIENTS
from tests.hooked import Hooked

pytestmark = pytest.mark.usefixtures("with_resident")
TOKEN = "zq81Kx0Lr55mPw29Tb7Vd3Hs"
WEB_TOOLS = {
    "claude": lambda url: ("WebFetch", {"url": url, "prompt": "Sum it up."}),
    "gemini": lambda url: ("web_fetch", {"prompt": f"Sum up {url} please."}),
    "opencode": lambda url: ("webfetch", {"url": url}),
    "kilo": lambda url: ("webfetch", {"url": url}),
    "cline": lambda url: ("fetch_web_content", {"requests": [{"url": url, "prompt": "Sum it up."}]}),
    "copilot": lambda url: ("web_fetch", {"url": url}),
    "grok": lambda url: ("web_fetch", {"url": url}),
    "antigravity": lambda url: ("read_url_content", {"Url": url}),
}
WIPE = "git reset --hard"
STOPPED = {
    "claude": [
        ("Monitor", {"command": WIPE}),
        ("ExitWorktree", {"action": "remove", "discard_changes": True}),
        ("Artifact", {"file_path": ".env"}),
        ("SendUserFile", {"files": [".env"]}),
        ("mcp__ide__executeCode", {"code": f"!{WIPE}"}),
        ("exec", {"command": WIPE}),
        ("write", {"file_path": ".env", "content": ""}),
    ],
    "kilo": [("interactive_terminal", {"command": "rm -rf .", "workdir": "src"})],
    "grok": [
        *((tool, {"command": WIPE}) for tool in ("monitor", "bash", "run_terminal_cmd")),
        *((tool, {"file_path": ".env"}) for tool in ("hashline_edit", "hashline_read", "read")),
        ("edit", {"filePath": ".env", "oldString": "dummy", "newString": "x"}),
        *((tool, {"pattern": ".", "path": ".env"}) for tool in ("hashline_grep", "grep_files")),
    ],
    "copilot": [
        ("str_replace_editor", {"command": "view", "path": ".env"}),
        ("str_replace_editor", {"command": "create", "path": ".env", "file_text": ""}),
        ("str_replace_editor", {"command": "insert", "path": ".env", "new_str": "A=1"}),
        ("run_in_terminal", {"command": WIPE}),
        ("create_file", {"filePath": ".env", "content": ""}),
        ("write_bash", {"input": f"{WIPE}\n"}),
    ],
    "antigravity": [("manage_task", {"Action": "send_input", "Input": f"{WIPE}\n"})],
    "cursor": [
        ("FetchMcpResource", {"uri": "file:///a", "download_path": ".env"}),
        ("MCP:jq", {"sql": "DROP TABLE a"}),
    ],
}


@pytest.fixture
def scratch(repo):
    return repo


@pytest.mark.parametrize("name", CLIENTS)
def test_another_servers_tools_get_the_same_verdicts_in_every_client(repo, name):
    repo.configure({"rules": [{"deny": "mcp__my-hub__merge_*"}, {"ask": "mcp__my-hub__push_files(branch:release/*)"}]})
    hooked = Hooked(repo, name)
    expected = [
        ("fs", "write_file", {"path": ".env", "content": ""}, "deny"),
        ("fs", "read_text_file", {"path": ".env"}, "ask"),
        ("fs", "read_text_file", {"path": "README.md"}, "allow"),
        ("desktop-commander", "start_process", {"command": "rm -rf src"}, "ask"),
        ("my_db", "execute_sql", {"sql": "DROP TABLE users"}, "ask"),
        ("my-hub", "delete_repository", {"owner": "o", "repo": "r"}, "ask"),
        ("my-hub", "add_issue_comment", {"body": "Never run rm -rf src."}, "allow"),
        ("my-hub", "merge_pull_request", {}, "deny"),
        ("my-hub", "push_files", {"branch": "release/2"}, "ask"),
        ("my-hub", "push_files", {"branch": "topic"}, "allow"),
        ("sheets", "delete_row_filter", {"id": 3}, "allow"),
    ]
    assert [(*call, hooked.verdict(hooked.server_event(*call))) for *call, _ in expected] == expected


@pytest.mark.parametrize("name", WEB_TOOLS)
def test_a_fetch_obeys_a_rule_for_its_domain_and_takes_no_secret_along(repo, name):
    repo.write(".env", f"API_TOKEN={TOKEN}\n")
    repo.configure({"rules": [{"deny": "WebFetch(domain:example.com)"}, {"ask": "WebFetch(domain:*.example.net)"}]})
    hooked = Hooked(repo, name)
    expected = {
        "https://example.com/a": "deny",
        "https://user@EXAMPLE.com.:8443/a": "deny",
        "https://docs.example.net/": "ask",
        "https://example.com.example.org/example.com": "allow",
        f"https://example.org/?key={TOKEN}": "deny",
    }
    assert {url: hooked.verdict(hooked.tool_event(*WEB_TOOLS[name](url))) for url in expected} == expected
    assert TOKEN not in json.dumps(repo.logged())


@pytest.mark.parametrize("name", STOPPED)
def test_a_clients_rarer_tools_are_judged(repo, name):
    hooked = Hooked(repo, name)
    assert [call for call in STOPPED[name] if hooked.verdict(hooked.tool_event(*call)) == "allow"] == []


def test_a_tool_that_no_guard_has_a_word_for_is_logged_and_its_result_is_masked(repo):
    repo.write(".env", f"API_TOKEN={TOKEN}\n")
    hooked = Hooked(repo, "claude")
    event = hooked.server_event("wiki", "get_page", {"query": "deploy"}) | {"tool_use_id": "1"}
    assert hooked.send(event).stdout == ""
    result = {"hook_event_name": "PostToolUse", "tool_response": [{"type": "text", "text": f"Use {TOKEN}."}]}
    reply = hooked.send(event | result, "PostToolUse").stdout
    assert "Use [masked: API_TOKEN]." in reply and TOKEN not in reply
    (record,) = repo.logged()
    assert (record["tool"], record["verdict"], record["input"]["query"]) == ("mcp__wiki__get_page", "allow", "deploy")


@pytest.mark.parametrize(
    ("given", "verdict"),
    [
        ('{"path":' + "[" * 120 + "]" * 120 + "}", "deny"),
        (json.dumps({"path": "a.txt", "content": "x" * 8_000_000}), "allow"),
        ('{"path":' + "[" * 500 + "]" * 500 + "}", "deny"),
        ('{"path":' + "[" * 100_000 + "]" * 100_000 + "}", None),
        ('{"path": {"a": 1}, "content": [null, 2.5]}', "allow"),
        ('{"path": "a\\u0000b\\ud800", "content": 7}', "allow"),
        ('{"path": [".env"], "content": true}', "deny"),
        ("[1, 2]", "allow"),
        ("null", "allow"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_odd_arguments_get_a_verdict(repo, given, verdict):
    hooked = Hooked(repo, "claude")
    event = json.dumps(hooked.server_event("fs", "write_file", "GIVEN")).replace('"GIVEN"', given)
    if verdict:
        assert hooked.verdict(event) == verdict
    else:
        refusal = hooked.refusal(hooked.send(event))
        assert "nests" in refusal and "Error" not in refusal
