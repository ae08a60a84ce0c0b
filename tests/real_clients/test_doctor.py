"""What `doctor` reads from a client's trust state is what that client then does."""

import json

from mcp_augment import clients
from mcp_augment.clients.codex import approval_hash
from mcp_augment.doctor.context import read_wiring
from mcp_augment.doctor.wiring import check_client_trust
from tests.doctor.wired_project import WiredProject


def test_doctor_knows_when_codex_skips_the_hook(tmp_path, drive):
    patient = WiredProject(tmp_path).init(["codex"])
    (hook,) = read_wiring(clients.load("codex"), patient.project()).hooks
    folder = f'projects.{json.dumps(str(patient.root))}.trust_level = "trusted"\n'
    state = f"[hooks.state.{json.dumps(hook.path + ':pre_tool_use:0:0')}]\n"
    approved = f'trusted_hash = "{approval_hash(hook)}"\n'
    for stored, is_guarded in (
        (approved, True),
        ('trusted_hash = "sha256:0"', False),
        (approved + "enabled = false", False),
    ):
        patient.put("~/.codex/config.toml", folder + state + stored)
        assert (patient.run(check_client_trust) == []) == is_guarded
        drive("codex", patient, {"shell": "echo A=1 > .env"}, "--no-trust")
        assert (patient / ".env").exists() != is_guarded
        (patient / ".env").unlink(missing_ok=True)
