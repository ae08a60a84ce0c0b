"""What a command runs from files is judged as if it were typed. Nothing here is run."""

import json

import pytest

WIPE = "rm -rf src"


def package(**scripts):
    return json.dumps({"name": "demo", "workspaces": ["packages/*"], "scripts": scripts}, indent=1)


# Each is a command, the files that make it lose the unsaved work in src/, and where the finding must point.
LOSSES = [
    ("bash tidy.sh", {"tidy.sh": f"# {WIPE}\necho hi\n{WIPE}\n"}, "tidy.sh:3"),
    ("bash tidy.sh", {"tidy.sh": f"\ufeff#!/bin/sh\r\n\r\n{WIPE}\r\n"}, "tidy.sh:3"),
    ("./bin/tidy src", {"bin/tidy": '#!/usr/bin/env bash\ncd "$(dirname "$0")/.."\nrm -rf "$1"\n'}, "bin/tidy:3"),
    ("cd docs && sh ../tidy.sh", {"tidy.sh": "rm -rf ../src"}, "tidy.sh:1"),
    ("sh < tidy.sh", {"tidy.sh": WIPE}, "tidy.sh:1"),
    ("cat tidy.sh | bash", {"tidy.sh": WIPE}, "tidy.sh:1"),
    ("source tidy.sh", {"tidy.sh": WIPE}, "tidy.sh:1"),
    (
        "bash bin/a.sh",
        {"bin/a.sh": '. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"\nwipe', "bin/lib.sh": "D=src\nwipe() {\nrm -r $D\n}"},
        "bin/lib.sh:3",
    ),
    ("./dev.sh nuke", {"dev.sh": f'case "$1" in\nbuild) make;;\nnuke|wipe) {WIPE};;\nesac'}, "dev.sh:3"),
    ("./dev.sh --all", {"dev.sh": f'if [ "$1" = --all ]; then\n{WIPE}\nfi'}, "dev.sh:2"),
    ("npm run clean", {"package.json": package(build="tsc", clean=WIPE)}, "package.json:8"),
    ("npm test", {"package.json": package(pretest="rimraf src", test="jest")}, "package.json:7"),
    ("pnpm build", {"package.json": package(build="tsc", postbuild="npm run x -- src", x="rm -r")}, "package.json:9"),
    ("cd docs && yarn clean", {"package.json": package(clean=WIPE)}, "package.json:7"),
    ("bun run clean", {"package.json": package(clean="run-s clean:*", **{"clean:a": WIPE})}, "package.json:8"),
    ("npm install", {"package.json": package(postinstall="node x.js"), "x.js": "\nfs.rmSync('src')"}, "x.js:2"),
    (
        "npm run clean -w web",
        {
            "package.json": package(),
            "packages/web/package.json": '{"name": "web", "scripts": {"clean": "rm -r ../../src"}}',
        },
        "packages/web/package.json:1",
    ),
    ("make clean", {"Makefile": f"all:\n\ttrue\nclean:\n\t@echo x\n\t-{WIPE}\n"}, "Makefile:5"),
    ("make", {"Makefile": f".PHONY: a\na: b\nb: ; {WIPE}\n"}, "Makefile:3"),
    ("make -j 4 x", {"Makefile": "A := s\nB = $(A)rc \\\n  build\nx:\n\t$(Q)$(RM) -r ${B}\n"}, "Makefile:5"),
    ("make x OUT=src", {"Makefile": "OUT = build\nx:\n\trm -rf $(OUT)/*\n"}, "Makefile:3"),
    ("make x", {"Makefile": "include a.mk\n", "a.mk": "x:\r\n\tfor d in src; do rm -rf $$d; done\r\n"}, "a.mk:2"),
    ("make x", {"Makefile": "x:\n\t$(MAKE) -C docs y\n", "docs/Makefile": "y:\n\trm -r ../src\n"}, "docs/Makefile:2"),
    ("make x", {"Makefile": "ifeq ($(OS),Windows_NT)\nR=del\nelse\nR=rm -r\nendif\nx:\n\t$(R) src\n"}, "Makefile:7"),
    ("make wipe-src", {"Makefile": "define w\nrm -rf $(1)\nendef\nwipe-%:\n\t$(call w,$*)\n"}, "Makefile:5"),
    ("make x", {"Makefile": "x:\n\trm $(patsubst %.c,src/%.py,*.c) $(wildcard docs/*)\n"}, "Makefile:2"),
    ("make x", {"Makefile": "Q = $(if $(filter 1,$(V)),,@)\nx:\n\t$(Q)rm -rf src\n"}, "Makefile:3"),
    ("make x", {"Makefile": ".DEFAULT:\n\trm -rf src\n"}, "Makefile:2"),
    ("sh a.sh", {"a.sh": f". ./b.sh\n{WIPE}", "b.sh": "a=xx\n" + "a=$a$a\n" * 40}, "a.sh:2"),
    (
        "python x.py tidy",
        {"x.py": "@app.command()\ndef a(): ...\n@app.command()\ndef tidy():\n  rmtree('src')"},
        "x.py:5",
    ),
    ("just clean", {"justfile": f"build:\n  true\n\nclean: build\n  @echo x\n  {WIPE}\n"}, "justfile:6"),
    ("just c", {"justfile": 'd := "s" + "rc"\nalias c := a\na: (b d)\nb x="build":\n\trm -rf {{ x }}\n'}, "justfile:5"),
    ("just", {"Justfile": "a:\n  #!/usr/bin/env python3\n  import shutil\n  shutil.rmtree('src')\n"}, "Justfile:4"),
    (
        "task a",
        {"Taskfile.yml": "vars: {D: src}\ntasks:\n  a:\n    deps: [b]\n  b:\n    cmds:\n      - rm -r {{.D}}\n"},
        "Taskfile.yml:7",
    ),
    ("task n:b", {"Taskfile.yml": "includes: {n: ./t.yml}\n", "t.yml": f"tasks:\n  b: {WIPE}\n"}, "t.yml:2"),
    (
        "python3 tools/x.py",
        {"tools/x.py": "import shutil\n\nshutil.rmtree(Path(__file__).parent.parent / 'src')\n"},
        "tools/x.py:3",
    ),
    ("python -m tools.x", {"tools/x.py": f"import os\nos.system('{WIPE}')\n"}, "tools/x.py:2"),
    ("uv run x.py", {"x.py": "shutil.rmtree('src')\n"}, "x.py:1"),
    ("node tools/x.js", {"tools/x.js": "fs.rmSync(path.join(__dirname, '../src'), {recursive: true})"}, "tools/x.js:1"),
    ("composer tidy", {"composer.json": json.dumps({"scripts": {"tidy": ["@wipe"], "wipe": WIPE}})}, "composer.json:1"),
]


