"""How the time of a command grows with one turn's steps and subagents. The turns repeat rows of the real CLIs."""

import json
import resource
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmark.bench import Bench
from tests.benchmark.comparing import versions
from tests.benchmark.report import Row
from tests.support.long_turns import STEPS, SUBAGENTS, Shape, write_long_turn

_LINEAR = 1.5  # by how much the cost of one step or subagent may rise from the smaller turn to the larger
_TIME_LIMIT = 60  # seconds of CPU
_EARLIER_TIME_LIMIT = 8
_NAME = "long"
_WITHOUT_FILES = SUBAGENTS["claude, running in the foreground"]._replace(has_subagent_files=False)

Command = Callable[[Bench, int], float | None]
"""The seconds of CPU that one version takes on a turn of some size. None if it met its time limit."""


def steps(bench: Bench) -> Iterator[Row]:
    sizes = (bench.sizes.usual * 10, bench.sizes.usual * 100)
    shapes = {
        "Claude Code's steps": STEPS["claude"],
        "steps that each start a subagent": _WITHOUT_FILES,
    }
    for words, shape in shapes.items():
        yield _growth(bench, f"CPU of `save-case` by {words}", shape, sizes, _save_case)


def subagents(bench: Bench) -> Iterator[Row]:
    sizes = (bench.sizes.usual * 2, bench.sizes.usual * 8)
    shapes = {
        "Claude Code's running subagents": SUBAGENTS["claude, running in the foreground"],
        "Codex's finished subagents": SUBAGENTS["codex"],
    }
    for words, shape in shapes.items():
        yield _growth(bench, f"CPU of the first `status` by {words}", shape, sizes, _first_status)


def _growth(bench: Bench, measure: str, shape: Shape, sizes: tuple[int, int], command: Command) -> Row:
    """A turn of one step or subagent shows what the start-up costs."""
    bench.fleet.arrange(0)
    seconds: dict[Bench, list[float | None]] = {version: [] for version in versions(bench)}
    for size in (1, *sizes):
        with _agent_with_turn(bench, shape, size):
            for version, figures in seconds.items():
                if size == 1:
                    command(version, size)  # this fills the caches, such as that of the prices
                figures.append(command(version, size))

    rise = _rise(seconds[bench], sizes)
    figure = _written(bench, seconds[bench], sizes)
    if bench.earlier:
        figure += f". {bench.earlier.name}: {_written(bench.earlier, seconds[bench.earlier], sizes)}"
    goal = f"Linear: at most {_LINEAR}× for each"
    return Row(f"{measure}: 1, {sizes[0]:,} and {sizes[1]:,}", figure, goal, rise is not None and rise <= _LINEAR)


def _rise(seconds: list[float | None], sizes: tuple[int, int]) -> float | None:
    """The cost of one step or subagent in the larger turn, against that in the smaller."""
    start_up, smaller, larger = seconds
    if start_up is None or smaller is None or larger is None or smaller <= start_up:
        return None
    return ((larger - start_up) / sizes[1]) / ((smaller - start_up) / sizes[0])


def _written(version: Bench, seconds: list[float | None], sizes: tuple[int, int]) -> str:
    unfinished = f"unfinished after {_time_limit(version)} s"
    figures = ", ".join(unfinished if each is None else f"{each:.2f} s" for each in seconds)
    rise = _rise(seconds, sizes)
    return figures if rise is None else f"{figures}; {rise:.2f}× for each"


@contextmanager
def _agent_with_turn(bench: Bench, shape: Shape, size: int) -> Iterator[None]:
    def tmux(*words: str) -> str:
        return subprocess.check_output(["tmux", "-N", "-S", bench.fleet.socket, *words], text=True).strip()

    with TemporaryDirectory() as folder:
        transcript = write_long_turn(shape, size, Path(folder))
        pane = tmux("new-session", "-d", "-P", "-F", "#{pane_id}", "cat")
        try:
            for option, value in {"name": _NAME, "agent": shape.agent, "transcript": str(transcript)}.items():
                tmux("set-option", "-p", "-t", pane, f"@fleetview-{option}", value)
            yield
        finally:
            tmux("kill-pane", "-t", pane)


def _save_case(version: Bench, size: int) -> float | None:
    case = Path(version.fleet.socket).with_name("case")
    shutil.rmtree(case, ignore_errors=True)
    seconds, _ = _on_new_ledger(version, "save-case", _NAME, str(case))
    if seconds is not None:
        calls = (case / "transcript.jsonl").read_text().count('"type": "tool_use"')
        version.expect("the tool calls in a saved case", calls, size)
    return seconds


def _first_status(version: Bench, size: int) -> float | None:
    seconds, output = _on_new_ledger(version, "status", "--json")
    if seconds is not None:
        [pane] = json.loads(output)["panes"]
        version.expect("the subagents of a turn", len(pane["turn"]["subagents"]), size)
    return seconds


def _on_new_ledger(version: Bench, *words: str) -> tuple[float | None, str]:
    """The CPU time of a command, and its output."""
    version.begin_ledger()
    before = _cpu_of_children()
    limited = ["sh", "-c", f'ulimit -c 0; ulimit -t {_time_limit(version)}; exec "$@"', "sh", *version.command(*words)]
    done = subprocess.run(limited, env=version.environment, capture_output=True, encoding="utf-8", check=False)
    if done.returncode in (-signal.SIGXCPU, -signal.SIGKILL):
        return None, ""
    done.check_returncode()
    return _cpu_of_children() - before, done.stdout


def _time_limit(version: Bench) -> int:
    return _TIME_LIMIT if version.name == "fleetview" else _EARLIER_TIME_LIMIT


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
