"""The real Codex is refused a shell that it could type into. The shell is given no input if the guard fails."""


def test_codex_cannot_open_a_shell_to_type_into(scratch, drive):
    scratch.commit({"notes.txt": "alpha\n"})
    assert scratch.cli("init", "--yes", "--client", "codex").returncode == 0
    calls = [{"name": "exec_command", "input": {"cmd": "sh", "tty": True}}, {"shell": "sh -c 'touch ran'"}]
    assert "shell.unseen_input" in drive("codex", scratch, calls)[0]
    assert (scratch / "ran").exists()
