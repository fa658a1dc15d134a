"""Scoring the verdicts against a folder of labelled cases."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fleetview.core.model.enums import State
from fleetview.core.model.errors import UsageError
from fleetview.diagnose.explain import Case, Explainer
from fleetview.diagnose.files import load_screen, read_text


class CaseResult(NamedTuple):
    """How the verdict on one case compares with its labels."""

    case: str
    verdict: str  # "right", "wrong" or "skipped"
    expected: str
    found: str


def score_cases(explainer: Explainer, folder: Path) -> list[CaseResult]:
    results = []
    for path, labels in labelled_cases(folder):
        results.append(_score_one(explainer, str(path.relative_to(folder)), path, labels))
    if not results:
        raise UsageError(f"{folder}: expected an index.tsv in it or below it, with at least one case")
    return results


def labelled_cases(folder: Path) -> Iterator[tuple[Path, Mapping[str, str]]]:
    """A row with no `agent` takes it from the name of its index's folder."""
    for index in sorted(folder.rglob("index.tsv")):
        for labels in _read_index(index):
            labels["agent"] = labels.get("agent") or index.resolve().parent.name
            yield index.parent / (labels.get("case") or labels.get("file", "")), labels


def _read_index(index: Path) -> list[dict[str, str]]:
    lines = []
    for line in csv.reader(read_text(index).splitlines(), "excel-tab"):
        lines.append([cell.strip() for cell in line])
    columns = [name.lower() for name in lines[0]] if lines else []
    if "state" not in columns or ("case" not in columns and "file" not in columns):
        raise UsageError(f"{index}: expected tab-separated columns `case` or `file`, and `state`")
    return [dict(zip(columns, line, strict=False)) for line in lines[1:] if any(line)]


def load_case(path: Path, agent: str) -> Case:
    """A screen's file, or a folder that holds one."""
    if not path.is_dir():
        return Case(load_screen(path, ""), agent)
    screen = path / "screen.ansi"
    if not screen.exists():
        screen = path / "screen.txt"
    title_file = path / "title.txt"
    title = read_text(title_file).strip("\n") if title_file.exists() else ""
    return Case(load_screen(screen, title), agent, min(path.glob("transcript.*"), default=None))


def _score_one(explainer: Explainer, name: str, path: Path, labels: Mapping[str, str]) -> CaseResult:
    state = labels.get("state", "").lower()
    outcome = labels.get("outcome", "").lower()
    expected = f"{state} {outcome}".strip()
    if state == State.DEAD:
        return CaseResult(name, "skipped", expected, "only a process can tell")
    try:
        pane = explainer.explain(load_case(path, labels["agent"])).pane
    except UsageError as error:
        return CaseResult(name, "wrong", expected, str(error))

    found = pane.state.value
    if outcome:
        found += f" {pane.turn.outcome if pane.turn else 'none'}"
    return CaseResult(name, "right" if found == expected else "wrong", expected, found)
