import shutil
import stat

import pytest

from mcp_augment.system.settings import read_settings
from tests.in_process import run_verb
from tests.scratch import Scratch


class Machine(Scratch):
    """A scratch project on a machine with no client installed. Verbs run in this process, which is much quicker."""

    def __init__(self, base, name="my project"):
        super().__init__(base, name)
        self.programs = self.base / "bin"
        self.programs.mkdir(exist_ok=True)
        if not (self.programs / "git").exists():
            (self.programs / "git").symlink_to(shutil.which("git"))

    def run(self, line, *, answer=None, **env):
        return run_verb(self, *line.split(), env={"PATH": str(self.programs)} | env, answer=answer)

    def ok(self, line, **options):
        done = self.run(line, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refuses(self, line, **options):
        """What it said, having failed and changed no file."""
        before = self.files()
        done = self.run(line, **options)
        assert (done.returncode, self.files()) == (1, before), done.stdout + done.stderr
        return done.stdout + done.stderr

    def init(self, names, options=""):
        return self.ok(f"init --yes {options} " + " ".join(f"--client {name}" for name in names.split()))

    def data(self, name):
        return read_settings(str(self.root / name))

    def edit(self, name, old, new):
        text = (self.root / name).read_bytes().decode()
        assert old in text
        self.write(name, text.replace(old, new, 1))

    def files(self, *, times=False):
        """Every file and folder, less our state and config. With `times`, those too."""
        ours = () if times else ("/.local", "/.config/mcp-augment", "/.mcp-augment/config.yaml")
        return {
            str(path.relative_to(self.base)): (
                path.read_bytes() if path.is_file() else None,
                stat.filemode(path.lstat().st_mode),
                times and path.stat().st_mtime_ns,
            )
            for top in (self.base / "work", self.home)
            for path in top.rglob("*")
            if not any(part in str(path.relative_to(self.base)) for part in ours) and path.name != ".mcp-augment"
        }

    def clone(self):
        """A teammate's machine, with what is in this project now."""
        self.commit({})
        other = Machine(self.base / "teammate", "clone")
        other.git("clone", "-q", str(self.root), ".")
        return other

    def neighbour(self):
        return Machine(self.base, "other")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
