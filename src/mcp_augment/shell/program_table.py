"""What programs do to the files that they are given. A new program is a row here.

A program that only uses a credential (`ssh -i`, `--env-file`) or reports on it (`wc`, `stat`) has no row.
"""

from typing import NamedTuple


class Usage(NamedTuple):
    """Flags are listed with spaces between them. Those in `reads`, `writes` and `sends` take a file as their value."""

    operands: str = ""
    """What becomes of the operands: `read`, `send`, `write`, `truncate`, `delete`, `permit`, `trash`, `generate`;
    or `copy`, `move` or `link`, for which the last one is the destination."""
    values: str = ""
    skip: int = 0
    """Leading operands that are no files: a pattern, a script or a mode."""
    unless_skip: str = ""
    """Flags that supply the skipped operand."""
    reads: str = ""
    writes: str = ""
    sends: str = ""
    recursive: str = ""
    """Flags that make it enter folders, or `*` if it always does."""
    inert: str = ""
    """Flags with which it shows no contents and changes nothing."""
    in_place: str = ""
    """Flags with which it rewrites what it would have read."""
    consumes: str = ""
    """Flags with which it deletes what it has read."""
    generates: str = ""
    """Flags that name a file for it to fill unseen, as with a new key. Only replacing a file counts."""


_READER = Usage("read")
_COUNTED = Usage("read", "-n -c --lines --bytes")
_CONTEXT = "-A -B -C -m -e --regexp --max-count --context --after-context --before-context"
_COUNTS_ONLY = "-q --quiet --silent -c --count -l --files-with-matches --files-without-match"
_SEARCHER = Usage(
    "read",
    _CONTEXT + " -f -g --glob --iglob -t --type -T --type-not -r --replace -M -j --max-depth --ignore",
    skip=1,
    unless_skip="-e --regexp -f",
    inert=_COUNTS_ONLY + " --files",
)
_QUERY = Usage("read", "--arg --argjson --indent -o -p", 1, "-f --from-file", in_place="-i --inplace")
_COPY = Usage("copy", "-t --target-directory -S --suffix", recursive="-r -R -a --recursive --archive")
_TREE_REMOVER = Usage("delete", recursive="*", inert="--dry-run -d")
_PERMIT = Usage("permit", skip=1, unless_skip="--reference", recursive="-R --recursive")
_CLOUD_COPY = Usage("copy", "--exclude --include --profile --region -x", recursive="*", inert="--dryrun --dry-run -n")

