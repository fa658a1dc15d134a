"""A scene on a terminal: the end of the conversation above, and the input box at the bottom."""

import time
from functools import lru_cache
from itertools import chain

from fleetview.demo.simulator.scene import SPINNER, Looks, Scene
from fleetview.demo.simulator.terminal import Terminal
from fleetview.demo.simulator.typeset import clip


class Display:
    def __init__(self, terminal: Terminal, looks: Looks, scene: Scene) -> None:
        self._terminal, self._looks, self._scene = terminal, looks, scene
        self._rows_of = lru_cache(maxsize=64)(looks.entry)
        self._spinner_row: int | None = None

    def draw(self) -> None:
        width, height = self._terminal.width, self._terminal.height
        bottom = self._looks.bottom(self._scene, width)[-height:]
        above = self._conversation(width, height - len(bottom))
        rows = [*above, *[""] * (height - len(above) - len(bottom)), *bottom]
        self._spinner_row = rows.index(SPINNER) if SPINNER in rows else None
        self.spin([(number, row) for number, row in enumerate(rows) if row != SPINNER])

    def _conversation(self, width: int, room: int) -> list[str]:
        rows = self._looks.below(self._scene, width)
        entries = (self._rows_of(entry, width) for entry in reversed(self._scene.entries))
        for block in chain(entries, [self._looks.banner(width)]):
            if len(rows) >= room:
                break
            rows = block + rows
        return rows[-room:] if room else []

    def spin(self, rows: list[tuple[int, str]]) -> None:
        """Paint these rows, the spinner and the title, and nothing else."""
        seconds = time.time() - self._scene.began
        if self._spinner_row is not None:
            spinner = self._looks.spinner(self._scene, seconds)
            rows.append(
                (self._spinner_row, spinner if self._terminal.width > 60 else clip(spinner, self._terminal.width))
            )
        self._terminal.paint(rows, self._looks.title(self._scene, seconds))
