"""How long things take from a standing start, the interpreter's own included."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

from fleetview.api import Fleet
from fleetview.host.keyboard import Keyboard
from tests.benchmark.bench import Bench
from tests.benchmark.comparing import against_half, in_turn
from tests.benchmark.fleet import REST
from tests.benchmark.monitors import WATCHER, monitoring
from tests.benchmark.report import Row, ms, times
from tests.benchmark.terminal import Console

_REPEATS = 3
_SENDS = 8  # in each round
_ANSWERING = 1.5  # seconds in which a prompt is answered, and that is seen
_COPY_A_TURN = """
    WITH RECURSIVE copies(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
    INSERT INTO turns (
        revision, machine, worker, run, socket, server, pane, name, agent, cwd, outcome, tokens, details,
        key, live, started_at
    )
    SELECT revision, machine, worker, run, socket, server, pane, name, agent, cwd, outcome, tokens, details,
        'copy:' || (1e9 + n), 0, started_at - n
    FROM (SELECT * FROM turns LIMIT 1) CROSS JOIN copies
"""


def _status(bench: Bench, is_first: bool = False) -> float:
    seconds = []
    for _ in range(_REPEATS):
        if is_first:
            bench.begin_ledger()
        seconds.append(bench.status()[0])
    return median(seconds)


def start_up(bench: Bench) -> Iterator[Row]:
    for size in (bench.sizes.few, bench.sizes.usual):
        bench.fleet.arrange(size)
        bench.begin_ledger()
        frame, fleet = _first_paint(bench)
        yield Row(f"First paint, {size} panes, a new ledger", f"{ms(frame)}; with every verdict {ms(fleet)}")
        yield Row(f"`status` with no watcher, {size} panes", ms(_status(bench)))


def _first_paint(bench: Bench) -> tuple[float, float]:
    with closing(Console(bench)) as console:
        frame = console.painted(lambda: console.shown("fleetview"))
        whole = rf"\b{len(bench.fleet.panes)} agents"
        fleet = frame if console.shown(whole) else console.painted(lambda: console.shown(whole))
    return frame - console.started, fleet - console.started


def sending(bench: Bench) -> Iterator[Row]:
    """`send` returns once the agent has the prompt, so its whole run is timed."""
    size = bench.sizes.usual
    bench.fleet.arrange(size)
    panes = cycle(bench.fleet.panes)

    def to_receipt(version: Bench, count: int) -> list[float]:
        seconds = [version.timed("send", pane, REST)[0] for pane in islice(panes, count)]
        time.sleep(_ANSWERING)
        version.status()
        return seconds

    beside = defaultdict[Bench, list[float]](list)
    for version in in_turn(bench):
        with monitoring(version, WATCHER):
            beside[version] += to_receipt(version, _SENDS)
    yield against_half(bench, f"`send` until the agent has the prompt, beside a watcher, {size} panes", beside, ms)
    yield Row("The same with no watcher", ms(median(to_receipt(bench, 4))))

    with monitoring(bench, WATCHER):
        following = _to_keys(bench, list(islice(panes, 6)))
    watching = _to_keys(bench, list(islice(panes, 6)))
    figure, is_met = f"{ms(watching)}; beside a watcher {ms(following)}", max(watching, following) <= 0.1
    yield Row(f"From the order to its Enter inside a running process, {size} panes", figure, "100 ms", is_met)


def _to_keys(bench: Bench, panes: list[str]) -> float:
    """The median time until tmux has taken the paste and the Enter."""
    delays, press = list[float](), Keyboard.press

    def timed_press(keyboard: Keyboard, keys: str) -> None:
        press(keyboard, keys)
        delays.append(time.perf_counter() - ordered)

    with (
        patch.dict(os.environ, bench.environment),
        patch.object(Keyboard, "press", timed_press),
        Fleet(bench.fleet.socket) as fleet,
    ):
        fleet.status()
        for pane in panes:
            ordered = time.perf_counter()
            fleet.send(REST, pane=pane, wait=True)
    return median(delays)


def full_ledger(bench: Bench) -> Iterator[Row]:
    """The turns are copies of a real one, and all belong to a pane that is being watched."""
    bench.fleet.arrange(bench.sizes.few)
    bench.status()
    empty = _status(bench)
    with closing(sqlite3.connect(bench.ledger)) as ledger:
        with ledger:
            ledger.execute(_COPY_A_TURN, [bench.sizes.ledger_turns])
        turns = ledger.execute("SELECT count(*) FROM turns").fetchone()[0]
    full = _status(bench)
    figure = f"{ms(full)} against {ms(empty)}: {times(full, empty)}"
    yield Row(f"`status` with {turns:,} turns in the ledger", figure, "2× that with none", full <= 2 * empty)


def large_transcript(bench: Bench) -> Iterator[Row]:
    bench.fleet.arrange(0)
    bench.fleet.arrange(2)
    small, large = _first_verdict(bench, 1), _first_verdict(bench, size := bench.sizes.transcript_megabytes)
    figure = f"{ms(large)} against {ms(small)}: {times(large, small)}"
    yield Row(f"First verdicts on two transcripts of {size} MB", figure, "2× that with 1 MB", large <= 2 * small)


def _first_verdict(bench: Bench, megabytes: int) -> float:
    for pane in bench.status()[1].values():
        _pad(Path(pane["transcript"]), megabytes * 10**6)
    bench.fleet.put_to_rest(bench.fleet.panes)
    return _status(bench, is_first=True)


def _pad(transcript: Path, size: int) -> None:
    """With copies of its own turns."""
    turns = b"".join(row for row in transcript.read_bytes().splitlines(keepends=True) if b'"session_meta"' not in row)
    with transcript.open("ab") as file:
        while file.tell() + len(turns) <= size:
            file.write(turns)
