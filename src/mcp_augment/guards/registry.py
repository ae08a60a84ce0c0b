"""Lists every built-in guard. `descriptions.toml` has a summary and examples for each."""

from mcp_augment.config.models.guards import SecretOptions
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
from mcp_augment.guards.guard import Guard

# Among findings that are equally strict, the earlier guard's is shown first.
GUARDS = (
    Guard("shell.destructive_delete", deletes.check, "graded", needs="change"),
    Guard("files.protected", files.check_protected, "deny", needs="change"),
    Guard("self.protect", self_protect.check, "deny", needs="call"),
    Guard("files.outside_project", files.check_outside, "ask", needs="change"),
    Guard("shell.secret_exfiltration", secrets.check, "graded", needs="call", options=SecretOptions),
    Guard("shell.system", system.check_system, "deny", needs="change"),
    Guard("shell.pipe_to_shell", system.check_pipe_to_shell, "ask"),
    Guard("shell.privilege", system.check_privilege, "ask"),
    Guard("git.discard", git_discard.check, "ask", needs="git"),
    Guard("git.history", git_history.check_history, "graded"),
    Guard("git.forced_branch_move", git_history.check_branch_move, "deny", needs="git"),
    Guard("git.push_without_verify", git_gates.check_push, "deny", needs="git"),
    Guard("git.gate_bypass_env", git_gates.check_bypass, "deny", options=git_gates.BypassOptions),
    Guard("data.database", database.check, "ask"),
    Guard("infra.containers", infrastructure.check_containers, "ask"),
    Guard("infra.cloud", infrastructure.check_cloud, "ask", needs="change"),
    Guard("shell.in_place_edit", house_style.check_in_place, "off", strict="deny"),
    Guard("shell.heredoc", house_style.check_heredoc, "off", strict="deny"),
    Guard("shell.stdin_interpreter", house_style.check_stdin_interpreter, "off", strict="ask"),
    Guard("shell.compose_teardown", house_style.check_teardown, "off", strict="deny"),
    Guard("shell.runaway_regex", house_style.check_regex, "off", strict="deny", options=house_style.RegexOptions),
    Guard("git.stage_all", house_style.check_stage_all, "off", strict="deny", needs="git"),
)
