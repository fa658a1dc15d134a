"""The console without its terminal and its dialogs: keys and clicks go in, and frames come out."""

from dataclasses import dataclass

from textual.geometry import Size

from fleetview.core.model.subscription import FRAME, Subscription
from fleetview.core.model.view import Pane
from fleetview.core.text.format import printable
from fleetview.ui.actions.context import ActionContext, Host
from fleetview.ui.actions.table import perform
from fleetview.ui.jobs import Job
from fleetview.ui.keys import Key
from fleetview.ui.lines.frame import Tile
from fleetview.ui.navigation import Navigation
from fleetview.ui.panels.compose import compose_frame
from fleetview.ui.roster import has_pane, is_stale
from fleetview.ui.sources import is_remote
from fleetview.ui.state import Notice, PanelId, UiState
from fleetview.ui.typed_keys import Typing

NOTICE_SECONDS = 5.0
FAILURE_SECONDS = 15.0
READING_SECONDS = 1.0
TYPING_FRAME = 0.02
WALL_FRAME = 0.4


@dataclass(slots=True)
class _Reading:
    """The pane with an unread answer that the operator has turned to, and for how long."""

    pane: str
    seconds: float = 0.0


class Controller:
    """It is synchronous, so a key always meets the state that the key before it left."""

    def __init__(self, state: UiState, host: Host) -> None:
        self.state = state
        self.navigation = Navigation(state)
        self.context = ActionContext(state, self.navigation, host)
        self.tiles: list[Tile] = []
        self._shown_panels: set[PanelId] = set()
        self._timed_notice: Notice | None = None
        self._notice_age = 0.0
        self._reading: _Reading | None = None

    def draw(self, size: Size, is_covered: bool) -> list[Tile]:
        """`is_covered` says that a dialog hides the panels."""
        self.tiles, self._shown_panels, asking = compose_frame(self.context, size)
        if not is_covered:
            self.state.answer_guard.note_drawn(asking)
        return self.tiles

    @property
    def subscription(self) -> Subscription:
        """What the latest frame needs from the fleet."""
        navigation = self.navigation
        pane = self.state.pane
        selected = pane.id if pane and has_pane(pane) else None
        if PanelId.WALL in self._shown_panels:
            return Subscription(mirrors=navigation.wall.shown, frame=WALL_FRAME, least_interval=WALL_FRAME)
        shows_raw = PanelId.RAW in self._shown_panels
        shows_transcript = PanelId.TRANSCRIPT in self._shown_panels
        return Subscription(
            mirrors=(selected,) if selected and shows_raw else (),
            history=navigation.raw.history_request if selected and shows_raw else None,
            conversation=selected if shows_transcript else None,
            earlier_than=navigation.transcript.earlier_than if shows_transcript else None,
            frame=TYPING_FRAME if self.state.typing else FRAME,
            least_interval=0.0 if self.state.typing else 0.1,
        )

    def press(self, key: Key) -> None:
        action = self.state.keymap.actions.get(key.name)
        if self.state.typing and action != "stop_typing":
            self._type(self.state.typing, key.sequence)
        elif action:
            self.state.notice = None
            perform(self.context, action)

    def paste(self, text: str) -> None:
        """The text's line endings must be line feeds."""
        if self.state.typing is None:
            return
        # Without its control characters, the text cannot end the bracketed paste early.
        keys = printable(text)
        if "\n" in keys:
            keys = f"\x1b[200~{keys}\x1b[201~"
        self._type(self.state.typing, keys)

    def click(self, x: int, y: int) -> None:
        tile = self._tile_at(x, y)
        if tile is None:
            return
        if self.state.typing:
            # Only the banner ends typing: after a stray click, the rest of a sentence would run as commands.
            if tile is self.tiles[-1]:
                self.navigation.stop_typing()
        elif tile.click:
            tile.click(x - tile.region.x, y - tile.region.y)

    def scroll(self, x: int, y: int, by: int) -> None:
        tile = self._tile_at(x, y)
        if tile and tile.scroll and not self.state.typing:
            tile.scroll(by)

    def note_attention(self) -> None:
        """The operator has just done something, and so is looking at the selected pane."""
        pane = self.state.pane
        if pane is None or not pane.unread or self.state.read_only:
            self._reading = None
        elif self._reading is None or self._reading.pane != pane.id:
            self._reading = _Reading(pane.id)

    def tick(self, seconds: float, is_covered: bool) -> None:
        """Let time pass. `is_covered` says that a dialog hides the panels."""
        self.state.seconds_since_update += seconds
        self._age_notice(seconds)
        if not is_covered and self._shown_panels & {PanelId.RAW, PanelId.TRANSCRIPT}:
            self._go_on_reading(seconds)

    def _tile_at(self, x: int, y: int) -> Tile | None:
        return next((tile for tile in self.tiles if tile.region.contains(x, y)), None)

    def _type(self, typing: Typing, keys: str) -> None:
        def failed(why: str) -> None:
            if not typing.failure_was_told:
                typing.failure_was_told = True
                self.state.fail(f"Could not type into {typing.pane.name}: {why}")

        if keys and not typing.pane_has_gone:
            typing.unsent.append(keys)
            self.state.submit(Job(typing.send, lambda _: None, failed, source=typing.pane.source_id))

    def _age_notice(self, seconds: float) -> None:
        notice = self.state.notice
        if notice is not self._timed_notice:
            self._timed_notice = notice
            self._notice_age = 0.0
        elif notice:
            self._notice_age += seconds
            lifetime = FAILURE_SECONDS if notice.is_kept else NOTICE_SECONDS
            if self._notice_age > lifetime:
                self.state.notice = None

    def _go_on_reading(self, seconds: float) -> None:
        """An answer is read once the operator has turned to it and stayed. A console left open reads nothing."""
        reading = self._reading
        if reading is None:
            return
        if reading.seconds < READING_SECONDS:
            reading.seconds += seconds
            return
        self._reading = None
        pane = self.state.pane
        if pane and pane.id == reading.pane and not is_stale(pane):
            self._mark_read(pane)

    def _mark_read(self, pane: Pane) -> None:
        def failed(why: str) -> None:
            # The operator did not ask for it, and a host that is read-only would refuse it after every key.
            if not is_remote(pane.source_id):
                self.state.fail(f"Could not mark the answer as read: {why}")

        self.state.submit(Job(lambda fleet: fleet.mark_read(pane.ref), lambda _: None, failed, source=pane.source_id))
