"""Results go to stdout and commentary to stderr. Whatever an agent wrote stays text on both."""

import json
import shutil
import sys
import time
from collections.abc import Iterable, Sequence

import click

from fleetview.core.text.format import one_line, printable


def say(text: str) -> None:
    click.echo(printable(text).encode(sys.stdout.encoding or "utf-8", "replace"))


def tell(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(value: object, indent: int | None = 2) -> None:
    click.echo(json.dumps(value, indent=indent))


def say_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """On a terminal, the last column is cut to fit."""
    from wcwidth import wcswidth  # it takes a tenth of a command's time to import, and scripts need no table

    lines = [[one_line(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(wcswidth(line[column]) for line in lines) for column in range(len(heading) - 1)]
    room = shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths) if sys.stdout.isatty() else 200
    for *cells, last in lines:
        padded = (cell + " " * (width - wcswidth(cell)) for cell, width in zip(cells, widths, strict=True))
        say("  ".join([*padded, one_line(last, max(room, 24))]).rstrip())


def clock(at: float) -> str:
    """With the day, where that is not today."""
    then = time.localtime(min(at, 2**35))
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%b %d %H:%M", then)
