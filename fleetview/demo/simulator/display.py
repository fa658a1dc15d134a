"""An agent's state on a terminal: the end of the conversation above, and the input box at the bottom."""

import time
from functools import lru_cache
from itertools import chain

from fleetview.demo.simulator.state import SPINNER, AgentScreen, AgentState
from fleetview.demo.simulator.terminal import Terminal
from fleetview.demo.simulator.text import clip

_WIDEST_SPINNER = 60


class Display:
    """Lays out the parts that an `AgentScreen` draws, and paints them."""

    def __init__(self, terminal: Terminal, screen: AgentScreen, state: AgentState) -> None:
        self._terminal = terminal
        self._screen = screen
        self._state = state
        self._rows_of = lru_cache(maxsize=64)(screen.entry)
        self._spinner_row: int | None = None

    def draw(self) -> None:
        width = self._terminal.width
        height = self._terminal.height
        bottom = self._screen.bottom(self._state, width)[-height:]
        above = self._conversation(width, height - len(bottom))
        padding = [""] * (height - len(above) - len(bottom))
        rows = [*above, *padding, *bottom]
        self._spinner_row = rows.index(SPINNER) if SPINNER in rows else None
        self._paint([(number, row) for number, row in enumerate(rows) if row != SPINNER])

    def draw_spinner(self) -> None:
        self._paint([])

    def _conversation(self, width: int, room: int) -> list[str]:
        rows = self._screen.below(self._state, width)
        entries = (self._rows_of(entry, width) for entry in reversed(self._state.entries))
        for block in chain(entries, [self._screen.banner(width)]):
            if len(rows) >= room:
                break
            rows = block + rows
        return rows[-room:] if room else []

    def _paint(self, rows: list[tuple[int, str]]) -> None:
        """Paint these rows, the spinner and the title, and nothing else."""
        seconds = time.time() - self._state.began
        if self._spinner_row is not None:
            spinner = self._screen.spinner(self._state, seconds)
            if self._terminal.width <= _WIDEST_SPINNER:
                spinner = clip(spinner, self._terminal.width)
            rows.append((self._spinner_row, spinner))
        self._terminal.paint(rows, self._screen.title(self._state, seconds))
