"""How long the news of a dialog or a limit notice takes."""

import json
import random
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import cycle
from pathlib import Path
from statistics import median

from tests.benchmark.bench import Bench
from tests.benchmark.monitors import BASELINE, POLLING, WATCHER, monitoring
from tests.benchmark.report import Row, ms, p95, times

_PROBES = 60
_SPREAD = 4.0  # seconds over which they are sent
_PATIENCE = 10.0
# In pairs, because the panes alternate between the two CLIs.
_CAUSES = [("clean up #permission", "needs_input")] * 2 + [("go on #limit", "exhausted")] * 2


def to_state_event(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.usual
    bench.fleet.arrange(size, size // 5)
    transcripts = {pane: Path(found["transcript"]) for pane, found in bench.status()[1].items()}
    delays, subject = _delays(bench, BASELINE, transcripts), f"{size} panes, a fifth busy"
    baseline = p95(delays)
    yield Row(f"p95 from a dialog or a notice to the baseline's seeing it, {subject}", told(delays))
    for kind in (WATCHER, POLLING):
        delay = p95(delays := _delays(bench, kind, transcripts))
        row = Row(f"p95 to the state event of {kind}", f"{told(delays)}: {times(delay, baseline)}")
        yield row if kind == POLLING else row._replace(goal="1/3 of the baseline's", met=delay <= baseline / 3)


def told(delays: list[float]) -> str:
    return f"{ms(p95(delays))} (median {ms(median(delays))}, of {len(delays)})"


def _delays(bench: Bench, kind: str, transcripts: Mapping[str, Path]) -> list[float]:
    fleet, dice = bench.fleet, random.Random(1)
    probes = dict(zip(fleet.panes[fleet.busy :][:_PROBES], cycle(_CAUSES), strict=False))
    with monitoring(bench, kind) as monitor:
        for pane, (prompt, _) in probes.items():
            fleet.say([pane], prompt)
            time.sleep(dice.uniform(0, 2 * _SPREAD / len(probes)))
        deadline = time.time() + _PATIENCE
        while time.time() < deadline and any(monitor.state_of(pane) != state for pane, (_, state) in probes.items()):
            time.sleep(0.1)
    delays = []
    for pane, (_, state) in probes.items():
        seen, at = monitor.latest[pane]
        delays.append((at if seen == state else deadline) - drawn_at(transcripts[pane]))
        if kind != BASELINE:
            bench.expect(pane, seen, state)
    fleet.put_to_rest(list(probes))
    return delays


def drawn_at(transcript: Path) -> float:
    """A simulated agent draws its dialog or notice straight after it has written the last row."""
    return datetime.fromisoformat(json.loads(transcript.read_bytes().splitlines()[-1])["timestamp"]).timestamp()
