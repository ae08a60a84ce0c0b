"""http, prompt and agent hooks."""

import json
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.agent import Agent
from tests.real_clients import mock_model
from tests.scratch import REPOSITORY, specific

REFUSES, AGREES = '{"ok": false, "reason": "too risky"}', '{"ok": true}'


def register(scratch, handler, model=None):
    scratch.configure(
        {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}, "settings": {"model": model}}
    )


@contextmanager
def serving(server):
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def endpoint(status, body):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.seen = self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return serving(server)


DENY = json.dumps(specific("PreToolUse", permissionDecision="deny", permissionDecisionReason="no"))


@pytest.mark.parametrize(
    ("status", "body", "text"),
    [
        (200, DENY, "BLOCKED: no"),
        (200, '{"decision": "deny", "reason": "no"}', "BLOCKED: no"),
        (200, '{"modifiedInput": {"command": "echo new"}}', "new\n"),
        (204, "", "hi\n"),
        (403, DENY, "got HTTP status 403"),
        (302, "", "got HTTP status 302"),
        (200, "OK", "something other than a JSON object"),
    ],
)
def test_an_http_hooks_answer_is_read_as_in_claude_code(scratch, status, body, text):
    with endpoint(status, body) as server:
        register(scratch, {"type": "http", "url": f"http://127.0.0.1:{server.server_port}/hook"})
        result = Agent(scratch).bash("echo hi")
    assert text in result.text
    assert ("warnings" in result.data) is (status > 299 or body == "OK")
    assert server.seen[1]["tool_input"] == {"command": "echo hi"}


def test_only_allowed_variables_expand_in_headers(scratch):
    with endpoint(200, "") as server:
        headers = {"Authorization": "Bearer ${KEY}", "X-Other": "[$OTHER]"}
        register(
            scratch,
            {
                "type": "http",
                "url": f"http://127.0.0.1:{server.server_port}",
                "headers": headers,
                "allowedEnvVars": ["KEY"],
            },
        )
        Agent(scratch, KEY="k", OTHER="o").bash("true")
    assert (server.seen[0]["Authorization"], server.seen[0]["X-Other"]) == ("Bearer k", "[]")


def test_an_endpoint_that_is_silent_or_gone_is_a_failure(scratch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/?key=hidden"
        register(scratch, {"type": "http", "url": url, "timeout": 0.3, "onFailure": "block"})
        assert "timed out" in Agent(scratch).bash("true").data["reason"]
    result = Agent(scratch).bash("true")
    assert "could not be reached" in result.data["reason"]
    assert "hidden" not in str(result) + str(scratch.audit())


@pytest.mark.parametrize("api", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("answer", "text"),
    [(REFUSES, "BLOCKED: too risky"), (f"Not {REFUSES}.\n```json\n{AGREES}\n```", "hi\n"), ("Hmm.", "got no")],
)
def test_a_prompt_hook_asks_the_configured_model(scratch, api, answer, text):
    with serving(mock_model.start([], answer=answer)) as model:
        url = f"http://127.0.0.1:{model.server_port}/v1"
        register(
            scratch, {"type": "prompt", "prompt": "Is $ARGUMENTS safe?"}, {"api": api, "url": url, "name": "small"}
        )
        result = Agent(scratch).bash("echo hi")
    assert text in result.text
    (request,) = model.requests
    assert (request["dialect"], request["body"]["model"]) == ({"openai": "chat"}.get(api, api), "small")
    assert '"tool_input":{"command":"echo hi"}' in request["body"]["messages"][-1]["content"]
    assert "tools" not in request["body"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_an_agent_hook_may_read_the_project_but_no_secret(scratch, api):
    scratch.write("notes.txt", "deploys are frozen")
    scratch.write(".env", "KEY=hunter2")
    scratch.write(scratch.home / "diary", "hunter2")
    reads = [{"name": "Read", "input": {"file_path": path}} for path in ("notes.txt", ".", ".env", "../../home/diary")]
    with serving(mock_model.start(reads, answer=REFUSES)) as model:
        register(
            scratch,
            {"type": "agent", "prompt": "Check."},
            {"api": api, "url": f"http://127.0.0.1:{model.server_port}/v1"},
        )
        assert Agent(scratch).bash("true").data["reason"] == "too risky"
    last = model.requests[-1]
    shown = mock_model.tool_results(last["dialect"], last["body"])
    assert shown[0] == "deploys are frozen"
    assert "notes.txt" in shown[1]
    assert "hunter2" not in str(model.requests)


def test_without_a_model_the_hook_fails_visibly(scratch):
    register(scratch, {"type": "prompt", "prompt": "Check."})
    assert "settings.model" in Agent(scratch).bash("true").data["warnings"][0]


NESTED_CLIENT = """
import os, sys
from mcp_augment.clients.caller import Caller
from mcp_augment.system.project_root import find_project
from mcp_augment.tools.toolbox import Toolbox

open("prompts", "a").write(sys.stdin.read() + "\\0")
env = {name: os.environ[name] for name in os.environ if sys.argv[1] == "all" or name in ("HOME", "PATH")}
toolbox = Toolbox(find_project(".", env, os.getcwd()))
list(toolbox.call("safe_bash", {"command": "touch nested"}, Caller("c"), lambda: False))
print('{"ok": false, "reason": "from the client"}')
"""


@pytest.mark.parametrize("variables", ["all", "few"])
def test_a_clients_own_command_can_be_the_model_and_does_not_recurse(scratch, variables):
    scratch.write("client.py", NESTED_CLIENT)
    register(scratch, {"type": "prompt", "prompt": "Check."}, {"command": [sys.executable, "client.py", variables]})
    assert Agent(scratch, PYTHONPATH=str(REPOSITORY / "src")).bash("true").data["reason"] == "from the client"
    assert (scratch / "nested").exists()
    assert (scratch / "prompts").read_text().count("\0") == 1
