"""A simulated edit. Its patch is the whole file, with a sign before each line as in a diff."""

from pathlib import Path

from fleetview.demo.simulator.behaviours import Step
from fleetview.demo.simulator.jsonl import Row


def _lines(patch: str) -> list[str]:
    return [line or " " for line in patch.splitlines()]


def text_before(patch: str) -> str:
    return "".join(f"{line[1:]}\n" for line in _lines(patch) if line[0] != "+")


def text_after(patch: str) -> str:
    return "".join(f"{line[1:]}\n" for line in _lines(patch) if line[0] != "-")


def write_file(step: Step) -> None:
    file = Path(step.path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text_after(step.patch), encoding="utf-8")


def as_claude_records(step: Step) -> Row:
    path = str(Path(step.path).absolute())
    if not text_before(step.patch):
        return {"type": "create", "filePath": path, "content": text_after(step.patch), "structuredPatch": []}
    return {"filePath": path, "structuredPatch": [{"oldStart": 1, "newStart": 1, "lines": _lines(step.patch)}]}


def as_codex_records(step: Step) -> Row:
    path = str(Path(step.path).absolute())
    if not text_before(step.patch):
        return {path: {"type": "add", "content": text_after(step.patch)}}
    old_count = text_before(step.patch).count("\n")
    new_count = text_after(step.patch).count("\n")
    diff = "\n".join([f"@@ -1,{old_count} +1,{new_count} @@", *_lines(step.patch), ""])
    return {path: {"type": "update", "unified_diff": diff, "move_path": None}}