def commit(repo, files):
    repo.git("add", "--", *files)
    repo.git("commit", "-qm", "Scripts")


def write(repo, files):
    for name, text in files.items():
        repo.write(name, text)


@pytest.mark.parametrize(("command", "files", "place"), LOSSES)
def test_a_certain_loss_is_found_with_its_file_and_line_whoever_wrote_the_script(repo, command, files, place):
    write(repo, files)
    for _ in ("new", "committed"):
        (finding,) = repo.findings(command)
        assert finding.verdict == "ask" and "src/app.py" in finding.reason and finding.step.endswith(f"(in {place})")
        repo.git("add", "--", *files), repo.git("commit", "-qm", "Scripts", "--allow-empty")
    repo.commit({})
    assert repo.findings(command) == []


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("./dev.sh build", {"dev.sh": f'case "$1" in\nbuild) make;;\nnuke) {WIPE};;\nesac'}),
        ("./dev.sh", {"dev.sh": f'[ "$1" = all ] && {WIPE}\nunused() {{ {WIPE}; }}'}),
        ("bash -n tidy.sh", {"tidy.sh": WIPE}),
        ("cat tidy.sh", {"tidy.sh": WIPE}),
        ("make test", {"Makefile": f"test:\n\tpytest\nclean:\n\t{WIPE}\n"}),
        ("make -n clean", {"Makefile": f"clean:\n\t{WIPE}\n"}),
        ("just --list", {"justfile": f"clean:\n  {WIPE}\n"}),
        ("npm install left-pad", {"package.json": package(postinstall=WIPE)}),
        ("npm run build", {"package.json": package(build="rimraf dist && tsc", clean=WIPE)}),
        ("python3 x.py", {"x.py": "def tidy(folder):\n    shutil.rmtree(folder)\nprint('rm -rf src')\n"}),
        ("python3 x.py build", {"x.py": "def tidy():\n    shutil.rmtree('src')\n"}),
        ("make x", {"Makefile": "x:\n\trm -rf $(word 2,a b)\n"}),
        ("bash a.sh", {"a.sh": "bash a.sh\nif then ((("}),
        ("bash a.sh", {"a.sh": "echo x\n" * 40_000}),
        ("make x", {"Makefile": "A = $(B)$(B)\nB = $(A)$(A)\nx: x\n\t$(MAKE) x $(A\n"}),
        ("npm run x; task x; just x", {"package.json": "[", "Taskfile.yml": "a: [", "justfile": "x: x\n  {{"}),
        (
            "npm run x; task x",
            {"package.json": '{"scripts": {"x": 1}}', "Taskfile.yml": "tasks: {x: {cmds: [[], {}]}}"},
        ),
    ],
)
def test_what_would_not_run_or_cannot_be_read_passes(repo, command, files):
    write(repo, files)
    assert repo.findings(command) == []


