"""The guard `shell.unseen_input`, for clients that type into a running program and tell no hook.

Codex's hook is not told whether a command gets a terminal, so every bare start is stopped. The examples assume Codex.
"""

from collections.abc import Iterator
from itertools import pairwise

from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import entry_for, has_flag, matches
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.step import Step

# Text gets to a program in one of these by a command, such as `tmux send-keys`, which is judged.
_MULTIPLEXERS = names("tmux screen")


def check(parsed: ParsedCall) -> Iterator[Objection]:
    for step in parsed.steps if parsed.has_unseen_input else ():
        prompt = entry_for(step.program).prompt
        if prompt and _opens_a_prompt(step) and _has_the_clients_input(step):
            reason = (
                f"This starts {step.program} with nothing to run, and what is typed into it later cannot be checked."
            )
            yield Objection("deny", step, reason, f"Give it the work in the same call, as in `{prompt.example}`.")


def _opens_a_prompt(step: Step) -> bool:
    """Only if every argument is known to leave it at its prompt. Any other may give it something to do."""
    entry = entry_for(step.program)
    assert entry.prompt is not None
    prompt, valued = entry.prompt, names(entry.prompt.value_options)
    words = [word.lower() for word in step.arguments] if entry.single_dash else step.arguments
    # In `mysql -p -e QUERY`, the -p has no value. A dash alone stands for the input.
    words = [
        word for word, after in pairwise((*words, "-")) if word != "-" and not (word in valued and after[:1] == "-")
    ]
    options = read_options(words, prompt.value_options, one_dash=entry.single_dash)
    return (
        len(options.operands) <= prompt.max_operands
        and {flag for flag, _ in options.flags} <= valued | names(prompt.options)
        and matches(prompt.when, step.program, words)
        and not matches(prompt.unless, step.program, words)
    )


def _has_the_clients_input(step: Step) -> bool:
    """Whether no pipe, file or wrapper stands between the client and the step's standard input."""
    chain = [step, *step.wrappers()]
    if any(each.stdin or any(redirect.operator[0] == "<" for redirect in each.redirects) for each in chain):
        return False
    for inner, wrapper in pairwise(chain):
        own = wrapper.argv[: -len(inner.argv)] if wrapper.argv[-len(inner.argv) :] == inner.argv else wrapper.argv
        if not wrapper.only_wraps or wrapper.program in _MULTIPLEXERS or has_flag(own, "-d --detach"):
            return False
    return True


UNSEEN_INPUT = Guard(
    "shell.unseen_input",
    "Starting a shell, REPL, database console or `ssh` with nothing to run. It applies only to the shell tools of "
    "Codex and Cursor, which can then type into the program unchecked.",
    check,
    stops=("bash", "python3 -i", "psql -h localhost shop", "ssh box", "docker exec -it web sh"),
    passes=("bash -c ls", "python3 app.py", "psql shop -c 'SELECT 1'", "echo uptime | ssh box", "node --version"),
    recommended="deny",
    at_stake="It could do anything that the user can, and undo covers only the project.",
)
