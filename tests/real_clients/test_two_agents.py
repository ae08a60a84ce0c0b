"""One pause and one broadcast reach two different real clients, through their own tools and ours."""

from tests.scratch import Scratch

CALLS = [
    {"shell": "cat a.txt"},
    {"shell": "touch made"},
    {"write": "written.txt", "content": "hi"},
    {"mcp": "mcp-augment/safe_bash", "input": {"command": "touch served"}},
]


def test_a_pause_and_a_broadcast_reach_both(scratch, drive):
    scratch.configure("sessions: {pause: {}, broadcast: {}}")
    scratch.commit({"a.txt": "alpha\n"})
    assert scratch.cli("init", "--yes", "--client", "claude", "--client", "gemini").returncode == 0
    scratch.commit({})
    scratch.git("worktree", "add", "-qb", "topic", str(scratch.base / "work/linked"))
    places = {"claude": scratch, "gemini": Scratch(scratch.base, "linked")}
    for arguments in (["pause", "Release in progress"], ["broadcast", "MAIN_IS_FROZEN"]):
        assert scratch.cli("sessions", *arguments).returncode == 0
    for client, place in places.items():
        seen = drive(client, place, CALLS)
        assert "alpha" in seen[0] and all("Release in progress" in result for result in seen[1:])
        assert seen.everything.count("MAIN_IS_FROZEN") == 1
        assert place.git("status", "--porcelain") == ""
    for verb in ("resume", "unbroadcast"):
        assert scratch.cli("sessions", verb).returncode == 0
    for client, place in places.items():
        assert "MAIN_IS_FROZEN" not in drive(client, place, CALLS).everything
        assert len(place.git("status", "--porcelain").splitlines()) == 3