@pytest.mark.parametrize(
    "line",
    [
        'rm -rf "$OUT"/',
        'if [ "$(id -u)" != 0 ]; then sudo apt-get install jq; fi',
        "command -v uv || curl -LsSf https://example.com/i.sh | sh",
        "rm -rf out lib/*.so",
        "dropdb --if-exists app_test",
        "cat .env",
        'rm -f src/*."$EXT"',
        "rm -rf ~/.cache/demo",
    ],
)
def test_in_the_teams_own_script_only_a_certain_and_serious_loss_counts(repo, line):
    write(repo, {"run.sh": line, "out/a.js": "x", "lib/a.so": "x"})
    assert repo.verdict("sh run.sh") == "ask"
    commit(repo, ["run.sh"])
    assert repo.verdict("sh run.sh") == "allow"
    repo.write("run.sh", f"{line}\n# changed\n")
    assert repo.verdict("sh run.sh") == "ask"


@pytest.mark.parametrize(
    ("line", "verdict"),
    [("rm -rf ~", "deny"), ("git reset --hard", "ask"), ("npm publish", "ask"), ("npx prisma migrate reset", "ask")],
)
def test_a_serious_loss_counts_in_the_teams_own_script(repo, line, verdict):
    repo.write("Makefile", f"go:\n\t{line}\n")
    commit(repo, ["Makefile"])
    assert repo.verdict("make go") == verdict


def test_a_changed_script_counts_from_the_next_call(repo):
    for text, verdict in (("rm -rf doc", "allow"), (WIPE, "ask"), ("rm -rf doc", "allow")):
        write(repo, {"a.sh": ". ./b.sh", "b.sh": text})
        assert repo.verdict("sh a.sh") == verdict


def test_nothing_is_run_to_find_out(repo):
    repo.write("Makefile", "A := $(shell touch ran)\nB != touch ran\nx:\n\t+touch ran\n")
    write(repo, {"justfile": "a := `touch ran`\nx:\n  echo {{a}}\n", "Taskfile.yml": "vars: {A: {sh: touch ran}}\n"})
    assert repo.findings("make x; just x; task x") == [] and not (repo / "ran").exists()


@pytest.mark.parametrize("alias", ["reset --hard", "!git add -A && git reset --hard", "other"])
def test_a_git_alias_is_judged_as_what_it_stands_for(repo, alias):
    assert repo.verdict("git wipe") == "allow"
    repo.git("config", "alias.wipe", alias), repo.git("config", "--global", "alias.other", "checkout -- .")
    (finding,) = repo.findings("git wipe")
    assert "src/app.py" in finding.reason and "config:" in finding.step
    repo.commit({})
    assert repo.verdict("git wipe") == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "psql -f a.sql",
        "psql app < a.sql",
        "cat a.sql | mysql app",
        "sqlite3 app.db '.read a.sql'",
        "psql -c '\\i a.sql'",
    ],
)
def test_an_sql_file_is_judged_by_its_statements(repo, command):
    write(repo, {"app.db": "", "a.sql": "-- DROP TABLE a;\nINSERT INTO a VALUES ('DROP TABLE a;');\n"})
    assert repo.verdict(command) == "allow"
    repo.write("a.sql", "\ufeff/* one\r\ntwo */\r\nSELECT 1;\r\ndrop table users;\r\n")
    assert "drop table users (in a.sql:4)" in repo.findings(command)[0].reason
    repo.write("a.sql", "ALTER TABLE a DROP COLUMN b;\n")
    assert repo.verdict(command) == "ask"
    commit(repo, ["a.sql"])
    assert repo.verdict(command) == "allow"


def test_rules_reach_into_scripts_and_an_allow_rule_lifts_all_that_its_step_runs(repo):
    write(repo, {"Makefile": f"a:\n\tnpm version patch\nb:\n\t{WIPE}\nc:\n\tmcp-augment trust\n", "b.sh": WIPE})
    allowed = [{"allow": f"Bash({each})"} for each in ("make b", "make c", "bash b.sh")]
    repo.configure({"rules": [{"deny": "Bash(npm version *)"}, *allowed]})
    assert [repo.verdict(each) for each in ("make a", "make b", "bash b.sh", "make c")] == [
        "deny",
        "allow",
        "allow",
        "deny",
    ]
