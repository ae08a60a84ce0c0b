"""`doctor`: the command's report, for an agent."""

from mcp_augment.tools.tool import Job, Response, Tool


def _doctor(job: Job) -> Response:
    # It loads every adapter, which a server that is never asked should not pay for.
    from mcp_augment.doctor import examine
    from mcp_augment.doctor.report import as_lines

    report = examine(job.project, job.context.policy, is_for_agent=True)
    lines = [line for line, _ in as_lines(report)]
    if any(check["fix"] for check in report["checks"]):
        lines.append("The fixes are for the user to make; pass them on.")
    return Response("\n".join(lines), report)


TOOLS = (
    Tool(
        "doctor",
        "Check the set-up",
        "Check that the guards are in force: the config, hook scripts, and each coding client's hook, server and "
        "trust. It changes no settings, and gives a fix for each failure.",
        {},
        _doctor,
        "reads",
    ),
)
