"""Lists every built-in guard."""

from mcp_augment.guards import (
    database,
    deletes,
    files,
    git_discard,
    git_gates,
    git_history,
    house_style,
    infrastructure,
    secrets,
    self_protect,
    system,
)

# Among findings that are equally strict, the earlier guard's is shown first.
GUARDS = (
    deletes.DESTRUCTIVE_DELETE,
    files.PROTECTED,
    self_protect.SELF_PROTECT,
    files.OUTSIDE_PROJECT,
    secrets.SECRET_EXFILTRATION,
    system.SYSTEM,
    system.PIPE_TO_SHELL,
    system.PRIVILEGE,
    git_discard.DISCARD,
    git_history.HISTORY,
    git_history.FORCED_BRANCH_MOVE,
    git_gates.PUSH_WITHOUT_VERIFY,
    git_gates.GATE_BYPASS_ENV,
    database.DATABASE,
    infrastructure.CONTAINERS,
    infrastructure.CLOUD,
    infrastructure.PUBLISH,
    house_style.IN_PLACE_EDIT,
    house_style.HEREDOC,
    house_style.STDIN_INTERPRETER,
    house_style.COMPOSE_TEARDOWN,
    house_style.RUNAWAY_REGEX,
    house_style.STAGE_ALL,
)
