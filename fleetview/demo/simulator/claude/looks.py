"""Claude Code's screen."""

from functools import partial

from fleetview.demo.simulator.claude.transcript import VERSION, reset_hour
from fleetview.demo.simulator.plots import Step
from fleetview.demo.simulator.scene import SPINNER, Entry, Scene
from fleetview.demo.simulator.typeset import (
    clip,
    ink,
    markdown,
    printable,
    shown_draft,
    shown_folder,
    time_of_day,
    width_of,
    wrap,
)

_grey, _white, _clay, _blue, _green, _pink = (partial(ink, f"38;5;{n}") for n in (248, 231, 174, 153, 114, 211))
_bold = partial(ink, "1")
_PROMPT = "38;5;231;48;5;236"
_QUEUED = _grey("  ⎿  Queued")
_GLYPHS = "·✢✳✶✻✽✻✶✳✢"
_VERBS = ("Pondering", "Tinkering", "Percolating", "Noodling", "Simmering")
_CHOICES = ("Yes", "Yes, and don't ask again for this command", "Yes, and switch to auto mode", "No")


class ClaudeLooks:
    choices, approving_keys, refusing_keys = len(_CHOICES), "123", "4"

    def __init__(self, model: str) -> None:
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
                return ["", *(ink(_PROMPT, row + " " * (width - width_of(row))) for row in rows)]
            case "text":
                return ["", *wrap(markdown(entry.text, "38;5;153", "1", "94", "-"), width, f"{_white('●')} ")]
            case "running" | "tool":
                return _tool(entry.step, width, is_running=entry.kind == "running")
            case "fault" if entry.text.startswith("API Error"):
                return ["", *wrap(ink("3;38;5;211", entry.text), width, _pink("∷ "))]
            case "fault":
                return wrap(_pink(entry.text), width, _grey("  ⎿  "), " " * 5)
            case "subagent":
                return ["", *wrap(entry.text, width, (_pink if entry.step.failure else _green)("● "))]
            case "closing":
                return [
                    "",
                    *wrap(_grey(f"Worked for {entry.seconds:.0f}s · done {time_of_day(entry.at)}"), width, "✻ "),
                ]
        text = entry.text or "Interrupted · What should Claude do instead?"
        return ["", *wrap(ink("3;38;5;248", text), width, _grey("∷ "))]

    def below(self, scene: Scene, width: int) -> list[str]:
        if scene.doing == "asking":
            return _dialog(scene, width)
        queued = [row for text in scene.queued for row in (*self.entry(Entry("prompt", text), width), _QUEUED)]
        waiting = wrap(_grey("Waiting for 1 background agent to finish"), width, _grey("✻ "))
        return [*{"working": ["", SPINNER], "awaiting": ["", *waiting]}.get(scene.doing, []), *queued, ""]

    def bottom(self, scene: Scene, width: int) -> list[str]:
        if scene.doing == "asking":
            return []
        rule, rows = ink("38;5;244", "─" * width), list[str]()
        if scene.resumes_at:
            hour = reset_hour(scene.resumes_at)
            rows += wrap(_white(f"Usage limit reached · limit resets {hour}"), width, "  ⚠ ", "    ")
            rows += wrap(_white(f"Continuing automatically at {hour} · esc to cancel"), width, "    ", "    ")
        hint = "esc to interrupt" if scene.doing in ("working", "streaming") else "? for shortcuts"
        footer = clip(_grey("  ⏸ manual mode on" + ("" if scene.draft else f" · {hint}")), width)
        return [rule, *wrap(shown_draft(scene.draft) + ink("7", " "), width, "❯ "), rule, *rows, footer]

    def spinner(self, scene: Scene, seconds: float) -> str:
        glyph, verb = _GLYPHS[int(seconds * 10) % len(_GLYPHS)], _VERBS[int(scene.began * 1000) % len(_VERBS)]
        return f"{_clay(f'{glyph} {verb}…')} {_grey(f'({seconds:.0f}s)')}"

    def title(self, scene: Scene, seconds: float) -> str:
        return "✳ Claude Code"


def _tool(step: Step, width: int, is_running: bool) -> list[str]:
    call = wrap(f"{_bold(step.tool)}({printable(step.command)})", width, (_grey if is_running else _green)("● "))
    output = "Running…" if is_running else step.output or "(No output)"
    return ["", *call, *wrap(_grey(output), width, _grey("  ⎿  "), " " * 5)]


def _dialog(scene: Scene, width: int) -> list[str]:
    dashes, command = ink("38;5;239", "╌" * width), wrap(scene.entries[-1].step.command, width, " ", " ")
    rows = ["", _blue("─" * width), ink("1;38;5;153", " Bash command"), "", dashes, *command, dashes, ""]
    rows.append(" Do you want to proceed?")
    for index, choice in enumerate(_CHOICES):
        mark, label = (_blue("❯"), _blue(choice)) if index == scene.choice else (" ", choice)
        rows += wrap(label, width, f" {mark} {_grey(f'{index + 1}.')} ", " " * 6)
    return [*rows, "", _grey(" tab to amend · esc to cancel")]
