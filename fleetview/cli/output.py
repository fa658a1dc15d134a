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
_LAST_COLUMN_IN_A_PIPE = 200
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
    lines = [[one_line(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(_width(line[column]) for line in lines) for column in range(len(heading) - 1)]
    room = _LAST_COLUMN_IN_A_PIPE
    if sys.stdout.isatty():
        import shutil  # it imports every compression library

        room = shutil.get_terminal_size().columns - sum(widths) - len(_COLUMN_GAP) * len(widths)

    rendered = []
    for *cells, last in lines:
        padded = []
        for column, cell in enumerate(cells):
            padding = " " * (widths[column] - _width(cell))
            padded.append(padding + cell if column in numbers else cell + padding)
        padded.append(one_line(last, max(room, _NARROWEST_LAST_COLUMN)))
        rendered.append(_COLUMN_GAP.join(padded).rstrip())
    say("\n".join(rendered))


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
