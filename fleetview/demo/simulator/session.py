"""The interactive loop: keys, the running turn, and the screen."""

import time
from collections.abc import Iterable

from fleetview.demo.simulator.behaviours import FOR_EVER, Step, behaviour_for, plan_of
from fleetview.demo.simulator.continuing import is_continuation, rest_of_work
from fleetview.demo.simulator.display import Display
from fleetview.demo.simulator.state import AgentScreen, Entry
from fleetview.demo.simulator.terminal import Key, Terminal
from fleetview.demo.simulator.turn_player import RunningTurn, TurnPlayer

_SPINNER_SECONDS = 0.1
_LONGEST_WAIT = 3600
_ESCAPE = "\x1b"
_CTRL_C = "\x03"
_CTRL_D = "\x04"
_CTRL_U = "\x15"
_CTRL_Z = "\x1a"
_ARROW_STEPS = {"\x1b[A": -1, "\x1bOA": -1, "\x1b[B": 1, "\x1bOB": 1}
_CANCELLED = "Automatic continue cancelled · /rate-limit-options to wait again"


class Session:
    """An agent at a terminal, from its start to its exit."""

    def __init__(self, player: TurnPlayer, screen: AgentScreen, terminal: Terminal, pace: float) -> None:
        self._player = player
        self._state = player.state
        self._screen = screen
        self._terminal = terminal
        self._display = Display(terminal, screen, player.state)
        self._pace = pace
        self._turn: RunningTurn | None = None
        self._due = FOR_EVER

    def run(self) -> None:
        while True:
            self._do_what_is_due()
            self._display.draw()
            for key in self._await_change():
                self._press(key)

    def _await_change(self) -> list[Key]:
        """Turn the spinner until there are keys, or something is due."""
        while True:
            seconds_left = self._seconds_until_due()
            if seconds_left <= 0:
                return self._terminal.wait(0) or []
            is_spinning = self._turn is not None and self._state.doing != "asking"
            keys = self._terminal.wait(min(seconds_left, _SPINNER_SECONDS if is_spinning else _LONGEST_WAIT))
            if keys is not None:
                return keys
            self._display.draw_spinner()

    def _seconds_until_due(self) -> float:
        if self._turn:
            return self._due - time.monotonic()
        return self._state.resumes_at - time.time() if self._state.resumes_at else FOR_EVER

    def _do_what_is_due(self) -> None:
        if self._turn and self._due <= time.monotonic():
            self._advance(self._turn)
        if self._turn is None and self._state.queued:
            self.submit(self._state.queued.pop(0))
        elif self._turn is None and self._state.resumes_at and self._state.resumes_at <= time.time():
            self._state.entries.append(Entry("notice", "Usage limit available again · continuing"))
            self.start("", rest_of_work(self._state.entries, self._plan_of), is_typed=False)

    def _advance(self, turn: RunningTurn) -> None:
        seconds = next(turn, None)
        if seconds is None:
            self._turn = None
            return
        self._turn = turn
        # A wait for the user stays endless, whatever the pace.
        self._due = time.monotonic() + (FOR_EVER if seconds >= FOR_EVER else seconds * self._pace)

    def start(self, prompt: str, behaviour: Iterable[Step], is_typed: bool = True) -> None:
        self._advance(self._player.play(prompt, behaviour, is_typed))

    def submit(self, prompt: str) -> None:
        if prompt in ("/exit", "/quit"):
            raise SystemExit(0)
        if self._turn:
            self._state.queued.append(prompt)
        elif prompt in ("/clear", "/new"):
            self._player.records.begin()
            self._state.entries.clear()
            self._state.resumes_at = None
        elif is_continuation(prompt):
            self.start(prompt, rest_of_work(self._state.entries, self._plan_of))
        elif prompt and not prompt.startswith("/"):
            self.start(prompt, self._plan_of(prompt) or behaviour_for(prompt))

    def _plan_of(self, prompt: str) -> list[Step] | None:
        return plan_of(prompt)

    def _press(self, key: Key) -> None:
        if key == Key(_CTRL_Z):
            self._terminal.suspend()
        elif self._state.doing == "asking":
            self._choose("" if key.is_paste else key.text)
        elif key.is_paste or key.text.isprintable() or key.text == "\n":
            self._state.draft += key.text
        else:
            self._control(key.text)

    def _control(self, key: str) -> None:
        state = self._state
        if key == "\r" and state.draft.strip():
            prompt = state.draft.strip()
            state.draft = ""
            self.submit(prompt)
        elif key in ("\x7f", "\b"):
            state.draft = state.draft[:-1]
        elif key in (_CTRL_U, _CTRL_C) and state.draft:
            state.draft = ""
        elif key in (_ESCAPE, _CTRL_C) and self._turn:
            self._interrupt()
        elif key == _ESCAPE and state.resumes_at:
            state.resumes_at = None
            state.entries.append(Entry("notice", _CANCELLED))
        elif key in (_CTRL_C, _CTRL_D) and not state.draft:
            raise SystemExit(0)

    def _choose(self, key: str) -> None:
        """Take a key in the approval dialog."""
        screen = self._screen
        state = self._state
        state.choice = (state.choice + _ARROW_STEPS.get(key, 0)) % screen.choices
        if key == "\r":
            key = str(state.choice + 1)
        if key in (_ESCAPE, _CTRL_C, *screen.refusing_keys):
            self._interrupt()
        elif key in tuple(screen.approving_keys) and self._turn:
            self._advance(self._turn)

    def _interrupt(self) -> None:
        self._turn = None
        self._player.interrupt()
