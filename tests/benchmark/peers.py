"""Another project's console beside fleetview's, as its users run it: with no settings and no hooks."""

import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from fleetview.demo.sandbox import private_sandbox
from tests.benchmark.bench import Bench, megabytes
from tests.benchmark.installs import NotInstalledError, install_peer
from tests.benchmark.latency import drawn_at, told
from tests.benchmark.load import parts
from tests.benchmark.report import Row
from tests.benchmark.terminal import Console

_TMUXX_VERSION = "0.4.15"
_WARMING = 5.0
_PROBES = 12
_BETWEEN_PROBES = (0.3, 0.7)
_PATIENCE = 25.0


class Program(NamedTuple):
    name: str
    command: Sequence[str]
    in_need: str  # the pattern of its count of the panes that need input


def consoles(bench: Bench) -> Iterator[Row]:
    """On a fleet of their own, because tmuxx changes the server's options and key bindings."""
    name = f"tmuxx {_TMUXX_VERSION}"
    try:
        tmuxx = Program(name, [str(install_peer("tmuxx", _TMUXX_VERSION))], r"\d+ panes? needs? input")
    except NotInstalledError as error:
        yield Row(name, f"not measured: {error}")
        return
    bench.fleet.arrange(len(bench.fleet.panes))  # its agents rest meanwhile
    with private_sandbox() as sandbox:
        own = Bench(sandbox, bench.sizes, bench.seconds, bench.seed, bench.program)
        with closing(own.fleet):
            own.fleet.make_default_server()
            yield from _measure(own, Program("fleetview's console", own.command(), r"◆ \d+ needs? you"))
            yield from _measure(own, tmuxx)
    bench.verdicts += own.verdicts
    bench.wrong += own.wrong


def _measure(bench: Bench, program: Program) -> Iterator[Row]:
    size = bench.sizes.usual
    settings = bench.fleet.server_settings()
    for busy, words in ((0, "idle"), (size // 5, "a fifth busy")):
        bench.fleet.arrange(size, busy)
        subject = f"{program.name}, {size} panes, {words}"
        transcripts = {pane: Path(found["transcript"]) for pane, found in bench.status()[1].items()}
        alone = bench.tmux_alone()
        with _warm_console(bench, program) as console:
            load = bench.load_of([console.process])
            figure = f"{parts(load, alone)}; {megabytes(console.process):.0f} MB"
            yield Row(f"Added CPU and memory of {subject}", figure)
            if busy:
                figure = _dialogs(bench, console, program, transcripts)
                yield Row(f"p95 from a dialog to its count in {subject}", figure)
    changed = sorted({_setting_name(line) for line in bench.fleet.server_settings() - settings})
    yield Row(f"What {program.name} changed in the tmux server", ", ".join(changed) or "nothing")


def _setting_name(line: str) -> str:
    return "a key binding" if line.startswith("bind-key") else f"`{line.split()[0]}`"


@contextmanager
def _warm_console(bench: Bench, program: Program) -> Iterator[Console]:
    with closing(Console(bench, command=program.command)) as console:
        console.painted(lambda: console.shown(r"agent-\d+"))
        time.sleep(_WARMING)
        yield console


def _dialogs(bench: Bench, console: Console, program: Program, transcripts: dict[str, Path]) -> str:
    """A count names no pane, so the first rise is put down to the first dialog, and so on."""

    def count() -> int:
        return int(re.sub(r"\D", "", console.shown(program.in_need) or "0"))

    console.catch_up()
    if count():
        return f"not measured: it counted {count()} before there was any"
    fleet, dice = bench.fleet, random.Random(1)
    probes = fleet.panes[fleet.busy :][:_PROBES]
    for pane in probes:
        fleet.say([pane], "clean up #permission")
        time.sleep(dice.uniform(*_BETWEEN_PROBES))
    deadline = time.monotonic() + _PATIENCE
    counted_at = list[float]()
    while len(counted_at) < len(probes) and time.monotonic() < deadline:
        time.sleep(1)
        for at in console.updates():
            counted_at += [at] * (count() - len(counted_at))
    drawn = sorted(drawn_at(transcripts[pane]) for pane in probes)
    fleet.put_to_rest(probes)
    if len(counted_at) != len(probes):
        return f"it counted {len(counted_at)} of {len(probes)} within {_PATIENCE:.0f} s"
    to_unix_time = time.time() - time.perf_counter()
    return told([at + to_unix_time - since for at, since in zip(counted_at, drawn, strict=True)])
