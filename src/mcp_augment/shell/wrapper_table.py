"""Programs that start other programs. A new one is a row here."""

from typing import NamedTuple


class Wrapper(NamedTuple):
    """Flags are listed with spaces between them. Those in `chdir`, `script` and `env` take a value too."""

    values: str = ""
    skip: int = 0
    """Operands that stand before the command."""
    chdir: str = ""
    script: str = ""
    """Flags whose value is shell text."""
    env: str = ""
    """Flags whose value is `NAME=value`."""
    inert: str = ""
    """Flags with which nothing is run."""
    form: str = "argv"
    """`argv`; `joined` into one shell text; `each` operand a shell text; or `none`, when only `script` counts."""
    remote: bool = False


class Interpreter(NamedTuple):
    language: str
    code: str = ""
    """Flags whose value is the program."""
    values: str = ""
    inert: str = ""


_PLAIN = Wrapper()
_NPX = Wrapper("-p --package -w --workspace --prefix --registry", script="-c --call")
_UV = Wrapper(
    """--with --with-editable --with-requirements --from -p --python --project --package --extra --group --only-group
    --no-group --env-file --index --index-url --config-file""",
    chdir="--directory",
)
_CONDA = Wrapper("-n --name -p --prefix", chdir="--cwd")
_EXEC = Wrapper("-u --user --env-file --index --detach-keys", 1, "-w --workdir", env="-e --env", remote=True)
_RUN = _EXEC._replace(
    values=_EXEC.values
    + """ -v --volume --mount -p --publish --name --network --net --entrypoint --platform -l --label -m --memory --cpus
    --gpus --add-host --cap-add --cap-drop --device -h --hostname --pull --restart --link --volumes-from --tmpfs
    --security-opt --ulimit --shm-size --pid --ipc"""
)
_TMUX = Wrapper("-s -t -n -x -y -F -e -p", chdir="-c", form="joined")

