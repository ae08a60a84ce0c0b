"""What the inline reader knows of each language: its tokens, and the functions that touch files or start programs."""

import re
from typing import NamedTuple


class Language(NamedTuple):
    name: str
    tokens: str
    actions: dict[str, str]
    """What each function does, by its name: `module.function`, `.method`, `function`, or `*function` in any module.

    An action that starts with `self-` takes the method's receiver as its first argument.
    """
    joiners: tuple[str, ...]
    members: tuple[str, ...] = (".",)
    interpolation: str = ""
    interpolating_quotes: str = ""
    calls_without_parentheses: bool = False
    joined_by_adjacency: tuple[str, ...] = ()
    """The kinds of token that join the value before them with no operator."""
    has_slash_patterns: bool = False
    """`/.../` is a regular expression."""

    @property
    def keywords(self) -> set[str]:
        """A program that has none of these words touches no file and starts nothing that the reader could find."""
        return {"`", "getline", "%x", "qx", *(name.rpartition(".")[2].lstrip("*") for name in self.actions)}


def _tokens(comment: str, strings: str, patterns: str = "(?!)") -> str:
    kinds = {
        "skip": rf"\\\n|{comment}",
        "pattern": patterns,
        "string": strings,
        "name": r"[$@]?\w+",
        "mark": r"""::|->|\?\.|\+\+|--|[-+*.=!<>]=|=[>~]|!~|\$['"`#]|.""",
    }
    return r"(?s)[ \t\r]*+(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()) + ")"


def _delimited(opener: str, closer: str, parts: int = 1) -> str:
    """Text between any marks, as in Perl's `s|a|b|`. Like a string, it ends with the text if it is never closed."""
    opener, closer = re.escape(opener), re.escape(closer)
    return opener + rf"(?:[^{closer}\\]++|\\.)*+{closer}?" * parts


def _quoted(quote: str, *, multiline: bool = False) -> str:
    """A string. One that is never closed ends with its line, or the text, so that scanning stays linear."""
    return rf"{quote}(?:[^{quote}\\{'' if multiline else chr(10)}]++|\\.)*+{quote}?"


def _actions(**by_action: str) -> dict[str, str]:
    return {name: action.replace("_", "-") for action, listed in by_action.items() for name in listed.split()}


_HASH_COMMENT = r"(?<!\$)#[^\n]*"
_STRINGS = f"""{_quoted('"')}|{_quoted("'")}"""
_SCRIPT_STRINGS = (
    "|".join(_quoted(quote, multiline=True) for quote in "\"'`") + r"|(?:%x|qx)(?:\([^)]*+\)?|\{[^}]*+\}?)"
)
_BRACKETED = "|".join(_delimited(*pair) for pair in ("()", "[]", "{}"))
_ONE_PART, _TWO_PARTS = ("|".join(_delimited(mark, mark, parts) for mark in "/|#!") for parts in (1, 2))
_PERL_PATTERNS = rf"(?:s|tr|y)(?:{_TWO_PARTS}|(?:{_BRACKETED}){{2}})|(?:m|q[rw]?)(?:{_ONE_PART}|{_BRACKETED})"
_RUBY_PATTERNS = rf"%[rqwi](?:{_ONE_PART}|{_BRACKETED})"
_TRIPLE = "|".join(rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?" for q in "\"'")

