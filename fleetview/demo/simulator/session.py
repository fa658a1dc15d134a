"""The interactive loop: keys, the running turn, and the screen."""

import time
from collections.abc import Iterable

from fleetview.demo.simulator.actor import Actor, Playing
from fleetview.demo.simulator.display import Display
from fleetview.demo.simulator.plots import FOR_EVER, Step, improvised_plot, tagged_plot
from fleetview.demo.simulator.scene import Entry, Looks
from fleetview.demo.simulator.terminal import Key, Terminal

_FRAME = 0.1
_ESCAPE, _CTRL_C, _CTRL_D, _CTRL_U, _CTRL_Z = "\x1b", "\x03", "\x04", "\x15", "\x1a"
_MOVES = {"\x1b[A": -1, "\x1bOA": -1, "\x1b[B": 1, "\x1bOB": 1}
_CANCELLED = "Automatic continue cancelled · /rate-limit-options to wait again"


class Session:
    def __init__(self, actor: Actor, looks: Looks, terminal: Terminal, pace: float) -> None:
        self._actor, self._scene, self._looks = actor, actor.scene, looks
        self._terminal, self._display, self._pace = terminal, Display(terminal, looks, actor.scene), pace
        self._turn: Playing | None = None
        self._due = FOR_EVER

    def run(self) -> None:
        while True:
            self._go_on()
            self._display.draw()
            for key in self._await_change():
                self._press(key)

    def _await_change(self) -> list[Key]:
        while (left := self._seconds_to_next_move()) > 0:
            is_spinning = self._turn is not None and self._scene.doing != "asking"
            if (keys := self._terminal.wait(min(left, _FRAME if is_spinning else 3600))) is not None:
                return keys
            self._display.spin([])
        return self._terminal.wait(0) or []

    def _seconds_to_next_move(self) -> float:
        if self._turn:
            return self._due - time.monotonic()
        return self._scene.resumes_at - time.time() if self._scene.resumes_at else FOR_EVER

    def _go_on(self) -> None:
        if self._turn and self._due <= time.monotonic():
            self._advance(self._turn)
        if self._turn is None and self._scene.queued:
            self.submit(self._scene.queued.pop(0))
        elif self._turn is None and self._scene.resumes_at and self._scene.resumes_at <= time.time():
            self._scene.entries.append(Entry("notice", "Usage limit available again · continuing"))
            self.start("", improvised_plot("the rest of the task"), is_typed=False)

    def _advance(self, turn: Playing) -> None:
        seconds = next(turn, None)
        self._turn = None if seconds is None else turn
        self._due = time.monotonic() + (FOR_EVER if seconds is None or seconds >= FOR_EVER else seconds * self._pace)

    def start(self, prompt: str, plot: Iterable[Step], is_typed: bool = True) -> None:
        self._advance(self._actor.play(prompt, plot, is_typed))

    def submit(self, prompt: str) -> None:
        if prompt in ("/exit", "/quit"):
            raise SystemExit(0)
        if self._turn:
            self._scene.queued.append(prompt)
        elif prompt in ("/clear", "/new"):
            self._actor.records.begin()
            self._scene.entries.clear()
            self._scene.resumes_at = None
        elif prompt and not prompt.startswith("/"):
            self.start(prompt, tagged_plot(prompt) or improvised_plot(prompt))

    def _press(self, key: Key) -> None:
        if key == Key(_CTRL_Z):
            self._terminal.suspend()
        elif self._scene.doing == "asking":
            self._choose("" if key.is_paste else key.text)
        elif key.is_paste or key.text.isprintable() or key.text == "\n":
            self._scene.draft += key.text
        else:
            self._control(key.text)

    def _control(self, key: str) -> None:
        scene = self._scene
        if key == "\r" and scene.draft.strip():
            prompt, scene.draft = scene.draft.strip(), ""
            self.submit(prompt)
        elif key in ("\x7f", "\b"):
            scene.draft = scene.draft[:-1]
        elif key in (_CTRL_U, _CTRL_C) and scene.draft:
            scene.draft = ""
        elif key in (_ESCAPE, _CTRL_C) and self._turn:
            self._interrupt()
        elif key == _ESCAPE and scene.resumes_at:
            scene.resumes_at = None
            scene.entries.append(Entry("notice", _CANCELLED))
        elif key in (_CTRL_C, _CTRL_D) and not scene.draft:
            raise SystemExit(0)

    def _choose(self, key: str) -> None:
        looks, scene = self._looks, self._scene
        scene.choice = (scene.choice + _MOVES.get(key, 0)) % looks.choices
        key = str(scene.choice + 1) if key == "\r" else key
        if key in (_ESCAPE, _CTRL_C, *looks.refusing_keys):
            self._interrupt()
        elif key in tuple(looks.approving_keys) and self._turn:
            self._advance(self._turn)

    def _interrupt(self) -> None:
        self._turn = None
        self._actor.interrupt()
