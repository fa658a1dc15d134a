"""What Pi records of an edit: the lines around it, each with a sign and a number."""

import re

from fleetview.core.changes.hunks import hunk

_LINE = re.compile(r"([ +-]) *(\d{1,9}) (.*)")


def recorded_hunks(diff: str) -> str:
    """An added line has its number in the new file, and any other its number in the old. Dots part the hunks."""
    hunks = []
    lines: list[str] = []
    old_start = 0
    growth = 0  # of the file, by the hunks before this one
    for row in [*diff.split("\n"), ""]:
        line = _LINE.match(row)
        if line:
            sign, number, text = line.groups()
            if not lines:
                old_start = int(number) - growth if sign == "+" else int(number)
            lines.append(sign + text)
        elif lines:
            hunks.append(hunk(lines, old_start, old_start + growth))
            growth += sum(each.startswith("+") - each.startswith("-") for each in lines)
            lines = []
    return "".join(hunks)
