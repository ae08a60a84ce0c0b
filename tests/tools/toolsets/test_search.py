import json
import sys

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.scratch import prints, specific

CONFIG = {"toolsets": ["search"], "masking": "off"}
SEARCHES = pytest.mark.parametrize("tool", ["search_text", "search_ast"])


@pytest.fixture
def agent(scratch):
    scratch.configure(CONFIG)
    return Agent(scratch)


def test_text_search_and_its_options(scratch, agent):
    scratch.commit({"a.py": "one\nNeedle(\nthree\n", "b/c.js": "needle\nneedle\n", ".gitignore": "out\n"})
    scratch.write("out/d.txt", "needle\n")

    def found(pattern, **options):
        return agent.call("search_text", pattern=pattern, **options).data["content"]

    assert found("need.e") == "b/c.js:1:needle\nb/c.js:2:needle"
    assert found("needle(", literal=True, ignore_case=True, context=1) == "a.py-1-one\na.py:2:Needle(\na.py-3-three"
    assert found("eedle", type="py") == found("eedle", glob="*.py") == found("eedle", path="a.py") == "a.py:2:Needle("
    assert found("needle", no_ignore=True, output_mode="count") == "b/c.js:2\nout/d.txt:1"
    assert found(r"one\nN", multiline=True, output_mode="files_with_matches") == "a.py"
    assert found("^out|refs/heads", hidden=True) == ".gitignore:1:out"
    assert "No matches" in agent.call("search_text", pattern="absent").text


def test_syntax_search_finds_code_and_not_comments(scratch, agent):
    scratch.write("a.py", "# print(0)\nprint(\n    1)\nlog(2)\n")
    for options in ({}, {"language": "python"}):
        assert agent.call("search_ast", pattern="print($A)", **options).text == "a.py:2:print(\na.py:3:    1)"
    assert "No matches" in agent.call("search_ast", pattern="absent($A)").text


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("search_text", {"pattern": "("}, "regex parse error"),
        ("search_text", {"pattern": "a", "type": "nonsense"}, "nonsense"),
        ("search_text", {"pattern": "a", "path": "missing"}, "neither a file nor a folder"),
        ("search_text", {"pattern": "a\0"}, "no NUL"),
        ("search_text", {"pattern": "a", "limit": 0}, "limit must be from 1"),
        ("search_text", {"pattern": "a", "output_mode": "all"}, "output_mode must be"),
        ("search_ast", {"pattern": "a", "language": "nonsense"}, "nonsense"),
        ("search_ast", {"pattern": "a", "rewrite": "b"}, "no argument 'rewrite'"),
        ("jq", {"filter": ".[", "file_path": "a.json"}, "syntax error"),
        ("jq", {"filter": ".", "file_path": "."}, "not a file"),
    ],
)
def test_bad_input_is_an_error(scratch, agent, tool, arguments, message):
    scratch.write("a.json", "{}")
    result = agent.call(tool, **arguments)
    assert result.is_error
    assert message in result.text


@SEARCHES
def test_closed_files_are_left_out_whatever_is_asked(scratch, tool):
    guards = {"shell.secret_exfiltration": {"extra_secret_paths": ["vault/"]}}
    scratch.configure(CONFIG | {"guards": guards, "rules": [{"deny": "Read(private/**)"}, {"ask": "Read(shy.py)"}]})
    closed = [".env", ".ssh/key", "vault/a.py", "private/a.py", "shy.py", scratch.state / "a.py"]
    for name in (*closed, "open.py"):
        scratch.write(name, "needle\n")
    links = [f"link{number}.py" for number in range(len(closed))]
    for link, name in zip(links, closed, strict=True):
        (scratch / link).symlink_to(name)
    (scratch / "door").symlink_to("vault")
    (scratch / "up").symlink_to(scratch.home)
    agent = Agent(scratch)

    def search(**options):
        return agent.call(tool, pattern="needle", hidden=True, no_ignore=True, **options).data.get("content", "")

    for mode in ("content", "files_with_matches"):
        for options in ({}, {"glob": "**"}, {"glob": "*.py"}, {"path": str(scratch.base)}):
            assert [line.split(":")[0] for line in search(output_mode=mode, **options).splitlines()] == ["open.py"]
        for path in (*closed, *links, "door", "up", "private"):
            assert search(output_mode=mode, path=str(path)) == ""


def test_a_search_aimed_at_a_secret_asks(scratch):
    scratch.configure({"toolsets": ["search"]})
    scratch.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    scratch.write("log.txt", "x" * 390 + "correct-horse-battery\n")
    scratch.write("credentials.json", '{"key": "correct-horse-battery"}')
    answers = [Answer("accept"), Answer("decline"), Answer("decline")]
    agent = Agent(scratch, person=lambda _: answers.pop())
    assert "correct" not in agent.call("search_text", pattern="horse", hidden=True).text
    assert agent.call("jq", filter=".", file_path="credentials.json").data["blocked"]
    assert agent.call("search_text", pattern="DB", path=".env").data["guard"] == "shell.secret_exfiltration"
    assert agent.call("search_text", pattern="DB", path=".env").text == ".env:1:DB_PASSWORD=correct-horse-battery"
    assert [(record["tool"], record["verdict"]) for record in scratch.audit()[:2]] == [
        ("search_text", "allow"),
        ("jq", "ask"),
    ]


