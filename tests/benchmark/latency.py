"""How long the news of a dialog or a limit notice takes."""

import json
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import cycle
from pathlib import Path
from statistics import median

from tests.benchmark.bench import Bench
from tests.benchmark.comparing import in_turn
from tests.benchmark.monitors import BASELINE, POLLING, WATCHER, Monitor, monitoring
from tests.benchmark.report import Row, ms, p95, times
from tests.support.waiting import wait_for

_PROBES = 60
_SPREAD = 4.0  # seconds over which they are sent
_PATIENCE = 15.0
_PROBES_AT_WORK = 30  # in each round
_DIALOG_GOAL = 0.3
# In pairs, because the panes alternate between the two CLIs.
_CAUSES = [("clean up #permission", "needs_input")] * 2 + [("go on #limit", "exhausted")] * 2


def to_state_event(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.usual
    bench.fleet.arrange(size, size // 5)
    transcripts = {pane: Path(found["transcript"]) for pane, found in bench.status()[1].items()}
    delays, subject = _delays(bench, BASELINE, transcripts), f"{size} panes, a fifth busy"
    baseline = p95(delays)
    yield Row(f"p95 from a dialog or a notice to the baseline's seeing it, {subject}", told(delays))
    delay = p95(delays := _delays(bench, WATCHER, transcripts))
    figure = f"{told(delays)}: {times(delay, baseline)}"
    yield Row(f"p95 to the state event of {WATCHER}", figure, "1/3 of the baseline's", delay <= baseline / 3)


def without_inotify(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.usual
    bench.fleet.arrange(size, size // 5)
    delays = defaultdict[Bench, list[float]](list)
    for version in in_turn(bench):
        with monitoring(version, POLLING) as monitor:
            delays[version] += dialogs_after_work(version, monitor)
    yield dialog_row(bench, f"{size} panes, a fifth busy, without inotify", delays)


def dialogs_after_work(bench: Bench, monitor: Monitor) -> list[float]:
    """Idle agents join the busy ones, and work for six seconds before each opens a dialog."""
    fleet = bench.fleet
    at_work = fleet.panes[: fleet.busy]
    wait_for(lambda: all(monitor.state_of(pane) == "working" for pane in at_work), timeout=60)
    probes = dict.fromkeys(fleet.panes[fleet.busy :][:_PROBES_AT_WORK], ("clean up #late-permission", "needs_input"))
    delays = _probe(bench, monitor, probes, monitor.transcripts)
    fleet.put_to_rest(list(probes))
    return delays


def dialog_row(bench: Bench, subject: str, delays: Mapping[Bench, list[float]]) -> Row:
    figure = told(delays[bench])
    if bench.earlier:
        figure += f"; {bench.earlier.name} {told(delays[bench.earlier])}"
    measure = f"p95 from a dialog that stops the spinner to its event, {subject}"
    return Row(measure, figure, ms(_DIALOG_GOAL), p95(delays[bench]) <= _DIALOG_GOAL)


def told(delays: list[float]) -> str:
    return f"{ms(p95(delays))} (median {ms(median(delays))}, of {len(delays)})"


def _delays(bench: Bench, kind: str, transcripts: Mapping[str, Path]) -> list[float]:
    fleet = bench.fleet
    probes = dict(zip(fleet.panes[fleet.busy :][:_PROBES], cycle(_CAUSES), strict=False))
    fleet.exempt_from_recovery(list(probes))
    with monitoring(bench, kind) as monitor:
        delays = _probe(bench, monitor, probes, transcripts, is_checked=kind != BASELINE)
    fleet.put_to_rest(list(probes))
    return delays


def _probe(
    bench: Bench,
    monitor: Monitor,
    probes: Mapping[str, tuple[str, str]],
    transcripts: Mapping[str, Path],
    is_checked: bool = True,
) -> list[float]:
    """Each probe is a pane, with a prompt and the state that it leads to."""
    dice = random.Random(1)
    for pane, (prompt, _) in probes.items():
        bench.fleet.say([pane], prompt)
        time.sleep(dice.uniform(0, 2 * _SPREAD / len(probes)))
    deadline = time.time() + _PATIENCE
    while time.time() < deadline and any(monitor.state_of(pane) != state for pane, (_, state) in probes.items()):
        time.sleep(0.1)
    delays = []
    for pane, (_, state) in probes.items():
        seen, at = monitor.latest[pane]
        delays.append((at if seen == state else deadline) - drawn_at(transcripts[pane]))
        if is_checked:
            bench.expect(pane, seen, state)
    return delays


def drawn_at(transcript: Path) -> float:
    """A simulated agent draws its dialog or notice straight after it has written the last row."""
    return datetime.fromisoformat(json.loads(transcript.read_bytes().splitlines()[-1])["timestamp"]).timestamp()
