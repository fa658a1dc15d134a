"""The table of figures, and the machine that they are from."""

import math
import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil


class Row(NamedTuple):
    measure: str
    figure: str
    goal: str = ""
    met: bool | None = None  # None where there is no goal


def table(rows: Iterable[Row]) -> str:
    results = {True: "met", False: "**missed**", None: ""}
    lines = (f"| {row.measure} | {row.goal} | {row.figure} | {results[row.met]} |" for row in rows)
    return "\n".join(["| Measure | Goal | Figure | |", "|---|---|---|---|", *lines])


def hardware() -> str:
    notes = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", notes.read_text()) if notes.exists() else None
    tmux = subprocess.check_output(["tmux", "-V"], text=True).strip()
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB; {platform.system()}, {tmux}, "
        f"Python {platform.python_version()}. CPU is a share of one core."
    )


def p95(samples: Sequence[float]) -> float:
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def percent(share: float) -> str:
    return f"{share:.1%}"


def times(figure: float, reference: float) -> str:
    """The ratio, in the form that the goals have."""
    if figure <= 0 or reference <= 0:
        return "too small to compare"
    return f"1/{reference / figure:.1f}" if figure < reference / 1.5 else f"{figure / reference:.2f}×"
