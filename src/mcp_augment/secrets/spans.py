"""The stretches of a text that are to be masked, and those that their shape alone gives away."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcp_augment.secrets.escapes import Unescaped
from mcp_augment.secrets.private_keys import may_hold_private_key, private_key_spans
from mcp_augment.secrets.tokens import token_spans


class SecretSpan(NamedTuple):
    start: int
    end: int
    name: str
    public_if_tracked: tuple[tuple[str, ...], ...] = ()
    """It is no secret if git tracks all the strings of any one of these."""


def shaped_spans(text: str, plain: Unescaped) -> Iterator[SecretSpan]:
    """Well-known tokens and private keys. `plain` is the same text without escapes."""
    for start, end in token_spans(text):
        yield SecretSpan(start, end, "token", ((text[start:end],),))
    for start, end in sorted(token_spans(plain.text)) if plain.differs else ():
        yield SecretSpan(*plain.source_span(start, end), "token", ((plain.text[start:end],),))
    for start, end in private_key_spans(plain.text) if may_hold_private_key(plain.text) else ():
        # Keys of one type start alike, so the last lines tell them apart. A diff or a string adds to a line's ends.
        lines = [word[2:-2] for word in plain.text[start:end].split() if len(word) >= 24][-3:]
        yield SecretSpan(*plain.source_span(start, end), "private key", (tuple(lines),) if lines else ())


def merged(spans: Iterable[SecretSpan]) -> list[SecretSpan]:
    """In order, and with those that overlap joined under the name of the first. Of equals, the earlier given counts."""
    kept: list[SecretSpan] = []
    for span in sorted(spans, key=lambda each: (each.start, -each.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
        elif span.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=span.end)
    return kept


def with_masks(text: str, spans: Iterable[SecretSpan], mask: str) -> str:
    """A `{}` in the mask is given the span's name."""
    parts, done = [], 0
    for span in merged(spans):
        parts += [text[done : span.start], mask.format(span.name)]
        done = span.end
    return "".join([*parts, text[done:]])
