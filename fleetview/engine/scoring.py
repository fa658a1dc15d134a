"""Scoring the verdicts against a folder of labelled cases."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fleetview.core.model.enums import State
from fleetview.core.model.errors import UsageError
from fleetview.engine.cases import explain_saved, load_screen, read_text
from fleetview.engine.explaining import Case
from fleetview.engine.kit import Kit


class Mark(NamedTuple):
    case: str
    verdict: str  # "right", "wrong" or "skipped"
    expected: str
    found: str


def score(kit: Kit, folder: Path) -> list[Mark]:
    marks = [_mark(kit, folder, path, row) for path, row in labelled_cases(folder)]
    if not marks:
        raise UsageError(f"{folder}: expected an index.tsv in it or below it, with at least one case")
    return marks


def labelled_cases(folder: Path) -> Iterator[tuple[Path, Mapping[str, str]]]:
    """A row with no `agent` takes it from the name of its index's folder."""
    for index in sorted(folder.rglob("index.tsv")):
        lines = [[cell.strip() for cell in line] for line in csv.reader(read_text(index).splitlines(), "excel-tab")]
        columns = [name.lower() for name in lines[0]] if lines else []
        if "state" not in columns or not {"case", "file"} & set(columns):
            raise UsageError(f"{index}: expected tab-separated columns `case` or `file`, and `state`")
        for row in (dict(zip(columns, line, strict=False)) for line in lines[1:] if any(line)):
            agent = row.get("agent") or index.resolve().parent.name
            yield index.parent / (row.get("case") or row.get("file", "")), row | {"agent": agent}


def load_case(path: Path, agent: str) -> Case:
    """A screen's file, or a folder that holds one."""
    if not path.is_dir():
        return Case(load_screen(path, ""), agent)
    screen = path / "screen.ansi" if (path / "screen.ansi").exists() else path / "screen.txt"
    title = read_text(path / "title.txt").strip("\n") if (path / "title.txt").exists() else ""
    return Case(load_screen(screen, title), agent, next(iter(sorted(path.glob("transcript.*"))), None))


def _mark(kit: Kit, folder: Path, path: Path, row: Mapping[str, str]) -> Mark:
    name, labels = str(path.relative_to(folder)), [row.get(column, "").lower() for column in ("state", "outcome")]
    expected = " ".join(filter(None, labels))
    if labels[0] == State.DEAD:
        return Mark(name, "skipped", expected, "only a process can tell")
    try:
        pane = explain_saved(kit, load_case(path, row["agent"])).pane
    except UsageError as error:
        return Mark(name, "wrong", expected, str(error))
    found = f"{pane.state} {pane.turn.outcome if pane.turn else 'none'}" if labels[1] else pane.state.value
    return Mark(name, "right" if found == expected else "wrong", expected, found)
