"""`doctor`: the command's report, for an agent."""

from mcp_augment.doctor import run_checks
from mcp_augment.doctor.report import as_lines
from mcp_augment.tools.tool import Response, Tool, ToolCall


def _doctor(job: ToolCall) -> Response:
    report = run_checks(job.project, job.context.policy, is_for_agent=True)
    lines = [line for line, _ in as_lines(report)]
    if any(check["fix"] for check in report["checks"]):
        lines.append("The fixes are for the user to make; pass them on.")
    return Response("\n".join(lines), report)


TOOLS = (Tool("doctor", _doctor),)