LANGUAGES = {
    "python": Language(
        "python",
        _tokens(_HASH_COMMENT, rf"[rRbBfFuU]{{0,2}}(?:{_TRIPLE}|{_STRINGS})"),
        _actions(
            remove_tree="*rmtree *remove_tree",
            remove="os.remove os.unlink unlink",
            self_remove=".unlink",
            open="open io.open codecs.open",
            self_open=".open",
            read="*dotenv_values",
            self_read=".read_text .read_bytes",
            self_write=".write_text .write_bytes",
            copy="shutil.copy shutil.copy2 shutil.copyfile shutil.copytree",
            shell="""os.system system os.popen subprocess.run sp.run subprocess.call sp.call *check_call *check_output
                *Popen *getoutput *getstatusoutput""",
            join="*Path *PosixPath path.join path.expanduser expanduser path.abspath path.realpath str list sorted",
            self_join=".expanduser .resolve .absolute .joinpath",
            glob="glob.glob glob.iglob glob",
            self_glob=".glob .rglob",
            self_format=".format",
            split="shlex.split",
            self_split=".split",
            chdir="os.chdir",
            home="Path.home",
            getenv="os.getenv environ.get",
            cwd="os.getcwd Path.cwd",
            temp="*mkdtemp *gettempdir",
        ),
        joiners=("+", "/", "%"),
        joined_by_adjacency=("string",),
        interpolation=r"\{([^{}]{1,200})\}",
    ),
    "javascript": Language(
        "javascript",
        _tokens(r"//[^\n]*|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?", f"{_STRINGS}|{_quoted('`', multiline=True)}"),
        _actions(
            remove_tree="""*rmSync *rm *rmdirSync *removeSync fs.remove fs-extra.remove Deno.remove *emptyDirSync
                *rimraf *rimrafSync rimraf.sync""",
            remove="*unlinkSync *unlink",
            read="*readFileSync *readFile *createReadStream *readTextFile *readTextFileSync Bun.file",
            write="*writeFileSync *writeFile *createWriteStream *writeTextFile Bun.write",
            append="*appendFileSync *appendFile",
            copy="*copyFileSync *cpSync",
            shell="*execSync exec child_process.exec cp.exec",
            spawn="*spawnSync *spawn *execFileSync *execFile",
            join="path.join path.resolve join resolve",
            home="*homedir",
            cwd="process.cwd",
            chdir="process.chdir",
            temp="*mkdtempSync *tmpdir",
        ),
        joiners=("+",),
        interpolation=r"\$\{([^{}]{1,200})\}",
        members=(".", "?."),
        interpolating_quotes="`",
        has_slash_patterns=True,
    ),
    "ruby": Language(
        "ruby",
        _tokens(_HASH_COMMENT, _SCRIPT_STRINGS, _RUBY_PATTERNS),
        _actions(
            remove_tree="*rm_rf *rm_r *remove_dir *remove_entry *remove_entry_secure FileUtils.rmtree",
            remove="File.delete File.unlink FileUtils.rm FileUtils.rm_f",
            read="File.read File.readlines File.binread File.foreach IO.read IO.readlines",
            write="File.write IO.write",
            open="File.open open",
            shell="*system exec spawn IO.popen *capture2 *capture3",
            join="File.join File.expand_path Pathname.new",
            glob="Dir.glob",
            temp="Dir.mktmpdir",
            chdir="Dir.chdir",
        ),
        has_slash_patterns=True,
        joiners=("+",),
        members=(".", "::"),
        interpolation=r"#\{([^{}]{1,200})\}",
        interpolating_quotes='"`',
        calls_without_parentheses=True,
    ),
    "perl": Language(
        "perl",
        _tokens(_HASH_COMMENT, _SCRIPT_STRINGS, _PERL_PATTERNS),
        _actions(
            remove_tree="*rmtree *remove_tree",
            remove="unlink",
            read="*read_file",
            open="open",
            shell="system exec",
            glob="glob",
            chdir="chdir",
        ),
        has_slash_patterns=True,
        joiners=(".",),
        members=("::", "->"),
        interpolation=r"(\$ENV\{\w+\}|\$\w+)",
        interpolating_quotes='"`',
        calls_without_parentheses=True,
    ),
    "php": Language(
        "php",
        _tokens(r"(?://|#)[^\n]*", _SCRIPT_STRINGS),
        _actions(
            remove="unlink",
            read="file_get_contents readfile file",
            write="file_put_contents",
            open="fopen",
            shell="system exec shell_exec passthru popen",
            getenv="getenv",
            chdir="chdir",
        ),
        joiners=(".",),
        members=("::", "->"),
        interpolation=r"(\$\w+)",
        interpolating_quotes='"`',
    ),
    "awk": Language(
        "awk",
        _tokens(_HASH_COMMENT, _quoted('"')),
        _actions(shell="system"),
        joiners=(),
        joined_by_adjacency=("string", "name"),
        has_slash_patterns=True,
    ),
}
