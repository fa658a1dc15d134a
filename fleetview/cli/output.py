"""Results go to stdout and commentary to stderr. Whatever an agent wrote stays text on both."""

import json
import os
import sys
import time
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress

import click
import msgspec

from fleetview.core.model.errors import FleetviewError
from fleetview.core.text.format import one_line, printable

_COLUMN_GAP = "  "
_NARROWEST_LAST_COLUMN = 24
_HALF_A_YEAR = 182 * 86400
_LAST_TIME = 2**35  # `localtime` refuses much later ones


def require_stdout() -> None:
    if sys.stdout is None:
        raise FleetviewError("standard output is closed")


def _write_result(data: bytes) -> None:
    try:
        click.echo(data)
    except BrokenPipeError:
        raise  # the reader has all that it wants, and click exits without a word
    except OSError as error:
        raise stdout_failure(error) from error


def stdout_failure(error: OSError) -> FleetviewError:
    """What is still buffered is dropped, or Python would report the same failure again as it exits."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return FleetviewError(f"standard output cannot be written: {error.strerror}")


def say(text: str) -> None:
    require_stdout()
    _write_result(printable(text).encode(sys.stdout.encoding or "utf-8", "replace"))


def say_bytes(data: bytes) -> None:
    """For a format with an encoding of its own. They are lines that are safe to show."""
    require_stdout()
    _write_result(data.removesuffix(b"\n"))


def say_json(value: object, indent: int | None = 2) -> None:
    require_stdout()
    _write_result(_as_json(value, indent))


def say_json_list(values: Iterable[object]) -> None:
    """Prints what `say_json` would print for their list, with one of them in memory at a time."""
    require_stdout()
    held = None  # it is not known yet whether a comma follows it
    for value in values:
        _write_result(b"[" if held is None else held + b",")
        held = b"  " + _as_json(value, 2).replace(b"\n", b"\n  ")
    _write_result(b"[]" if held is None else held + b"\n]")


def _as_json(value: object, indent: int | None) -> bytes:
    """Exactly what `json.dumps` gives, which takes five times as long if it has to indent."""
    on_one_line = json.dumps(value).encode()
    if indent is None:
        return on_one_line
    try:
        return msgspec.json.format(on_one_line, indent=indent)
    except msgspec.DecodeError:  # it takes no lone surrogate and no infinity
        return json.dumps(value, indent=indent).encode()


def tell(text: str) -> None:
    """Commentary that cannot be written is no reason to fail."""
    if sys.stderr is None:
        return
    try:
        click.echo(printable(text), err=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def warn(text: str) -> None:
    tell(f"fleetview: {text}")


def say_table(heading: Sequence[str], rows: Iterable[Sequence[str]], numbers: Container[int] = ()) -> None:
    """On a terminal, the last column is cut to fit. The columns of `numbers` are aligned to the right."""
    require_stdout()
    *columns, last_column = zip(heading, *rows, strict=True)
    aligned = [_aligned(cells, to_right=number in numbers) for number, cells in enumerate(columns)]
    last = [one_line(cell) for cell in last_column]
    if sys.stdout.isatty():
        import shutil  # it imports every compression library

        taken = sum(_width(cells[0]) + len(_COLUMN_GAP) for cells in aligned)
        room = max(shutil.get_terminal_size().columns - taken, _NARROWEST_LAST_COLUMN)
        last = [one_line(cell, room) for cell in last]
    say("\n".join(_COLUMN_GAP.join(cells).rstrip() for cells in zip(*aligned, last, strict=True)))


def _aligned(cells: Sequence[str], to_right: bool) -> list[str]:
    """One column's cells, all as wide as the widest. Most columns repeat a few words, so each is worked out once."""
    shown = {cell: one_line(cell) for cell in set(cells)}
    widths = {cell: _width(text) for cell, text in shown.items()}
    widest = max(widths.values())
    padded = {}
    for cell, text in shown.items():
        padding = " " * (widest - widths[cell])
        padded[cell] = padding + text if to_right else text + padding
    return [padded[cell] for cell in cells]


def _width(cell: str) -> int:
    """The columns that a printable text takes."""
    if cell.isascii():
        return len(cell)
    from wcwidth import wcswidth  # it takes a tenth of a command's time to import

    return wcswidth(cell)


def time_of_day(at: float) -> str:
    """With the day, where that is not today, and with the year, where it is months away."""
    then = time.localtime(min(at, _LAST_TIME))
    if abs(at - time.time()) > _HALF_A_YEAR:
        return time.strftime("%Y-%m-%d %H:%M", then)
    is_today = then[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%b %d %H:%M", then)
