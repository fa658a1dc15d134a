"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from fleetview.core.text.format import printable

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"
    "sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)
# What begins with a letter and is still taken for a value: a truth, or a date such as "MARCH1" or "Dec 30, 2026".
_WORDLIKE_VALUE = re.compile(rf"(true|false)\s*$|({_MONTH})[\s./-]*\d", re.IGNORECASE)


def as_text(text: str) -> str:
    """With an apostrophe before anything that could be taken for a formula, a number or a date. Quotes would not do."""
    shown = printable(text)
    has_plain_start = shown[:1].isalpha() or shown.startswith(("/", "~/"))
    is_plain = not shown or (has_plain_start and not _WORDLIKE_VALUE.match(shown))
    return shown if is_plain else f"'{shown}"


def to_csv(heading: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Every text is quoted, because some spreadsheets also split at semicolons and tabs.

    Excel reads UTF-8 as such only after a byte order mark. ASCII gets none, because it would be in a script's way.
    """
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerow(heading)
    csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    text = out.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
