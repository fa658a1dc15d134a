"""Coloured text in rows. Every style is set whole, so a row needs only the last one before it."""

import os
import re
import time
from pathlib import Path

PLAIN = "\x1b[0m"
_STYLE = re.compile(r"\x1b\[[\d;]*m")
_CELL = r"(?:(?:\x1b\[[\d;]*m)*+[^\x1b])"
_KEYWORDS = re.compile(r"\b(async|await|class|const|def|else|for|from|func|if|import|in|not|raise|return|with|yield)\b")
_LONGEST = 8000  # characters of one message: more than any screen shows


def styled(style: str, text: str) -> str:
    return f"\x1b[0;{style}m{text}{PLAIN}"


def width_of(row: str) -> int:
    return len(_STYLE.sub("", row))


def clip(row: str, width: int) -> str:
    kept = re.match(f"{_CELL}{{0,{max(width - 1, 0)}}}", row)
    return f"{kept[0]}…" if kept and width_of(row) > width else row


def wrap(text: str, width: int, first: str = "", rest: str = "  ") -> list[str]:
    """The text in rows. `first` stands before the first of them, and `rest` before each other."""
    room = max(width - len(rest), 4)
    up_to_a_space = rf"{_CELL}{{1,{room}}}(?:{_STYLE.pattern})*+(?: |$)"
    full_row = f"{_CELL}{{{room}}}"
    row_pattern = re.compile(f"{up_to_a_space}|{full_row}")
    rows: list[str] = []
    style = ""
    for line in text.split("\n"):
        parts = [part.removesuffix(" ") for part in row_pattern.findall(line)]
        for part in parts or [line]:
            indent = rest if rows else first
            rows.append(f"{indent}{style}{part}")
            styles = _STYLE.findall(part)
            if styles:
                style = styles[-1]
    return rows


def filled(style: str, rows: list[str], width: int) -> list[str]:
    """The rows in one style, padded so that its background spans the screen."""
    return [styled(style, row + " " * (width - width_of(row))) for row in rows]


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text[-_LONGEST:])


def markdown(text: str, code: str, strong: str, keyword: str, bullet: str) -> str:
    """Markdown as a CLI draws it. `code`, `strong` and `keyword` are styles, and `bullet` starts a list's item."""
    parts = re.split(r"```(?:\w+\n)?", printable(text))
    for index, part in enumerate(parts):
        is_code_block = index % 2 == 1
        if is_code_block:
            parts[index] = _KEYWORDS.sub(styled(keyword, r"\1"), part.rstrip("\n"))
        else:
            part = re.sub(r"`(.+?)`", styled(code, r"\1"), part)
            part = re.sub(r"\*\*(.+?)\*\*", styled(strong, r"\1"), part)
            parts[index] = re.sub(r"(?m)^- ", f"{bullet} ", part)
    return "".join(parts)


def shown_draft(draft: str) -> str:
    lines = draft.count("\n")
    return f"[Pasted text #1 +{lines} lines]" if len(draft) > 800 or lines > 3 else printable(draft)


def shown_folder() -> str:
    folder = Path.cwd()
    home = Path(os.environ.get("HOME", "/nowhere")).resolve()
    return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)


def time_of_day(at: float) -> str:
    return time.strftime("%I:%M %p", time.localtime(at)).lstrip("0")
