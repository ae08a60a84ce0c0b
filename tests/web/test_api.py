"""The page's routes, without a browser."""

import json
import os
import urllib.request
from urllib.parse import urlsplit

import pytest

from mcp_augment.audit.writing import log_path, stamp
from mcp_augment.web.api import Api


def test_the_released_routes_keep_their_shapes(scratch, agent, address):
    def call(route, body=None):
        url, data = urlsplit(address), None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {url.fragment}"}
        request = urllib.request.Request(f"http://{url.netloc}/api/{route}", data, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=20) as response:
            return json.load(response)

    agent.write("a.txt", "text")
    assert call("changes").keys() >= {"questions", "activity", "policy", "history", "agents"}
    found = call("activity?verdict=allow&text=a.txt")
    assert (found["total"], found["clients"], found["records"][0]["tool"]) == (1, ["test"], "safe_write")
    (step,) = call("history")["steps"]
    assert call("undo", {"id": step["id"], "plan_hash": call("undo/preview", {"id": step["id"]})["plan_hash"]})[
        "message"
    ]
    assert not (scratch / "a.txt").exists()
    call("agents/pause", {"reason": "why"})
    assert call("agents")["paused"]["reason"] == "why"
    assert (call("agents/resume", {})["was_paused"], call("agents")["paused"]) == (True, None)


@pytest.fixture
def api(scratch):
    api = Api(scratch.project())
    yield api
    api.index.close()


def test_a_long_log_is_paged_and_searched_to_its_end_across_a_rotation(scratch, agent, api):
    agent.bash("true")
    path, (template,) = log_path(scratch.project()), scratch.audit()
    with open(path, "w", encoding="utf-8") as file:
        for number in range(6000):
            own = {"id": f"{number:08x}", "time": stamp(1e9 + number * 600), "input": {"command": f"echo n{number}."}}
            print(json.dumps(template | own), "\ndamaged" * (number == 5), file=file)
    assert api.views["timeline"]({"text": "n0."})["total"] == 1
    os.rename(path, f"{path}.1")
    agent.bash("echo after")
    os.remove(f"{path}.1")
    last = api.views["activity"]({"offset": "6000"})
    assert (last["total"], [each["input"]["command"] for each in last["records"]]) == (6001, ["echo n0."])
    assert api.views["timeline"]({"offset": "6000"})["prompts"][0]["time"].startswith("2001")


def test_a_project_that_no_agent_has_worked_in_cannot_be_named(scratch, api):
    with pytest.raises(Exception, match="No agent has worked in /etc"):
        api.actions["agents/pause"]({"project": "/etc"})
