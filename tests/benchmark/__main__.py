"""Measure fleetview on simulated agents at 200x50, and print a Markdown table. Run it on a quiet machine."""

import argparse
import sys
import time
import traceback
from collections.abc import Callable, Iterator

from fleetview.demo.sandbox import private_sandbox
from tests.benchmark import (
    beside_watcher,
    commands,
    crowd,
    growth,
    history,
    hosts,
    interaction,
    latency,
    load,
    night,
    peers,
    queues,
)
from tests.benchmark.bench import Bench, Sizes
from tests.benchmark.comparing import versions
from tests.benchmark.installs import NotInstalledError, install_commit, install_present
from tests.benchmark.report import Row, hardware, table

# In this order, the fleet grows to its largest only once.
MEASURES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "commands": beside_watcher.on_few,
    "start": commands.start_up,
    "send": commands.sending,
    "peers": peers.consoles,
    "cpu": load.added_cpu,
    "console": interaction.bytes_and_memory,
    "latency": latency.to_state_event,
    "polling": latency.without_inotify,
    "waits": interaction.ten_waits,
    "soak": interaction.soak,
    "crowd": crowd.watcher,
    "crowd-commands": beside_watcher.on_most,
    "keys": interaction.key_to_paint,
    "ledger": commands.full_ledger,
    "transcript": commands.large_transcript,
    "steps": growth.steps,
    "subagents": growth.subagents,
    "history": history.looking_back,
    "read-only": history.read_only_soak,
    "night": night.night,
    "queue": queues.queue,
    "hosts": hosts.many_hosts,
}
_BY_DEFAULT = [name for name in MEASURES if name != "hosts"]  # that one needs about 5 GB
_MEMORY = 4e9


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=MEASURES,
        default=_BY_DEFAULT,
        help="the measures to run (default: all but `hosts`)",
    )
    parser.add_argument("--against", default="d70a60e", help="the commit to compare with, or `none` (default: d70a60e)")
    parser.add_argument("--panes", type=int, default=200, help="scales every size: the goals are set for 200")
    parser.add_argument("--seconds", type=float, default=8, help="how long the watcher is measured (default: 8)")
    parser.add_argument("--agents", type=int, help="the size of `night` and `queue` (default: 50 and 200)")
    parser.add_argument("--seed", type=int, default=1, help="decides the tasks and mishaps of those two (default: 1)")
    parser.add_argument("--hosts", type=int, default=10, help="how many there are in `hosts` (default: 10)")
    parser.add_argument("--host-panes", type=int, default=100, help="the panes of each (default: 100)")
    parser.add_argument("--delay", type=float, default=50, help="milliseconds in each direction (default: 50)")
    options = parser.parse_args()
    if options.hosts < 2 or options.host_panes < 10 or options.delay < 0:
        parser.error("expected at least 2 hosts of 10 panes, and a delay that is not negative")
    if options.panes < 20 or options.seconds < 1:
        parser.error("expected at least 20 panes and 1 second")
    if options.agents is not None and options.agents < 4:
        parser.error("expected at least 4 agents, one for each account")
    began, rows = time.monotonic(), list[Row]()
    sizes = Sizes.around(options.panes, options.agents)
    sizes = sizes._replace(hosts=options.hosts, host_panes=options.host_panes, delay=options.delay / 1000)
    with private_sandbox() as sandbox:
        bench = Bench(sandbox, sizes, options.seconds, options.seed)
        notes = _install(bench, options.against)
        print(*notes, sep="\n", file=sys.stderr)
        broken = [name for name in MEASURES if name in options.only and not _run(name, bench, rows)]
        bench.fleet.close()
    rows += _totals(bench)
    print(table(rows), *notes, f"{hardware()} The run took {time.monotonic() - began:.0f} s.", sep="\n\n")
    print(*bench.wrong[:20], *bench.faults[:20], sep="\n", file=sys.stderr)
    return 1 if broken or bench.wrong or bench.faults else 0


def _install(bench: Bench, commit: str) -> list[str]:
    """Returns what the reader of the figures must know."""
    try:
        bench.program = [str(install_present())]
    except NotInstalledError as error:
        return [f"The checkout is measured in place, and compared with no commit: {error}."]
    if commit == "none":
        return []
    try:
        bench.compare_with(commit, [str(install_commit(commit))])
    except NotInstalledError as error:
        return [f"Nothing is compared with {commit}: {error}."]
    return []


def _totals(bench: Bench) -> Iterator[Row]:
    peak = max(version.peak_memory for version in versions(bench))
    if peak:
        measure = f"Peak memory of the whole benchmark, {bench.sizes.most:,} panes"
        yield Row(measure, f"{peak / 1e9:.2f} GB", f"{_MEMORY / 1e9:.0f} GB", peak <= _MEMORY)
    if bench.earlier and bench.earlier.verdicts:
        yield Row(f"Verdicts of {bench.earlier.name} that were right", _right_verdicts(bench.earlier))
    if bench.verdicts:
        yield Row("Verdicts that were right during these", _right_verdicts(bench), "all", not bench.wrong)


def _right_verdicts(bench: Bench) -> str:
    return f"{bench.verdicts - len(bench.wrong):,} of {bench.verdicts:,}"


def _run(name: str, bench: Bench, rows: list[Row]) -> bool:
    """A measure that breaks does not cost the figures of the others."""
    began = time.monotonic()
    try:
        bench.begin_ledger()
        for row in MEASURES[name](bench):
            rows.append(row)
            print(f"[{name}, {time.monotonic() - began:.0f} s] {row.measure}: {row.figure}", file=sys.stderr)
    except Exception as error:
        traceback.print_exc()
        rows.append(Row(name, f"not measured: {type(error).__name__}", met=False))
        return False
    return True


sys.exit(main())
