"""The Textual app: it shows the controller's frames, routes input, and opens dialogs."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.screen import Screen
from textual.worker import WorkerFailed

from fleetview.core.model.changes import ChangeSet
from fleetview.settings.log import log_crash
from fleetview.settings.schema import Settings
from fleetview.ui.absence import Absence
from fleetview.ui.actions.table import load_keymap
from fleetview.ui.controller import Controller
from fleetview.ui.dialogs.overlay import Overlay
from fleetview.ui.input_queue import InputQueue, wait_for_messages, wait_for_workers
from fleetview.ui.jobs import Job
from fleetview.ui.keys import Key
from fleetview.ui.lines.colours import Depth, Painter
from fleetview.ui.lines.surface import FrameScreen
from fleetview.ui.lines.widget_colours import CSS_VARIABLES, ThemeFilter
from fleetview.ui.state import UiState
from fleetview.ui.themes import load_theme

ResultT = TypeVar("ResultT")
_DEPTHS = {"truecolor": Depth.FULL, "256": Depth.INDEXED}


class ConsoleApp(App[None], inherit_bindings=False):
    """The console with no source of updates. `LiveApp` gives it a terminal and threads, and a snapshot neither."""

    ENABLE_COMMAND_PALETTE = False  # The table of actions opens it, by whichever key the operator has chosen.
    ALLOW_SELECT = False

    def __init__(
        self,
        settings: Settings,
        submit: Callable[[Job], None],
        read_only: bool = False,
        simulated: bool = False,
        depth: Depth | None = None,
    ) -> None:
        """`depth` is the terminal's own unless it is given."""
        theme = load_theme(settings.console.theme)
        keymap = load_keymap(settings.keys)
        super().__init__(ansi_color=True)
        self.pager_words = settings.console.pager
        self.animation_level = "none"
        self.painter = Painter(theme, depth or self._terminal_depth(), settings.console.ascii)
        self.state = UiState(keymap, submit, read_only, simulated)
        self.controller = Controller(self.state, self)
        self.absence: Absence | None = None  # Only a console that someone can sit at has one.
        self.has_had_input = False
        self.input_queue = InputQueue(self._handle_input)
        self.crashed_with: BaseException | None = None
        self._theme_filter = ThemeFilter(self.painter)
        self._is_leaving = False

    def _terminal_depth(self) -> Depth:
        if os.environ.get("NO_COLOR"):
            return Depth.NONE
        return _DEPTHS.get(self.console.color_system or "", Depth.SIXTEEN)

    def get_default_screen(self) -> Screen[None]:
        return FrameScreen(self.painter)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return CSS_VARIABLES

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [self._theme_filter]

    def delay_update(self, delay: float = 0.05) -> None:
        """Do not delay. The palette would pause layout as it closes, and a snapshot would show the old screen."""

    def on_mount(self) -> None:
        self.run_worker(self.input_queue.run())
        self.screen_change_signal.subscribe(self, lambda _: self.redraw(), immediate=True)
        self.redraw()

    def on_resize(self) -> None:
        self.call_later(self.redraw)

    @property
    def overlay(self) -> Overlay[object] | None:
        """The dialog that has the keys, if any has."""
        return self.screen if isinstance(self.screen, Overlay) else None

    @property
    def _is_covered(self) -> bool:
        return self.overlay is not None and self.overlay.COVERS_PANELS

    def redraw(self) -> None:
        if not self.is_running or not self.size:
            return
        tiles = self.controller.draw(self.size, self._is_covered)
        if isinstance(self.screen, FrameScreen | Overlay):
            self.screen.show_frame(tiles)
        if self.overlay:
            self.overlay.follow(self.state.view)

    def tick(self, seconds: float) -> None:
        """Let time pass, and redraw only if that changes the screen."""
        before = (self.state.notice, self.state.stale_reason)
        self.controller.tick(seconds, self._is_covered)
        if before != (self.state.notice, self.state.stale_reason):
            self.redraw()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AppBlur):
            # Textual would take the focus from a dialog's field, and keys can still arrive, as from `tmux send-keys`.
            return
        if isinstance(event, events.Key | events.Paste | events.MouseEvent) and not event.is_forwarded:
            self.input_queue.put(event)
        else:
            await super().on_event(event)

    async def _handle_input(self, event: events.Event) -> None:
        if self._is_leaving:
            return
        if isinstance(event, events.Key | events.MouseDown):
            self.state.answer_guard.note_input(event.key if isinstance(event, events.Key) else "click", event.time)
            self.state.awaited = None
            self.state.going_to = None
        if self._is_welcomed_back(event):
            await wait_for_messages(self)
            return
        if isinstance(event, events.Paste):
            event.text = event.text.replace("\r\n", "\n").replace("\r", "\n")
        overlay = self.overlay
        if overlay is None or (isinstance(event, events.MouseEvent) and overlay.yield_to_panels(event)):
            if not self._give_to_controller(event):
                return
        else:
            await self._give_to_overlay(overlay, event)
        if overlay or self.overlay:
            await wait_for_messages(self)
        self.controller.note_attention()
        stayed_in_dialog = overlay is not None and overlay is self.overlay and overlay.COVERS_PANELS
        if not stayed_in_dialog:
            self.redraw()

    def _is_welcomed_back(self, event: events.Event) -> bool:
        if not isinstance(event, events.Key | events.MouseDown | events.Paste):
            return False
        self.has_had_input = True
        may_interrupt = self.overlay is None and self.state.typing is None
        return self.absence is not None and self.absence.takes_input(may_interrupt)

    def _give_to_controller(self, event: events.Event) -> bool:
        """Return whether it means anything there.

        Textual's bindings never see these keys: while the operator types into a pane, none may mean anything here.
        """
        match event:
            case events.Key():
                self.controller.press(Key.from_textual(event.key, event.character))
            case events.Paste():
                self.controller.paste(event.text)
            case events.MouseDown():
                self.controller.click(event.screen_x, event.screen_y)
            case events.MouseScrollDown():
                self.controller.scroll(event.screen_x, event.screen_y, 1)
            case events.MouseScrollUp():
                self.controller.scroll(event.screen_x, event.screen_y, -1)
            case _:
                return False
        return True

    async def _give_to_overlay(self, overlay: Overlay[object], event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key == "ctrl+v":
            # A field would take what was copied as it is, line breaks and all.
            event = events.Paste(self.clipboard)
        if isinstance(event, events.Paste) and not overlay.takes_several_lines:
            # Textual's one-line field would drop every line but the first.
            event.text = " ".join(event.text.splitlines())
        is_text = isinstance(event, events.Key) and event.is_printable
        if not is_text:
            # It may pick one of the palette's results, which must be those of all that has been typed.
            await wait_for_workers(self)
        await super().on_event(event)

    def open_dialog(self, dialog: Screen[ResultT], on_result: Callable[[ResultT], None] | None = None) -> None:
        def dismissed(result: ResultT | None) -> None:
            if on_result and result is not None:
                on_result(result)

        self.push_screen(dialog, dismissed)

    def hand_over(self, command: Sequence[str], hint: str = "") -> None:
        self.state.fail("There is no terminal to show the pane in")

    def page(self, changes: ChangeSet) -> str:
        return "There is no terminal for a pager"

    def leave(self) -> None:
        """Keys that were typed ahead are dropped."""
        self._is_leaving = True
        self.exit()

    def crash(self, error: BaseException) -> None:
        """Log the error and end the console. Any thread may call this."""
        log_crash(error)
        if self.crashed_with is None:
            self.crashed_with = error
        self._is_leaving = True
        if self.is_running:
            self.exit()

    def _handle_exception(self, error: Exception) -> None:
        # Textual sends every failure of a handler, a timer, a render or a worker here, and has no public hook for it.
        self.crash(error.error if isinstance(error, WorkerFailed) else error)
