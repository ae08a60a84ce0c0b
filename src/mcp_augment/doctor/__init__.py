"""Proves that each client is guarded. A new check is a function of a `DoctorContext`, and one line in `_CHECKS`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from mcp_augment.clients import load_all
from mcp_augment.config.policy import Policy
from mcp_augment.core import Json, Project, describe
from mcp_augment.doctor import coverage, enforcement, features, machine, plugins, servers, wiring
from mcp_augment.doctor.context import Check, DoctorContext, read_wiring
from mcp_augment.doctor.policy import check_config, check_scripts
from mcp_augment.doctor.report import as_data

_CHECKS: dict[str, Callable[[DoctorContext], Iterable[Check]]] = {
    "sessions": features.check_sessions,
    "config": check_config,
    "scripts": check_scripts,
    "sandbox": features.check_backends,
    "toolsets": features.check_toolsets,
    "state": machine.check_state,
    "launcher": machine.check_launcher,
    "resident": machine.check_resident,
    "service": machine.check_service,
    "wiring": wiring.check_wiring,
    "plugin": plugins.check_plugins,
    "drift": wiring.check_drift,
    "hook": enforcement.check_enforcement,
    "server": servers.check_servers,
    "trust": wiring.check_client_trust,
    "rules": wiring.check_client_rules,
    "questions": coverage.check_questions,
    "version": coverage.check_versions,
    "unseen": coverage.check_blind_spots,
    "speed": machine.check_faster_tools,
}


def run_checks(project: Project, policy: Policy, *, is_for_agent: bool) -> Json:
    """Run every check side by side, and give the report."""
    context = DoctorContext(project, policy, [read_wiring(client, project) for client in load_all()], is_for_agent)

    def attempt(topic: str) -> list[Check]:
        checks: list[Check] = []
        try:
            checks.extend(_CHECKS[topic](context))
        except Exception as error:
            text = f"This could not be checked: {describe(error)}."
            checks.append(Check(topic, "fail", text, "Correct that, and run `mcp-augment doctor` again."))
        return checks

    with ThreadPoolExecutor(len(_CHECKS)) as pool:
        found = {topic: pool.submit(attempt, topic) for topic in _CHECKS if topic != "resident"}
        # The proof of a hook starts the resident, so that is looked at afterwards.
        found["hook"].result()
        found["resident"] = pool.submit(attempt, "resident")
        return as_data(context, [check for topic in _CHECKS for check in found[topic].result()])
