"""Codex's screen and title."""

import time
from functools import partial
from pathlib import Path

from fleetview.demo.simulator.codex.rollout import VERSION
from fleetview.demo.simulator.scene import SPINNER, Entry, Scene
from fleetview.demo.simulator.typeset import clip, ink, markdown, printable, shown_draft, shown_folder, width_of, wrap

_bold, _dim = partial(ink, "1"), partial(ink, "2")
_PROMPT = "38;5;255;48;5;238"
_BRAILLE = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_CHOICES = (
    "Yes, proceed (y)",
    "Yes, and don't ask again for this command (p)",
    "No, and tell Codex what to do differently (esc)",
)


class CodexLooks:
    choices, approving_keys, refusing_keys = len(_CHOICES), "12yp", "3n"

    def __init__(self, model: str) -> None:
        self._folder, self._project = shown_folder(), printable(Path.cwd().name)
        name = model.title().replace("Gpt", "GPT")
        self._status = f"  {ink('38;5;223', f'{name} default')} · {ink('38;5;151', self._folder)}"

    def banner(self, width: int) -> list[str]:
        name = f"  {ink('38;5;75', '>_')} {_bold('OpenAI Codex')}{_dim(f' (v{VERSION})')}"
        return ["", name, clip(_dim(f"     {self._folder}"), width)]

    def entry(self, entry: Entry, width: int) -> list[str]:
        match entry.kind:
            case "prompt":
                rows = ["", *wrap(printable(entry.text), width, "› "), ""]
                return ["", *(ink(_PROMPT, row + " " * (width - width_of(row))) for row in rows)]
            case "text":
                text = markdown(entry.text, "38;2;166;227;161", "1;38;5;211", "38;2;203;166;247", ink("38;5;116", "•"))
                return ["", *wrap(text, width, _dim("• "))]
            case "running" | "tool":
                verb = "Running" if entry.kind == "running" else "Ran"
                return [clip(_dim(f"    ▸ {verb} {entry.step.command}"), width)]
            case "subagent":
                return ["", _dim("• ") + _bold(entry.text)]
            case "closing":
                spent = f"{entry.seconds:.0f}s" if entry.seconds >= 1 else "<1s"
                return ["", _dim(f"  Worked for {spent} • {time.strftime('%H:%M', time.localtime(entry.at))}")]
            case "fault":
                return ["", *wrap(ink("38;5;1", f"■ {entry.text}"), width, "", "")]
        return ["", *wrap("■ Conversation interrupted - use /feedback if something went wrong", width, "", "")]

    def below(self, scene: Scene, width: int) -> list[str]:
        if scene.doing == "asking":
            return _dialog(scene, width)
        rows = ["", SPINNER] if scene.doing in ("working", "awaiting") else []
        if scene.queued:
            rows += ["", *wrap("Messages to be submitted after next tool call", width, _dim("• "))]
            rows += [clip(_dim(f"  ↳ {' '.join(printable(text).split())}"), width) for text in scene.queued]
        return [*rows, ""]

    def bottom(self, scene: Scene, width: int) -> list[str]:
        if scene.doing == "asking":
            return []
        rule = ink("38;5;244", "─" * width)
        typed = shown_draft(scene.draft) or _dim("Ask Codex to do anything")
        hint = f"{_bold('esc')} to interrupt" if scene.doing == "streaming" else f"{_bold('?')} for shortcuts"
        return [rule, *wrap(typed, width, _bold("› ")), rule, clip(self._status, width), f"  {hint}"]

    def spinner(self, scene: Scene, seconds: float) -> str:
        return f"{'•◦'[int(seconds * 2) % 2]} {_dim(f'Working ({seconds:.0f}s • esc to interrupt)')}"

    def title(self, scene: Scene, seconds: float) -> str:
        busy = f"{_BRAILLE[int(seconds * 10) % len(_BRAILLE)]} "
        return {"nothing": "", "asking": "[ ! ] Action Required | "}.get(scene.doing, busy) + self._project


def _dialog(scene: Scene, width: int) -> list[str]:
    rows = ["", "", *wrap(_bold("Would you like to run the following command?"), width, "  "), ""]
    rows += [*wrap(f"$ {ink('38;2;137;180;250', scene.entries[-1].step.command)}", width, "  "), ""]
    for index, choice in enumerate(_CHOICES):
        lines = wrap(choice, width, f"{'›' if index == scene.choice else ' '} {index + 1}. ", " " * 5)
        rows += [ink("1;7", line) for line in lines] if index == scene.choice else lines
    return [*rows, "", *wrap(_dim("Press enter to confirm or esc to cancel"), width, "  ")]
