"""The whole console without a terminal: keys, clicks and news go in; frames and wishes come out.

It is synchronous, so a key always meets the state that the key before it left.
"""

from textual.geometry import Size

from fleetview.core.text.format import printable
from fleetview.engine.fleet import FRAME
from fleetview.ui.actions import perform
from fleetview.ui.compose import compose
from fleetview.ui.desk import Desk
from fleetview.ui.dialogs.field import Field
from fleetview.ui.draw.inks import BAD
from fleetview.ui.feed import Wish
from fleetview.ui.frame import Layer
from fleetview.ui.keys import Key
from fleetview.ui.session import Notice, Place, Typing

NOTICE_SECONDS, FAILURE_SECONDS = 5.0, 15.0
READING_SECONDS = 1.0
TYPING_FRAME, WALL_FRAME = 0.02, 0.4


class Console:
    def __init__(self, desk: Desk) -> None:
        self.desk, self.session = desk, desk.session
        self.layers: list[Layer] = []
        self._shown: set[Place] = set()
        self._notice: tuple[Notice | None, float] = (None, 0.0)  # and how long it has been up
        self._glance: tuple[str, float] | None = None  # the unread pane that the operator turned to, and for how long

    def draw(self, size: Size) -> list[Layer]:
        self.layers, self._shown = compose(self.desk, size)
        return self.layers

    @property
    def wish(self) -> Wish:
        desk, selected = self.desk, self.session.selected
        if Place.WALL in self._shown:
            return Wish(mirrors=desk.wall.shown, frame=WALL_FRAME, pace=WALL_FRAME)
        return Wish(
            mirrors=(selected,) if selected and Place.RAW in self._shown else (),
            history=desk.raw.history_wanted if Place.RAW in self._shown else None,
            conversation=selected if Place.TRANSCRIPT in self._shown else None,
            earlier_than=desk.transcript.earlier_than if Place.TRANSCRIPT in self._shown else None,
            frame=TYPING_FRAME if self.session.typing else FRAME,
            pace=0.0 if self.session.typing else 0.1,
        )

    def press(self, key: Key) -> None:
        session = self.session
        action = session.keymap.actions.get(key.name)
        if session.typing and action != "stop_typing":
            self._type(session.typing, key.sequence)
        elif dialog := session.dialog:
            dialog.press(key, action)
        elif field := self.desk.editing:
            self._edit(field, key)
        elif action:
            session.notice = None
            perform(self.desk, action)
        self._after_input()

    def paste(self, text: str) -> None:
        if typing := self.session.typing:
            # Without its control characters, the text cannot end the paste early.
            lines = printable(text.replace("\r\n", "\n").replace("\r", "\n"))
            self._type(typing, f"\x1b[200~{lines}\x1b[201~" if "\n" in lines else lines)
        elif self.session.dialog:
            self.session.dialog.paste(text)
        elif field := self.desk.editing:
            field.insert(text)
            self._apply(field)

    def click(self, x: int, y: int) -> None:
        layer = self._layer_at(x, y)
        if self.session.typing:
            # Only the banner ends typing: after a stray click, the rest of a sentence would run as commands.
            if layer is self.layers[-1]:
                self.desk.stop_typing()
        elif layer and layer.click:
            self.desk.editing = None
            layer.click(x - layer.region.x, y - layer.region.y)
        self._after_input()

    def scroll(self, x: int, y: int, by: int) -> None:
        layer = self._layer_at(x, y)
        if layer and layer.scroll and not self.session.typing:
            layer.scroll(by)
            self._after_input()

    def tick(self, seconds: float) -> None:
        session = self.session
        session.silent_for += seconds
        notice, age = self._notice
        self._notice = notice, age = (notice, age + seconds) if notice is session.notice else (session.notice, 0.0)
        if notice and age > (FAILURE_SECONDS if notice.ink == BAD else NOTICE_SECONDS):
            session.notice = None
        self._read_on(seconds)

    def _layer_at(self, x: int, y: int) -> Layer | None:
        return next((layer for layer in reversed(self.layers) if layer.region.contains(x, y)), None)

    def _type(self, typing: Typing, keys: str) -> None:
        if keys and not typing.lost:
            self.session.order(f"type into {typing.pane.name}", lambda fleet: typing.send(fleet, keys))

    def _edit(self, field: Field, key: Key) -> None:
        if key.name in ("up", "down"):
            self.desk.focused.move(1 if key.name == "down" else -1)
            return
        if key.name in ("escape", "ctrl+c"):
            field.clear()
        field.press(key)
        self._apply(field)
        if key.name in ("enter", "escape", "ctrl+c"):
            self.desk.editing = None

    def _apply(self, field: Field) -> None:
        self.session.notice = None
        if field is self.session.filter:
            self.session.relist()
        else:
            self.desk.transcript.find(-1, afresh=True)

    def _after_input(self) -> None:
        session, pane = self.session, self.session.pane
        if session.dialog and not session.dialog.is_open:
            session.dialog = None
        if not (pane and pane.unread) or session.read_only:
            self._glance = None
        elif not self._glance or self._glance[0] != pane.id:
            self._glance = (pane.id, 0.0)

    def _read_on(self, seconds: float) -> None:
        """An answer is read once the operator has turned to it and stayed. A console left open reads nothing."""
        if not self._glance or self.session.dialog or not self._shown & {Place.RAW, Place.TRANSCRIPT}:
            return
        pane, stayed = self._glance
        self._glance = (pane, stayed + seconds) if stayed < READING_SECONDS else None
        if self._glance is None and pane == self.session.selected:
            self.session.order("mark the answer as read", lambda fleet: fleet.mark_read(pane))
