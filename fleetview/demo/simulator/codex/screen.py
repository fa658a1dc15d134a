"""Codex's screen and title."""

import time
from functools import partial
from pathlib import Path

from fleetview.demo.simulator.codex.rollout import VERSION
from fleetview.demo.simulator.state import SPINNER, AgentState, Entry
from fleetview.demo.simulator.text import clip, filled, markdown, printable, shown_draft, shown_folder, styled, wrap

_bold = partial(styled, "1")
_dim = partial(styled, "2")
_PROMPT = "38;5;255;48;5;238"
_BRAILLE = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_CHOICES = (
    "Yes, proceed (y)",
    "Yes, and don't ask again for this command (p)",
    "No, and tell Codex what to do differently (esc)",
)


class CodexScreen:
    """The `AgentScreen` of Codex."""

    choices = len(_CHOICES)
    approving_keys = "12yp"
    refusing_keys = "3n"

    def __init__(self, model: str) -> None:
        self._folder = shown_folder()
        self._project = printable(Path.cwd().name)
        name = model.title().replace("Gpt", "GPT")
        self._status = f"  {styled('38;5;223', f'{name} default')} · {styled('38;5;151', self._folder)}"

    def banner(self, width: int) -> list[str]:
        name = f"  {styled('38;5;75', '>_')} {_bold('OpenAI Codex')}{_dim(f' (v{VERSION})')}"
        return ["", name, clip(_dim(f"     {self._folder}"), width)]

    def entry(self, entry: Entry, width: int) -> list[str]:
        match entry.kind:
            case "prompt":
                rows = ["", *wrap(printable(entry.text), width, "› "), ""]
                return ["", *filled(_PROMPT, rows, width)]
            case "text":
                text = markdown(
                    entry.text,
                    code="38;2;166;227;161",
                    strong="1;38;5;211",
                    keyword="38;2;203;166;247",
                    bullet=styled("38;5;116", "•"),
                )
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
                return ["", *wrap(styled("38;5;1", f"■ {entry.text}"), width, "", "")]
        return ["", *wrap("■ Conversation interrupted - use /feedback if something went wrong", width, "", "")]

    def below(self, state: AgentState, width: int) -> list[str]:
        if state.doing == "asking":
            return _dialog(state, width)
        rows = ["", SPINNER] if state.doing in ("working", "awaiting") else []
        if state.queued:
            rows += ["", *wrap("Messages to be submitted after next tool call", width, _dim("• "))]
            rows += [clip(_dim(f"  ↳ {' '.join(printable(text).split())}"), width) for text in state.queued]
        return [*rows, ""]

    def bottom(self, state: AgentState, width: int) -> list[str]:
        if state.doing == "asking":
            return []
        line = styled("38;5;244", "─" * width)
        typed = shown_draft(state.draft) or _dim("Ask Codex to do anything")
        hint = f"{_bold('esc')} to interrupt" if state.doing == "streaming" else f"{_bold('?')} for shortcuts"
        return [line, *wrap(typed, width, _bold("› ")), line, clip(self._status, width), f"  {hint}"]

    def spinner(self, state: AgentState, seconds: float) -> str:
        return f"{'•◦'[int(seconds * 2) % 2]} {_dim(f'Working ({seconds:.0f}s • esc to interrupt)')}"

    def title(self, state: AgentState, seconds: float) -> str:
        if state.doing == "nothing":
            return self._project
        if state.doing == "asking":
            return f"[ ! ] Action Required | {self._project}"
        return f"{_BRAILLE[int(seconds * 10) % len(_BRAILLE)]} {self._project}"


def _dialog(state: AgentState, width: int) -> list[str]:
    rows = ["", "", *wrap(_bold("Would you like to run the following command?"), width, "  "), ""]
    rows += [*wrap(f"$ {styled('38;2;137;180;250', state.entries[-1].step.command)}", width, "  "), ""]
    for index, choice in enumerate(_CHOICES):
        if index == state.choice:
            rows += [styled("1;7", row) for row in wrap(choice, width, f"› {index + 1}. ", " " * 5)]
        else:
            rows += wrap(choice, width, f"  {index + 1}. ", " " * 5)
    return [*rows, "", *wrap(_dim("Press enter to confirm or esc to cancel"), width, "  ")]