def test_hooks_know_a_search_as_grep(scratch, agent):
    scratch.write("a.txt", "old\nnew\n")
    rewrite = prints(specific("PreToolUse", updatedInput={"pattern": "new"}))
    events = {"PreToolUse": rewrite, "PostToolUse": "cat > ../seen"}
    hooks = {e: [{"matcher": "Grep", "hooks": [{"type": "command", "command": c}]}] for e, c in events.items()}
    scratch.configure(CONFIG | {"hooks": hooks})
    assert agent.call("search_text", pattern="old").text == "a.txt:2:new"
    assert json.loads((scratch / "../seen").read_text())["tool_response"]["content"] == "a.txt:2:new"


def test_arguments_stay_arguments(scratch):
    scratch.configure(CONFIG)
    spy = scratch.script("bin/rg", f"touch {scratch.base}/ran")
    for name in ("-", "--version", "~", "$(touch ran)"):
        scratch.write(name, f"--pre={spy}\n")
    config = scratch.write(".rgrc", f"--pre={spy}\n")
    agent = Agent(scratch, RIPGREP_CONFIG_PATH=str(config), PATH=f"bin:{scratch.env['PATH']}")
    assert len(agent.call("search_text", pattern=f"--pre={spy}").text.splitlines()) == 4
    assert agent.call("search_text", pattern="pre", path="--version").text.startswith("--version:1:")
    assert agent.call("search_text", pattern="pre", path="-").text.startswith("./-:1:")
    assert "No matches" in agent.call("search_text", pattern="pre", glob=f"--pre={spy}").text
    scratch.write("a.js", "--i;\n")
    assert agent.call("search_ast", pattern="--i", language="js").text == "a.js:1:--i;"
    assert not list(scratch.base.rglob("ran"))


def test_the_projects_ast_grep_config_is_not_read(scratch, agent):
    scratch.write("sgconfig.yml", "customLanguages: [not, even, valid\n")
    scratch.write("a.py", "f(1)\n")
    assert agent.call("search_ast", pattern="f($A)").text == "a.py:1:f(1)"


@SEARCHES
def test_output_is_bounded_and_says_how_to_narrow_it(scratch, agent, tool):
    for number in range(120):
        scratch.write(f"many/{number:03}.py", "needle\n" * 2)
    scratch.write("wide/a.py", f"needle # {'x' * 3000}\n" * 500)
    many = agent.call(tool, pattern="needle", path="many")
    assert many.data["content"].splitlines()[-1] == "many/099.py:2:needle"
    assert "narrow it with path" in many.text
    assert not agent.call(tool, pattern="needle", path="many", limit=240).data["truncated"]
    wide = agent.call(tool, pattern="needle", path="wide", limit=2000)
    assert wide.data["truncated"]
    assert 19_000 < len(wide.text) < 21_000


def test_jq_queries_a_file_and_sees_nothing_else(scratch):
    scratch.configure(CONFIG)
    scratch.write("-a.json", '{"n": 1, "s": "x"}\n{"n": 2, "s": "y"}\n')
    scratch.write("other.json", '"sesame"')
    (scratch.home / ".jq").write_text('def mine: "sesame";')
    agent = Agent(scratch, PLAIN="sesame")

    def query(text, **options):
        return agent.call("jq", filter=text, file_path="-a.json", **options).text

    assert query(".s", raw=True) == "x\ny\n"
    assert query("def n: .n; map(n)", slurp=True, compact=True) == "[1,2]\n"
    assert query("-.n") == "-1\n-2\n"
    importing = 'import "other" as $o {search: "./"}; $o'
    for text in ("env", "$ENV", "mine", importing, f"# a comment\n{importing}"):
        assert "sesame" not in query(text)
    assert "cannot use import" in query(importing)


def test_an_endless_filter_is_ended(scratch, agent):
    scratch.write("a.json", "1")
    flood = agent.call("jq", filter="repeat(1)", file_path="a.json")
    assert (flood.is_error, flood.data["truncated"], len(flood.data["content"])) == (False, True, 20_000)
    arguments = {"filter": "until(false; .)", "file_path": "a.json"}
    assert "timed out after 0.2s" in agent.call("jq", **arguments, timeout=0.2).text
    looks = iter(range(1000))
    with pytest.raises(StopIteration) as stop:
        next(agent.toolbox.call("jq", arguments | {"timeout": 300}, agent.caller, lambda: next(looks) > 3))
    assert stop.value.value.text == "Error: cancelled"


def test_a_missing_program_gets_its_install_hint(scratch, monkeypatch):
    scratch.configure({"toolsets": ["search", "tmux"]})
    scratch.script("bin/sg", "touch ran")
    monkeypatch.setattr(sys, "executable", str(scratch / "bin/python"))
    agent = Agent(scratch, PATH=str(scratch / "bin"))
    assert "apt install ripgrep" in agent.call("search_text", pattern="a").text
    assert "ast-grep-cli" in agent.call("search_ast", pattern="a").text
    assert "brew install jq" in agent.call("jq", filter=".", file_path="a").text
    assert "brew install tmux" in agent.call("tmux_list").text
    assert "`search` lacks rg" in agent.call("doctor").text
    assert not (scratch / "ran").exists()
