"""`limits`: a rate of calls that all of a repository's agents share, kept as token buckets."""

import json
import math
import time

from mcp_augment.config.models.agents import RateLimit
from mcp_augment.config.rules import matcher_fits
from mcp_augment.coordination.control import Control
from mcp_augment.core import Call, Finding
from mcp_augment.shell.step import Steps


class Limits(Control):
    name = "limits"
    table: tuple[RateLimit, ...]

    def check_claim(self, call: Call, command: Steps) -> Finding | None:
        return self.claim(call, command, takes=False)

    def claim(self, call: Call, command: Steps, *, takes: bool = True) -> Finding | None:
        """Take a token from each bucket that the call matches, or from none."""
        matched = {
            (limit.matcher, limit.per_minute, limit.burst or max(limit.per_minute, 1))
            for limit in self.table
            if matcher_fits(limit.matcher, call.tool)
        }
        if not matched:
            return None
        with self.context.store.transaction() as database:
            now, levels = time.time(), {}
            for limit in matched:
                _, per_minute, burst = limit
                row = database.execute("SELECT tokens, at FROM buckets WHERE name = ?", (json.dumps(limit),)).fetchone()
                tokens, at = row or (burst, now)
                # A clock that was set back must not empty the bucket, or stop it filling.
                levels[limit] = min(burst, tokens + max(now - at, 0) * per_minute / 60)
            wait_seconds, (matcher, per_minute, _) = max(
                ((1 - level) * 60 / limit[1], limit) for limit, level in levels.items()
            )
            rows = [(json.dumps(limit), level - (takes and wait_seconds <= 0), now) for limit, level in levels.items()]
            database.executemany("INSERT OR REPLACE INTO buckets VALUES (?, ?, ?)", rows)
        if wait_seconds <= 0:
            return None
        what = "calls" if matcher in ("", "*") else f"{matcher} calls"
        reason = f"The shared limit of {per_minute:g} {what} a minute is reached. Retry in {math.ceil(wait_seconds)} s."
        return Finding(self.name, "deny", reason, instead="Wait that long, and do more in each call.", final=True)
