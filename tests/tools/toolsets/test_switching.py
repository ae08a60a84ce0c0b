import asyncio
import re

import pytest

from mcp_augment.clients.tools import OUR_TOOLS
from mcp_augment.tools.toolsets import TOOLSETS, switched_on, tools_of
from tests.over_http import TOKEN, http_server, with_client
from tests.scratch import REPOSITORY
from tests.wire import ERAS, MODERN, Wire


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("toolsets: [search, tmux]", ["search", "tmux"]),
        ("toolsets: search", ["search"]),
        ("toolsets:\n  tmux:\n  search: off", ["tmux"]),
        ("toolsets: {search: {}, tmux: on}", ["search", "tmux"]),
        ("toolsets: []", []),
        ("toolsets: off", []),
    ],
)
def test_each_form_of_the_config(scratch, text, names):
    scratch.configure(text)
    assert (switched_on(scratch.policy()), scratch.policy().notices) == (names, ())


def test_a_misspelt_or_untrusted_toolset_stays_off(scratch):
    scratch.configure("toolsets: [serch, tmux]", trust=False)
    assert "search" in scratch.policy().errors[0]
    assert switched_on(scratch.policy()) == []


@pytest.mark.parametrize("protocol", ERAS)
def test_a_running_server_follows_trust_and_tells_the_client(scratch, protocol):
    scratch.write("a.txt", "needle\n")
    with Wire(scratch, protocol) as wire:

        def listed():
            return {tool["name"] for tool in wire.request("tools/list")["result"]["tools"]}

        assert wire.greeting["capabilities"]["tools"]["listChanged"]
        if protocol == MODERN:
            wire.begin("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        before = listed()
        assert "add `toolsets: [search]`" in wire.call("search_text", pattern="needle").text
        scratch.configure("toolsets: [search]")
        wire.take(lambda message: message.get("method") == "notifications/tools/list_changed", 20)
        assert listed() - before == {tool.name for tool in TOOLSETS["search"].tools}
        assert wire.call("search_text", pattern="needle").text == "a.txt:1:needle"
        scratch.configure("toolsets: []")
        assert listed() == before
        assert wire.call("search_text", pattern="needle").is_error


def test_a_client_over_http_is_told_too(scratch):
    told = asyncio.Event()

    async def notice(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            told.set()

    async def work(client):
        await client.list_tools()
        scratch.configure("toolsets: [tmux]")
        await asyncio.wait_for(told.wait(), 20)
        return [tool.name for tool in (await client.list_tools()).tools]

    with http_server(scratch, MCP_AUGMENT_TOKEN=TOKEN) as port:
        assert "tmux_send" in with_client(port, "legacy", work, message_handler=notice)


def test_every_tool_is_documented_and_known_to_the_native_hook(scratch):
    scratch.configure({"toolsets": list(TOOLSETS)})
    tools = tools_of(scratch.policy())
    assert list(tools) == [tool.name for toolset in TOOLSETS.values() for tool in toolset.tools]
    assert set(tools) <= OUR_TOOLS
    rows = (REPOSITORY / "docs/reference/tools.md").read_text().splitlines()
    for tool in tools.values():
        (row,) = [row for row in rows if row.startswith(f"| `{tool.name}` |")]
        assert re.findall(r"`(\w+)`", row.split("|")[2]) == list(tool.parameters)
