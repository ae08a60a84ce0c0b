"""The records that every room shares, and small helpers for text and paths. It needs only the standard library."""

from mcp_augment.core.caching import cached_property
from mcp_augment.core.call import Call, Json, Result, Trace, stop_request, worded
from mcp_augment.core.errors import (
    AugmentError,
    CallError,
    ConfigError,
    GitError,
    ShellError,
    StateError,
    UsageError,
    describe,
)
from mcp_augment.core.finding import VERDICTS, Answer, Asking, Decision, Finding, Question, Verdict, in_force, strictest
from mcp_augment.core.paths import (
    absolute,
    after_move,
    composed,
    folded,
    ignores_case,
    is_program,
    is_within,
    is_within_on_disk,
    link_target,
    normalise,
    real,
    resolve_parent,
    spelled,
)
from mcp_augment.core.project import (
    AGENT_VARIABLE,
    CONFIG_NAMES,
    FROM_PLUGIN_VARIABLE,
    HOOK_COMMAND,
    LAUNCHER,
    TOKEN_VARIABLE,
    Project,
    folder_name,
)
from mcp_augment.core.text import (
    checksum,
    checksum_of_text,
    counted,
    decode_text,
    encodable,
    encoding_of,
    name_some,
    one_line,
    shorten,
    suggest,
    visible,
)
