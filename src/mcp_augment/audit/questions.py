"""The questions in the log: what each was about, how it was answered, and which ones always get a yes."""

from collections import Counter
from contextlib import suppress

from mcp_augment.audit.records import is_call
from mcp_augment.core import Json
from mcp_augment.core.grant import Target

_LEAST_YESES = 2


def open_findings(record: Json) -> list[Json]:
    """The findings for which a call was refused, or a person was needed."""
    counted = (each for each in record.get("findings", ()) if not each.get("observed") and not each.get("granted"))
    return [each for each in counted if each["verdict"] in ("ask", "deny")] if is_call(record) else []


def target_of(finding: Json) -> Target | None:
    """None if no grant could answer this finding, or it was logged without a target."""
    with suppress(LookupError, TypeError, AttributeError):
        return Target.from_json(finding["target"] | {"guard": finding["guard"]})
    return None


class AlwaysYes:
    """Finds the rules that would have spared a person questions to which they never said no."""

    def __init__(self) -> None:
        self._yeses: Counter[tuple[str, str]] = Counter()
        self._declined: set[tuple[str, str]] = set()

    def add(self, record: Json) -> None:
        targets = filter(None, map(target_of, open_findings(record)))
        asked = {(record.get("project", ""), target.rule) for target in targets}
        answers = record.get("answers") if asked else None
        by_person = (each for each in answers or () if isinstance(each, dict) and each.get("by") != "hook")
        actions = [each.get("action") for each in by_person if each.get("phase") == "input"]
        # No client reports a no to its own question: the call just never ends.
        if "decline" in actions or record.get("outcome") == "asked":
            self._declined |= asked
        elif "accept" in actions:
            self._yeses.update(asked)

    def suggestions(self) -> list[Json]:
        """The most asked first. A rule that would not mean what was asked, since it has a `*` or a gap, is left out."""
        return [
            {"rule": rule, "project": project, "yeses": count}
            for (project, rule), count in self._yeses.most_common()
            if count >= _LEAST_YESES and (project, rule) not in self._declined
            if not any(mark in rule for mark in ("*", "[... ", "[masked"))
        ]
