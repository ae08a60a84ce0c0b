"""The model-labelled examples in programs' entries. All are judged and none is run."""

import pytest

from mcp_augment.core import strictest
from mcp_augment.guards.registry import GUARDS
from mcp_augment.programs.loading import catalogue
from mcp_augment.programs.matching import program_name

# The names in `same_for` share their entry with the name before them.
ENTRIES = dict({id(entry): (name, entry) for name, entry in reversed(catalogue().entries.items())}.values())
each_entry = pytest.mark.parametrize("name", sorted(ENTRIES))


def verdict_and_guards(repo, command):
    findings = repo.findings(command)
    # What a refused command would also kill depends on the processes that happen to run.
    ignored = {"shell.broad_kill"} if strictest(findings) == "deny" else set()
    return strictest(findings), {finding.guard for finding in findings} - ignored


def is_entry(word, entry):
    return catalogue().entries.get(program_name(word)) is entry


def with_option_inserted(command, entry):
    """The command once for each option that takes a value, put straight after the program or a parent subcommand."""
    words = command.split(" ")
    position = next((index for index, word in enumerate(words) if is_entry(word, entry)), None)
    if position is None:
        return
    if entry.short_for:
        program, *path = entry.short_for.split()
        entry = catalogue().entries[program]
        for word in path:
            entry = entry.subcommands[word]
    while entry and position < len(words) - 1:
        position += 1
        # The other options of a wrapper, an interpreter or a file tool are meant to change what it does.
        if entry.subcommands or not (entry.runs or entry.interpreter or entry.files):
            code = entry.interpreter.code.split() if entry.interpreter else []
            for option in sorted(set(entry.value_options.split()) - set(code)):
                yield " ".join((*words[:position], option, "x", *words[position:]))
        entry = entry.subcommands.get(words[position])


@each_entry
def test_an_entry_stops_its_examples_and_passes_its_lookalikes(shared_repo, name):
    entry = ENTRIES[name]
    assert entry.passes
    assert entry.stops or entry.read_only or entry.read_only_unless
    for command in entry.stops:
        verdict, guards = verdict_and_guards(shared_repo, command)
        assert verdict in ("ask", "deny"), command
        assert "shell.unreadable" not in guards, command
    assert [command for command in entry.passes if shared_repo.findings(command)] == []


@each_entry
def test_each_guarded_use_has_an_example_that_gets_its_reason(shared_repo, name):
    findings = [finding for command in ENTRIES[name].stops for finding in shared_repo.findings(command)]
    for use in ENTRIES[name].guard:
        assert any(finding.guard == use.name and finding.reason.startswith(use.reason) for finding in findings), use
    assert [f for f in findings if "check itself failed" in f.reason or not f.instead.endswith(".")] == []


@pytest.mark.parametrize("name", sorted(name for name, e in ENTRIES.items() if e.subcommands or e.guard or e.short_for))
def test_an_option_before_the_subcommand_does_not_change_the_verdict(shared_repo, name):
    entry = ENTRIES[name]
    for command in (*entry.stops, *entry.passes):
        expected = verdict_and_guards(shared_repo, command)
        variants = with_option_inserted(command, entry)
        assert [each for each in variants if verdict_and_guards(shared_repo, each) != expected] == []


def test_options_are_inserted_at_every_level():
    variants = set(with_option_inserted("docker compose down -v", ENTRIES["docker"]))
    assert {"docker --context x compose down -v", "docker compose -f x down -v"} <= variants


@pytest.mark.parametrize("options", ["", "-a x", "--app=x", "--unlisted x", "--unlisted", "-a ssh", "--debug -a x"])
def test_no_option_hides_a_wrapped_command(shared_repo, options):
    assert shared_repo.guards(f'flyctl {options} ssh console -C "git push --force"') == ["git.history"]


def test_every_command_that_an_entry_suggests_passes(shared_repo):
    advice = {use.instead for entry in ENTRIES.values() for use in entry.guard}
    assert [command for text in advice for command in text.split("`")[1::2] if shared_repo.findings(command)] == []


def test_entries_name_only_guards_that_exist():
    assert {use.name for entry in ENTRIES.values() for use in entry.guard} <= {guard.name for guard in GUARDS}
