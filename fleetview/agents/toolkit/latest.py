"""What an agent has last recorded or shown of its own settings, such as its permission mode."""

import re
from collections.abc import Iterator, Mapping, Sequence

from fleetview.agents.toolkit.decoder import rows_with
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.tail import open_tail

_REACH = 64 << 20
_CLOCK_SLACK = 1.0  # the start of a process is known to about a second


def rows_since(path: str, since: float, *marks: bytes) -> Iterator[JsonObject]:
    """The rows that hold one of `marks`, the last first. They end at the first whose time is before `since`."""
    try:
        with open_tail(path) as tail:
            for _, row in rows_with(tail.lines_before(tail.size, _REACH), *marks):
                if is_before(row, since):
                    return
                yield row
    except OSError:
        return


def last_row_of_type(path: str, since: float, kind: str) -> JsonObject:
    """Empty if none has been written since then."""
    rows = (row for row in rows_since(path, since, kind.encode()) if row.text("type") == kind)
    return next(rows, JsonObject())


def is_before(row: JsonObject, moment: float) -> bool:
    written_at = row.time("timestamp")
    return written_at is not None and written_at < moment - _CLOCK_SLACK


def mode_in(rows: Sequence[str], patterns: Mapping[str, str]) -> str | None:
    """The mode whose pattern matches the lowest of these rows. The model's own words stand higher up."""
    for row in reversed(rows):
        for mode, pattern in patterns.items():
            if re.search(pattern, row):
                return mode
    return None


def below_last_rule(rows: Sequence[str]) -> Sequence[str]:
    """The rows under the input box, where nothing of the conversation is drawn."""
    rules = [index for index, row in enumerate(rows) if row.lstrip().startswith("───")]
    return rows[rules[-1] + 1 :] if rules else ()
