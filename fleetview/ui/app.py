"""The Textual app: it joins the console to a terminal, to the feed and to the errands."""

import os
import subprocess
from collections.abc import Callable, Sequence

from textual import events
from textual.app import App, ComposeResult
from textual.driver import Driver
from textual.message import Message

from fleetview.core.model.view import Alert
from fleetview.engine.fleet import Fleet
from fleetview.settings.schema import Settings
from fleetview.ui.actions import load_keymap
from fleetview.ui.console import Console
from fleetview.ui.desk import Desk
from fleetview.ui.draw.inks import BAD, GOOD, WARNING
from fleetview.ui.errands import Errands, Reply
from fleetview.ui.feed import Feed
from fleetview.ui.keys import Key
from fleetview.ui.palette import Depth, Palette
from fleetview.ui.panels.status import staleness
from fleetview.ui.session import Session
from fleetview.ui.surface import Surface
from fleetview.ui.terminal import HangupProofDriver, is_connected, notification
from fleetview.ui.themes import load_theme

TICK = 0.5
CLOSING_PATIENCE = 5.0


class NewsArrived(Message):
    pass


class ErrandEnded(Message):
    def __init__(self, reply: Reply) -> None:
        super().__init__()
        self.reply = reply


class FleetApp(App[None], inherit_bindings=False):
    CSS = "Screen { overflow: hidden; }"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(
        self, open_fleet: Callable[[], Fleet], settings: Settings, read_only: bool = False, simulated: bool = False
    ) -> None:
        theme, keymap = load_theme(settings.console.theme), load_keymap(settings.keys)
        super().__init__(ansi_color=True)
        self._alerting = settings.notifications
        self.palette = Palette(theme, self._depth(), settings.console.ascii)
        self.feed = Feed(open_fleet, lambda: self.post_message(NewsArrived()))
        self.errands = Errands(open_fleet, lambda reply: self.post_message(ErrandEnded(reply)))
        self.session = Session(keymap, self.errands.submit, read_only, simulated)
        self.core = Console(Desk(self.session, self))
        self.guest: subprocess.Popen[bytes] | None = None  # the tmux client that has the terminal
        self._surfaces = [Surface(self.palette) for _ in range(9)]

    def _depth(self) -> Depth:
        if os.environ.get("NO_COLOR"):
            return Depth.NONE
        return {"truecolor": Depth.FULL, "256": Depth.INDEXED}.get(self.console.color_system or "", Depth.SIXTEEN)

    def get_driver_class(self) -> type[Driver]:
        return HangupProofDriver

    def compose(self) -> ComposeResult:
        yield from self._surfaces

    def on_mount(self) -> None:
        self.feed.start()
        self.set_interval(TICK, self._tick)
        self._redraw()

    def close_fleets(self) -> None:
        self.feed.stop()
        self.errands.finish(CLOSING_PATIENCE)
        if self.feed.is_alive():
            self.feed.join(CLOSING_PATIENCE)

    async def on_event(self, event: events.Event) -> None:
        # Keys bypass Textual's bindings: while typing into a pane, none of them may mean anything here.
        if isinstance(event, events.Key):
            self.core.press(Key.from_terminal(event.key, event.character))
        elif isinstance(event, events.Paste):
            self.core.paste(event.text)
        else:
            await super().on_event(event)
            return
        self._redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.core.click(event.screen_x, event.screen_y)
        self._redraw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.core.scroll(event.screen_x, event.screen_y, 1)
        self._redraw()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.core.scroll(event.screen_x, event.screen_y, -1)
        self._redraw()

    def on_resize(self) -> None:
        self.call_later(self._redraw)

    def on_news_arrived(self) -> None:
        if self.feed.failure:
            self.exit()
            return
        if news := self.feed.take():
            self.session.take(news)
        while self.feed.alerts:
            self._announce(self.feed.alerts.popleft())
        self._redraw()

    def on_errand_ended(self, message: ErrandEnded) -> None:
        message.reply()
        self.feed.stir()
        self._redraw()

    def _tick(self) -> None:
        if not self.is_headless and not is_connected():
            self.exit()
            return
        before = (self.session.notice, staleness(self.session))
        self.core.tick(TICK)
        if before != (self.session.notice, staleness(self.session)):
            self._redraw()

    def _redraw(self) -> None:
        if not self.is_running or not self.size:
            return
        layers = self.core.draw(self.size)
        while len(self._surfaces) < len(layers):
            self._surfaces.append(Surface(self.palette))
            self.screen.mount(self._surfaces[-1])
        for number, surface in enumerate(self._surfaces):
            surface.show(layers[number] if number < len(layers) else None)
        # What a key asks for is fetched after its paint, which would otherwise share the interpreter with the fetching.
        self.call_after_refresh(lambda: self.feed.want(self.core.wish))

    def _announce(self, alert: Alert) -> None:
        if self.session.notice is None or self.session.notice.ink != BAD:
            self.session.tell(
                f"{alert.title}: {alert.body}".removesuffix(": "), GOOD if alert.kind == "release" else WARNING
            )
        if self._alerting.bell:
            self.bell()
        if self._alerting.terminal and self._driver:
            self._driver.write(notification(alert))

    def hand_over(self, command: Sequence[str]) -> None:
        """Lend the terminal to a tmux client until it detaches. The feed goes on watching meanwhile."""
        if self.is_headless:
            self.session.fail("There is no terminal to show the pane in")
            return
        with self.suspend():
            try:
                with subprocess.Popen(command, stderr=subprocess.PIPE) as self.guest:
                    complaint = self.guest.communicate()[1].decode(errors="replace")
            except OSError as error:
                complaint = str(error)
        if complaint:
            self.session.fail(f"Could not go to the pane: {complaint}")

    def leave(self) -> None:
        self.exit()
