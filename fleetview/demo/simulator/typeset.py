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


def ink(style: str, text: str) -> str:
    return f"\x1b[0;{style}m{text}{PLAIN}"


def width_of(row: str) -> int:
    return len(_STYLE.sub("", row))


def clip(row: str, width: int) -> str:
    kept = re.match(f"{_CELL}{{0,{max(width - 1, 0)}}}", row)
    return f"{kept[0]}…" if kept and width_of(row) > width else row


def wrap(text: str, width: int, first: str = "", rest: str = "  ") -> list[str]:
    room = max(width - len(rest), 4)
    piece = re.compile(rf"({_CELL}{{1,{room}}})(?:{_STYLE.pattern})*+(?: |$)|{_CELL}{{{room}}}")
    rows, style = list[str](), ""
    for line in text.split("\n"):
        for part in [found[0].removesuffix(" ") for found in piece.finditer(line)] or [line]:
            rows.append(f"{rest if rows else first}{style}{part}")
            style = [style, *_STYLE.findall(part)][-1]
    return rows


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text[-_LONGEST:])


def markdown(text: str, code: str, strong: str, keyword: str, bullet: str) -> str:
    parts = re.split(r"```(?:\w+\n)?", printable(text))
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = _KEYWORDS.sub(ink(keyword, r"\1"), part.rstrip("\n"))
        else:
            part = re.sub(r"\*\*(.+?)\*\*", ink(strong, r"\1"), re.sub(r"`(.+?)`", ink(code, r"\1"), part))
            parts[index] = re.sub(r"(?m)^- ", f"{bullet} ", part)
    return "".join(parts)


def shown_draft(draft: str) -> str:
    lines = draft.count("\n")
    return f"[Pasted text #1 +{lines} lines]" if len(draft) > 800 or lines > 3 else printable(draft)


def shown_folder() -> str:
    folder, home = Path.cwd(), Path(os.environ.get("HOME", "/nowhere")).resolve()
    return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)


def time_of_day(at: float) -> str:
    return time.strftime("%I:%M %p", time.localtime(at)).lstrip("0")
