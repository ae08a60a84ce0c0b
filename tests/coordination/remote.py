"""A scratch project whose remotes are scratch bare repositories."""

from tests.scratch import Scratch


def with_remotes(base):
    """`origin` and `fork` have `main` and `shared`. The project is on `main`, and has nothing more."""
    scratch = Scratch(base)
    (scratch.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    scratch.commit({".gitignore": ".mcp-augment/\nbuild/\n*.log\n", "lib/a.txt": "a\n", "b.txt": "b\n"})
    for name in ("origin", "fork"):
        scratch.git("init", "-q", "--bare", "-b", "main", "--template=", f"../{name}.git")
        scratch.git("config", "receive.denyDeleteCurrent", "ignore", cwd=scratch / f"../{name}.git")
        scratch.git("remote", "add", name, str(scratch.base / f"work/{name}.git"))
        scratch.git("push", "-q", name, "main", "main:shared")
    scratch.git("branch", "-qu", "origin/main")
    return scratch