USAGE = {
    **dict.fromkeys(
        """cat tac nl less more most bat batcat view vi vim nvim nano emacs pico strings xxd od hexdump hd base64 base32
        basenc rev uniq paste join comm diff sdiff colordiff delta cmp fold fmt pr column expand unexpand iconv shuf
        zcat bzcat xzcat zless look split csplit uuencode pv pygmentize highlight glow json.tool""".split(),
        _READER,
    ),
    **dict.fromkeys(("head", "tail"), _COUNTED),
    **dict.fromkeys(("gzip", "bzip2", "xz", "zstd"), _READER),
    **dict.fromkeys(("rg", "ag", "ack", "ugrep"), _SEARCHER),
    **dict.fromkeys(("jq", "yq", "gojq"), _QUERY),
    "grep": Usage(
        "read",
        _CONTEXT + " -f --file -d -D --include --exclude --exclude-dir",
        skip=1,
        unless_skip="-e --regexp -f --file",
        inert=_COUNTS_ONLY + " -L",
    ),
    "sed": Usage("read", "-e --expression -f --file -l", 1, "-e --expression -f --file", in_place="-i --in-place"),
    "awk": Usage("read", "-F -v -f -e -i --file --source", 1, "-f -e --file --source"),
    "cut": Usage("read", "-d -f -c -b --delimiter --fields"),
    "sort": Usage("read", "-k -t -S -T --key", writes="-o --output"),
    "xargs": Usage(reads="-a --arg-file"),
    "openssl": Usage(reads="-in", generates="-out -keyout"),
    "ssh-keygen": Usage(values="-t -N -C -b -P", generates="-f", inert="-l -y -F -R -e -i -B -L -H -Y"),
    "vercel env pull": Usage("generate", "--environment --git-branch"),
    "zip": Usage("read", "-x -i -P", 1, recursive="-r", consumes="-m --move"),
    **dict.fromkeys(("7z a", "7za a"), Usage("read", skip=1, recursive="*")),
    "tee": Usage("truncate"),
    "sponge": Usage("truncate"),
    "truncate": Usage("truncate", "-s --size -r --reference"),
    "cp": _COPY,
    "ditto": _COPY._replace(recursive="*"),
    "install": Usage("copy", "-m --mode -o --owner -g --group -t --target-directory", inert="-d --directory"),
    "mv": Usage("move", "-t --target-directory -S --suffix", recursive="*"),
    "ln": Usage("link", "-t --target-directory -S --suffix"),
    "rm": Usage("delete", recursive="-r -R --recursive"),
    "unlink": Usage("delete"),
    "shred": Usage("delete", "-n --iterations -s --size"),
    "srm": Usage("delete", recursive="-r -R"),
    **dict.fromkeys(("rimraf", "del-cli", "del", "premove", "wipe"), _TREE_REMOVER),
    **dict.fromkeys(("trash", "trash-put", "gio trash"), Usage("trash", recursive="*")),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _PERMIT),
    "setfacl": Usage("permit", "-m -x -M -X", recursive="-R"),
    "wget": Usage(writes="-O --output-document", sends="--post-file --body-file"),
    "scp": Usage("copy", "-i -P -o -F -J -c -l -S", recursive="-r"),
    "rsync": Usage(
        "copy",
        "-e --rsh --exclude --include --exclude-from --include-from --files-from -f --filter --chmod --password-file",
        recursive="-r -a --recursive --archive",
        inert="-n --dry-run --list-only",
        consumes="--remove-source-files",
    ),
    **dict.fromkeys(
        ("aws s3 cp", "aws s3 sync", "aws s3 mv", "gsutil cp", "gsutil rsync", "gcloud storage cp"), _CLOUD_COPY
    ),
    **dict.fromkeys(("rclone copy", "rclone copyto", "rclone sync", "azcopy copy", "s3cmd put"), _CLOUD_COPY),
    "gh gist create": Usage("send", "-d --desc -f --filename"),
    "gh release upload": Usage("send", skip=1),
    **{
        f"gh {noun} {verb}": Usage(sends="-F --body-file") for noun in ("issue", "pr") for verb in ("create", "comment")
    },
    **dict.fromkeys(("mail", "mailx", "mutt"), Usage(sends="-a -A --attach")),
    **dict.fromkeys(("pastebinit", "croc send", "wormhole send", "ffsend upload"), Usage("send")),
}

DOWNLOADERS = frozenset("curl wget wget2 fetch http https xh curlie aria2c lynx nc ncat netcat socat".split())
# Programs that put their input on the network.
SENDERS = DOWNLOADERS | frozenset(
    "ssh sftp ftp telnet mail mailx mutt sendmail msmtp dig nslookup host ping pastebinit".split()
)
# Programs that change no file and no repository, whatever their arguments.
HARMLESS = frozenset(
    """: true false test [ echo printf pwd cd pushd popd ls dir cat tac nl head tail wc cut tr rev paste join comm diff
    cmp fold column grep jq stat du df which type whereis basename dirname realpath readlink whoami id uname uptime ps
    pgrep nproc seq sleep expr md5sum sha1sum sha256sum shasum cksum od hexdump strings exit return set read""".split()
)
HARMLESS_GIT = frozenset(
    """status log show diff blame shortlog describe rev-parse rev-list ls-files ls-tree cat-file show-ref merge-base
    for-each-ref name-rev check-ignore count-objects grep""".split()
)
