"""Claude Code's screen."""

from functools import partial

from fleetview.demo.simulator.behaviours import Step
from fleetview.demo.simulator.claude.transcript import VERSION, reset_hour
from fleetview.demo.simulator.state import SPINNER, AgentState, Entry
from fleetview.demo.simulator.text import (
    clip,
    filled,
    markdown,
    printable,
    shown_draft,
    shown_folder,
    styled,
    time_of_day,
    wrap,
)

_grey = partial(styled, "38;5;248")
_white = partial(styled, "38;5;231")
_clay = partial(styled, "38;5;174")
_blue = partial(styled, "38;5;153")
_green = partial(styled, "38;5;114")
_pink = partial(styled, "38;5;211")
_bold = partial(styled, "1")
_PROMPT = "38;5;231;48;5;236"
_QUEUED = _grey("  ⎿  Queued")
_GLYPHS = "·✢✳✶✻✽✻✶✳✢"
_VERBS = ("Pondering", "Tinkering", "Percolating", "Noodling", "Simmering")
_MODES = {
    "default": "⏸ manual mode",
    "plan": "⏸ plan mode",
    "acceptEdits": "⏵⏵ accept edits",
    "auto": "⏵⏵ auto mode",
    "dontAsk": "⏵⏵ don't ask",
    "bypassPermissions": "⏵⏵ bypass permissions",
}
_CHOICES = ("Yes", "Yes, and don't ask again for this command", "Yes, and switch to auto mode", "No")


class ClaudeScreen:
    """The `AgentScreen` of Claude Code."""

    choices = len(_CHOICES)
    approving_keys = "123"
    refusing_keys = "4"

    def __init__(self, model: str, permission_mode: str = "default") -> None:
        self._mode = _MODES.get(permission_mode, _MODES["default"])
        family, _, release = model.removeprefix("claude-").partition("-")
        self._facts = (
            f"{_bold('Claude Code')} {_grey(f'v{VERSION}')}",
            _grey(f"{family.title()} {release.replace('-', '.')} · Claude Max"),
            _grey(shown_folder()),
        )

    def banner(self, width: int) -> list[str]:
        mascot = (" ▐▛███▛█   ", "▝▜██████▀  ", " ▝▝   ▝▝   ")
        return ["", *(clip(_clay(art) + fact, width) for art, fact in zip(mascot, self._facts, strict=True))]

    def entry(self, entry: Entry, width: int) -> list[str]:
        match entry.kind:
            case "prompt":
                rows = wrap(printable(entry.text), width, "❯ ")
                return ["", *filled(_PROMPT, rows, width)]
            case "text":
                text = markdown(entry.text, code="38;5;153", strong="1", keyword="94", bullet="-")
                return ["", *wrap(text, width, f"{_white('●')} ")]
            case "running" | "tool":
                return _tool(entry.step, width, is_running=entry.kind == "running")
            case "fault" if entry.text.startswith("API Error"):
                return ["", *wrap(styled("3;38;5;211", entry.text), width, _pink("∷ "))]
            case "fault":
                return wrap(_pink(entry.text), width, _grey("  ⎿  "), " " * 5)
            case "subagent":
                bullet = _pink("● ") if entry.step.failure else _green("● ")
                return ["", *wrap(entry.text, width, bullet)]
            case "closing":
                text = f"Worked for {entry.seconds:.0f}s · done {time_of_day(entry.at)}"
                return ["", *wrap(_grey(text), width, "✻ ")]
        text = entry.text or "Interrupted · What should Claude do instead?"
        return ["", *wrap(styled("3;38;5;248", text), width, _grey("∷ "))]

    def below(self, state: AgentState, width: int) -> list[str]:
        if state.doing == "asking":
            return _dialog(state, width)
        rows: list[str] = []
        if state.doing == "working":
            rows += ["", SPINNER]
        elif state.doing == "awaiting":
            rows += ["", *wrap(_grey("Waiting for 1 background agent to finish"), width, _grey("✻ "))]
        for text in state.queued:
            rows += [*self.entry(Entry("prompt", text), width), _QUEUED]
        return [*rows, ""]

    def bottom(self, state: AgentState, width: int) -> list[str]:
        if state.doing == "asking":
            return []
        line = styled("38;5;244", "─" * width)
        cursor = styled("7", " ")
        rows = [line, *wrap(shown_draft(state.draft) + cursor, width, "❯ "), line]
        if state.resumes_at:
            hour = reset_hour(state.resumes_at)
            rows += wrap(_white(f"Usage limit reached · limit resets {hour}"), width, "  ⚠ ", "    ")
            rows += wrap(_white(f"Continuing automatically at {hour} · esc to cancel"), width, "    ", "    ")
        footer = f"  {self._mode} on"
        if not state.draft:
            footer += " · esc to interrupt" if state.doing in ("working", "streaming") else " · ? for shortcuts"
        return [*rows, clip(_grey(footer), width)]

    def spinner(self, state: AgentState, seconds: float) -> str:
        glyph = _GLYPHS[int(seconds * 10) % len(_GLYPHS)]
        verb = _VERBS[int(state.began * 1000) % len(_VERBS)]
        return f"{_clay(f'{glyph} {verb}…')} {_grey(f'({seconds:.0f}s)')}"

    def title(self, state: AgentState, seconds: float) -> str:
        return "✳ Claude Code"


def _tool(step: Step, width: int, is_running: bool) -> list[str]:
    bullet = _grey("● ") if is_running else _green("● ")
    call = wrap(f"{_bold(step.tool)}({printable(step.command)})", width, bullet)
    output = "Running…" if is_running else step.output or "(No output)"
    return ["", *call, *wrap(_grey(output), width, _grey("  ⎿  "), " " * 5)]


def _dialog(state: AgentState, width: int) -> list[str]:
    dashes = styled("38;5;239", "╌" * width)
    command = wrap(state.entries[-1].step.command, width, " ", " ")
    rows = ["", _blue("─" * width), styled("1;38;5;153", " Bash command"), "", dashes, *command, dashes, ""]
    rows.append(" Do you want to proceed?")
    for index, choice in enumerate(_CHOICES):
        is_chosen = index == state.choice
        cursor = _blue("❯") if is_chosen else " "
        label = _blue(choice) if is_chosen else choice
        rows += wrap(label, width, f" {cursor} {_grey(f'{index + 1}.')} ", " " * 6)
    return [*rows, "", _grey(" tab to amend · esc to cancel")]
