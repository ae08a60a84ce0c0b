"""A scratch project that can be wired, damaged and checked by `doctor`."""

import json

from mcp_augment import clients
from mcp_augment.clients import CLIENTS
from mcp_augment.doctor.context import DoctorContext, read_wiring
from tests.in_process import run_verb
from tests.scratch import Scratch


class WiredProject(Scratch):
    def init(self, names, options=()):
        self.commit({})
        done = run_verb(self, "init", "--yes", *(f"--client={name}" for name in names), *options)
        assert done.returncode == 0, done.stderr
        return self

    def doctor(self, **options):
        done = self.cli("doctor", "--json", **options)
        report = json.loads(done.stdout)
        assert done.returncode == (0 if report["ok"] else 1)
        assert all(check["fix"] for check in report["checks"] if check["status"] in ("warn", "fail"))
        return report

    def run(self, check, *, is_for_agent=False, **env):
        """One check alone, which is quicker than the command."""
        project = self.project(**env)
        wirings = [read_wiring(clients.load(name), project) for name in CLIENTS]
        return list(check(DoctorContext(project, self.policy(), wirings, is_for_agent)))

    def put(self, name, content):
        path = self.home / name[2:] if name.startswith("~/") else self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def replace(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new))


def summary(checks):
    """The warnings and failures, as one text."""
    return "\n".join(f"{check.status}: {check.text}" for check in checks if check.status in ("warn", "fail"))
