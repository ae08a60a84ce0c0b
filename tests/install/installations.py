"""Virtual environments with the program in them, as pipx and uv lay them out, made without pip to be quick."""

import sys
import sysconfig
import venv
from pathlib import Path

import mcp_augment


def install(prefix: Path, link_in: Path | None = None) -> Path:
    """Gives the program. The package is a link to the working tree, and the dependencies are borrowed."""
    venv.create(prefix, symlinks=True)
    (site_packages,) = prefix.glob("lib/*/site-packages")
    (site_packages / "mcp_augment").symlink_to(Path(mcp_augment.__file__).parent)
    folders = dict.fromkeys([sysconfig.get_path("purelib"), *(each for each in sys.path if "site-packages" in each)])
    (site_packages / "dependencies.pth").write_text("\n".join(folders) + "\n")
    program = prefix / "bin/mcp-augment"
    program.write_text(f"#!{prefix}/bin/python\nimport sys\nfrom mcp_augment.__main__ import main\nsys.exit(main())\n")
    program.chmod(0o755)
    if link_in:
        link_in.mkdir(parents=True, exist_ok=True)
        (link_in / program.name).unlink(missing_ok=True)
        (link_in / program.name).symlink_to(program)
    return program
