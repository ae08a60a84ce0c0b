"""`mcp-augment replay`: shows what would have been stopped in past sessions. It runs nothing and writes nothing."""

import argparse
import json
import sys
import time
from collections import Counter

from mcp_augment.cli.terminal import say, warn
from mcp_augment.core import Project, counted, name_some, one_line
from mcp_augment.replay.policies import current_policy, not_replayed, proposed_policy
from mcp_augment.replay.reading import PastCalls
from mcp_augment.replay.replaying import Replay
from mcp_augment.replay.tally import GroupKey, Tally, VerdictGroup

_EXAMPLES_SHOWN = 5
_FILES_SHOWN = 5
_BAR_WIDTH = 30
_REDRAW_SECONDS = 0.1
_COLOURS = {"deny": "1;31", "ask": "1;33"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It needs no `init`, runs no command or hook, and writes no file."
    about = "a transcript of Claude Code, Codex or Gemini, or our log; this project's own unless given"
    parser.add_argument("files", nargs="*", metavar="FILE", help=about)
    parser.add_argument(
        "--config", metavar="FILE", help="try this in place of the project's config, and show what differs"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object for each call")


class _ProgressBar:
    def __init__(self, source: PastCalls, *, is_shown: bool) -> None:
        self._source, self._is_shown = source, is_shown
        self._due = 0.0
        self.calls = 0

    def draw(self) -> None:
        if self._is_shown and (now := time.monotonic()) >= self._due:
            self._due = now + _REDRAW_SECONDS
            # A pipe has no size.
            share = min(self._source.bytes_read / self._source.total_bytes, 1) if self._source.total_bytes else 0
            bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
            print(f"\r[{bar}] {share:4.0%}  {counted(self.calls, 'call')}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._due:
            print("\r" + " " * (_BAR_WIDTH + 30), end="\r", file=sys.stderr, flush=True)


def run(arguments: argparse.Namespace, project: Project) -> int:
    current = current_policy(project)
    proposed = None if arguments.config is None else proposed_policy(current, arguments.config)
    warn(*current.notices, *(proposed.notices if proposed else ()))
    source = PastCalls(project, arguments.files)
    replay = Replay(project, source, current, proposed)
    tally = Tally(replay.shown)
    bar = _ProgressBar(source, is_shown=sys.stderr.isatty() and not (arguments.json and sys.stdout.isatty()))
    try:
        for replayed in replay.run(bar.draw):
            bar.calls += 1
            if arguments.json:
                print(json.dumps(replay.shown(replayed)), flush=True)
            else:
                tally.add(replayed)
    finally:
        bar.clear()
    remarks = [replay.hide(remark) for remark in _passed_over(source, project)]
    if not bar.calls:
        where = (
            "there"
            if arguments.files
            else f"in the transcripts of Claude Code, Codex or Gemini, or the log, for {project.root}"
        )
        remarks.insert(0, f"No calls were found {where}.")
    elif parts := not_replayed(proposed or current):
        remarks.append(f"Not replayed, though they may have stopped more: {', '.join(parts)}.")
    if arguments.json:
        warn(*remarks)
    elif bar.calls:
        _show(tally, arguments.config, replay, remarks)
    else:
        say("\n".join(remarks))
    return 1 if current.errors or (arguments.files and source.files_passed_over) else 0


def _passed_over(source: PastCalls, project: Project) -> list[str]:
    lines, files = source.lines_passed_over, list(source.files_passed_over.items())
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in lines.most_common())
    remarks = [f"Passed over {counted(lines.total(), 'line')}: {kinds}."] if lines else []
    remarks += [f"Passed over {project.show(str(path))}: {why}." for path, why in files[:_FILES_SHOWN]]
    return remarks + [f"Passed over {counted(len(files) - _FILES_SHOWN, 'more file')}."] * (len(files) > _FILES_SHOWN)


def _rate(verdicts: Counter[str]) -> str:
    stopped, total = verdicts["deny"] + verdicts["ask"], verdicts.total()
    kinds = f"{verdicts['deny']:,} deny, {verdicts['ask']:,} ask"
    rate = f"{stopped:,} ({stopped / total:.1%}) would have been stopped: {kinds}."
    unknown = f"{verdicts['unknown']:,} ({verdicts['unknown'] / total:.1%}) unknown"
    return f"{rate} Of the rest, {unknown}, {verdicts['warn']:,} warn, {verdicts['allow']:,} allow."


def _show(tally: Tally, config: str | None, replay: Replay, remarks: list[str]) -> None:
    clients = name_some(
        f"{one_line(replay.hide(name), 40) or 'unnamed'} {count:,}" for name, count in tally.clients.most_common()
    )
    say(f"{counted(tally.verdicts.total(), 'call')} ({clients})")
    if config is None:
        say(_rate(tally.verdicts))
    else:
        say(f"Now:      {_rate(tally.current_verdicts)}")
        say(f"Proposed: {_rate(tally.verdicts)}")
        differing = sum(group.count for _, group in tally.groups())
        say(f"With {config}, the verdict differs for {counted(differing, 'call')}.")
    for key, group in tally.groups():
        _show_group(key, group)
    if remarks:
        say("\n" + "\n".join(remarks))


def _show_group(key: GroupKey, group: VerdictGroup) -> None:
    change = f"{key.before.upper()} -> " if key.before else ""
    say()
    heading = f"{change}{key.verdict.upper()}  {one_line(key.guard)}  {counted(group.count, 'call')}"
    say(heading, colour=_COLOURS.get(key.verdict, "1"))
    examples = group.examples.most_common(_EXAMPLES_SHOWN)
    for (subject, reason), count in examples:
        say(f"  {count:>5,}  {subject}")
        say(f"{'':11}{reason}")
    if rest := group.count - sum(count for _, count in examples):
        say(f"  {rest:>5,}  more, which --json lists")
