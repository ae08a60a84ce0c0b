"""Installs a project's background server as a launchd or systemd service, and uninstalls it."""

import os
from contextlib import suppress
from functools import partial

from mcp_augment.core import TOKEN_VARIABLE, AugmentError, Project, UsageError
from mcp_augment.install.launcher import write_launcher
from mcp_augment.install.service import DEFAULT_PORT, InstalledService, RunningServer, Service, listen
from mcp_augment.install.service_managers import ServiceUnit, find_manager
from mcp_augment.system.settings import read_bytes
from mcp_augment.system.state import http_token, token_path
from mcp_augment.system.storage import make_private_folder, remove_file, replace_file

# A service gets almost no environment, and the agent's commands need the user's programs. None of these is a secret.
_KEPT_VARIABLES = """PATH LANG LC_ALL XDG_CONFIG_HOME XDG_STATE_HOME
    MCP_AUGMENT_MODE MCP_AUGMENT_REVIEW_TIMEOUT""".split()


def install(project: Project, port: int | None) -> RunningServer:
    """Start the server now and at each login. If any step fails, what was there before is put back."""
    service, manager = Service(project), find_manager(project)
    before, was_running = service.installed(), service.running()
    installed = InstalledService(manager, _choose_port(service, port, before, was_running))
    text = manager.render(_unit(project, installed.port, service.log)).encode()
    old_text = read_bytes(manager.path, project.show(manager.path)) or b""
    token = project.env.get(TOKEN_VARIABLE, "").strip() or (was_running.token if was_running else http_token(project))
    make_private_folder(project.own_state_folder)
    write_launcher(project)
    if before and was_running and (old_text, was_running.port, was_running.token) == (text, installed.port, token):
        manager.enable()
        service.require_answer(was_running)
        return was_running

    def put_back() -> None:
        earlier_token = was_running.token if was_running else ""
        earlier = Service(project._replace(env={**project.env, TOKEN_VARIABLE: earlier_token}))
        if earlier.running() != was_running or was_running is None:
            earlier.stop()
        if before:
            replace_file(before.manager.path, old_text, 0o644)
            earlier.record_installed(before)
            before.manager.enable()
        else:
            _remove(earlier, installed)
        if was_running:
            replace_file(token_path(project), earlier_token.encode() + b"\n")
            earlier.start(was_running.port)

    os.makedirs(os.path.dirname(manager.path), exist_ok=True)
    replace_file(manager.path, text, 0o644)
    try:
        manager.enable()
        service.stop()
        # The unit is readable by all, so the server takes the token from the private file.
        replace_file(token_path(project), token.encode() + b"\n")
        service.record_installed(installed)
        running, _ = service.start(installed.port)
        service.require_answer(running)
    except BaseException:
        with suppress(AugmentError, OSError):
            put_back()
        raise
    return running


def uninstall(project: Project) -> tuple[InstalledService | None, list[str]]:
    """The removed service, and its manager's errors. Its file is removed regardless, so nothing starts at login."""
    service = Service(project)
    installed = service.installed(even_without_file=True)
    if installed is None:
        return None, []
    service.stop()
    return installed, _remove(service, installed)


def _remove(service: Service, installed: InstalledService) -> list[str]:
    manager, complaints = installed.manager, []
    for step in (manager.disable, partial(remove_file, manager.path), manager.forget):
        try:
            step()
        except AugmentError as error:
            complaints.append(str(error))
    service.record_installed(None)
    return complaints


def _choose_port(
    service: Service, asked: int | None, before: InstalledService | None, running: RunningServer | None
) -> int:
    """Clients hold the address, so the port in use is kept unless another is asked for."""
    port = asked if asked is not None else before.port if before else running.port if running else None
    if port in service.ports_of_others():
        raise UsageError(f"port {port} belongs to another project's installed service; pass another --port")
    if running and port == running.port:
        return running.port
    with service.listen_from(DEFAULT_PORT) if port is None else listen(port) as listener:
        return int(listener.getsockname()[1])


def _unit(project: Project, port: int, log: str) -> ServiceUnit:
    command = [project.launcher, "service", "run", "--project", project.root, "--port", str(port)]
    environment = {"HOME": project.home} | {name: project.env[name] for name in _KEPT_VARIABLES if name in project.env}
    for text in (*command, *environment.values(), log):
        if any(c < " " or c in "\x7f\ufffe\uffff" or "\ud800" <= c <= "\udfff" for c in text):
            problem = f"{text!a} has a control character or is not UTF-8, which no service file can hold"
            raise UsageError(f"{problem}; rename it, or use `mcp-augment service start`")
    return ServiceUnit(command, environment, log)