WRAPPERS = {
    **dict.fromkeys("nohup setsid builtin busybox toybox chronic unbuffer catchsegv cross-env shx".split(), _PLAIN),
    **dict.fromkeys("proxychains proxychains4 torsocks fakeroot eatmydata nocache noglob winpty rtk".split(), _PLAIN),
    "env": Wrapper("-u --unset -P", chdir="-C --chdir", script="-S --split-string"),
    "command": Wrapper(inert="-v -V"),
    "exec": Wrapper("-a"),
    "time": Wrapper("-f --format -o --output"),
    "timeout": Wrapper("-k --kill-after -s --signal", 1),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c --class -n --classdata", inert="-p"),
    "stdbuf": Wrapper("-i -o -e"),
    "taskset": Wrapper(skip=1, inert="-p"),
    "chrt": Wrapper(skip=1, inert="-p"),
    "caffeinate": Wrapper("-t -w"),
    "arch": _PLAIN,
    "flock": Wrapper("-w --timeout -E", 1, script="-c --command"),
    "watch": Wrapper("-n --interval", form="joined"),
    "entr": Wrapper(form="joined"),
    "watchexec": Wrapper("-e --exts -w --watch -i --ignore", form="joined"),
    "nodemon": Wrapper(script="-x --exec", form="none"),
    "script": Wrapper(script="-c --command", form="none"),
    "strace": Wrapper("-e -o -p -s -u -E"),
    "ltrace": Wrapper("-e -o -p -s -u"),
    "valgrind": _PLAIN,
    "xvfb-run": Wrapper("-s --server-args -n -e -f"),
    "systemd-run": Wrapper("-u --unit -p --property --uid --on-active"),
    "unshare": _PLAIN,
    "sshpass": Wrapper("-p -f -d"),
    "hyperfine": Wrapper("-w --warmup -r --runs -n", script="-p --prepare -s --setup -c --cleanup", form="each"),
    "concurrently": Wrapper("-n --names -c --prefix-colors -p --prefix", form="each"),
    "screen": Wrapper("-S -c", inert="-X -r -ls"),
    **{f"tmux {verb}": _TMUX for verb in ("new", "new-session", "new-window", "split-window", "send-keys", "send")},
    # Privilege
    "sudo": Wrapper("-u --user -g --group -h --host -p --prompt -C -R -T -U -r -t", chdir="-D --chdir", inert="-l -e"),
    "doas": Wrapper("-u -C"),
    "pkexec": Wrapper("--user"),
    "run0": Wrapper("-u --user -g --group", chdir="-D --chdir"),
    "gosu": Wrapper(skip=1),
    "su": Wrapper("-s --shell -g -G", script="-c --command", form="none"),
    "runuser": Wrapper("-u --user -s -g -G", script="-c --command"),
    # Project and package runners
    **dict.fromkeys(("npx", "pnpx", "bunx", "bun x", "npm exec", "npm x"), _NPX),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), Wrapper("-p --package")),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), _UV),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), _CONDA),
    **{f"{name} run": Wrapper("-e --environment") for name in ("poetry", "pipenv", "pdm", "hatch", "rye", "pixi")},
    **{f"{name} exec": _PLAIN for name in ("bundle", "composer", "asdf", "rbenv", "pyenv", "opam", "stack")},
    "pipx run": Wrapper("--spec --python"),
    "direnv exec": Wrapper(skip=1),
    "dotenv": Wrapper("-e -f -c -v"),
    "dotenvx run": Wrapper("-f --env-file"),
    "mise exec": _PLAIN,
    "mise x": _PLAIN,
    "nix-shell": Wrapper(script="--run --command", form="none"),
    "devbox run": _PLAIN,
    "aws-vault exec": Wrapper("-d --duration --region", 1),
    "doppler run": Wrapper("-p --project -c --config", script="--command"),
    "op run": Wrapper("--env-file"),
    "infisical run": Wrapper("--env --path"),
    "railway run": Wrapper("-s --service -e --environment"),
    "git submodule foreach": Wrapper(form="joined"),
    "git bisect run": _PLAIN,
    "git rebase": Wrapper(script="-x --exec", form="none"),
    # Containers and other machines
    **dict.fromkeys(("docker exec", "docker container exec", "docker compose exec", "docker-compose exec"), _EXEC),
    **dict.fromkeys(("docker run", "docker container run", "docker compose run", "docker-compose run"), _RUN),
    "kubectl exec": Wrapper("-c --container -n --namespace --context", 1, remote=True),
    "ssh": Wrapper("-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w", 1, form="joined", remote=True),
    "vagrant ssh": Wrapper(script="-c --command", form="none", remote=True),
    "gcloud compute ssh": Wrapper(script="--command", form="none", remote=True),
    "fly ssh console": Wrapper(script="-C --command", form="none", remote=True),
    "heroku run": Wrapper("-a --app -r --remote", form="joined", remote=True),
    "lxc exec": Wrapper(skip=1, remote=True),
    "chroot": Wrapper(skip=1, remote=True),
    "nsenter": Wrapper("-t --target", remote=True),
    "sail": Wrapper(remote=True),
}

# `yarn NAME`, `pnpm NAME` and `bun NAME` run an installed program. Only these are followed: `pnpm rm` is not `rm`.
PACKAGE_PROGRAMS = frozenset(
    """rimraf del del-cli trash shx cross-env dotenv prisma drizzle-kit knex sequelize sequelize-cli typeorm mikro-orm
    supabase cdk cdktf sst serverless sls wrangler vercel netlify firebase""".split()
)

_SHELL = Interpreter("shell", values="-o -O --rcfile --init-file", inert="-n --version --help")
_NODE = Interpreter("javascript", "-e --eval -p --print -pe", "-r --require --import --loader --input-type", "-c")
INTERPRETERS = {
    **dict.fromkeys("bash sh zsh dash ksh ash mksh fish".split(), _SHELL),
    "python": Interpreter("python", "-c", "-m -W -X", "-V --version"),
    "node": _NODE,
    "bun": _NODE,
    "ruby": Interpreter("ruby", "-e", "-r -I -C", "-c"),
    "perl": Interpreter("perl", "-e -E", "-M -m -I", "-c"),
    "php": Interpreter("php", "-r", "-d -c", "-l"),
}
