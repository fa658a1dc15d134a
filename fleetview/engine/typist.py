"""Keys for one agent. Each refusal here is a way in which they would reach something else, or do harm."""

import fcntl
import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from fleetview.core.budget import NUDGE, Rein, is_nudge
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import FleetviewError, TmuxError
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.screen import Screen
from fleetview.core.screen.reader import read_screen
from fleetview.core.text.format import one_line
from fleetview.engine.dossier import Dossier, Watched
from fleetview.engine.kit import Kit
from fleetview.engine.looking import screen_of
from fleetview.host.capture import capture
from fleetview.host.keyboard import Keyboard, is_in_foreground
from fleetview.host.processes import Process
from fleetview.settings.paths import state_folder

_BETWEEN_KEYS = 0.5  # two Escapes closer together are read as one sequence


class Typist:
    def __init__(self, kit: Kit, dossier: Dossier, name: str) -> None:
        self._kit, self._dossier, self._name = kit, dossier, name
        self.spec = kit.agents[dossier.agent].spec
        self.keyboard = Keyboard(kit.server, dossier.server, dossier.pane)

    def refusal(self, why: str) -> FleetviewError:
        return FleetviewError(f"{self._name} {why}")

    def screen(self) -> Screen:
        found = capture(self._kit.server, {self._dossier.pane: True}).get(self._dossier.pane)
        if found is None or found.server != self._dossier.server:
            raise TmuxError(f"the pane of {self._name} is gone")
        return screen_of(tuple(self._kit.secrets.mask(found.text).split("\n")), found.width, found.title)

    def look(self) -> ParsedScreen:
        return read_screen(self.screen(), self._kit.rules.of(self._dossier.agent))

    def require_listener(self) -> None:
        """Where the agent does not read its terminal, a shell does, and would run the text."""
        dossier = self._dossier
        process = dossier.process and Process.revive(dossier.process)
        if not process:
            raise self.refusal("is dead")
        if dossier.headless:
            raise self.refusal("is a headless run, which reads no keys")
        if process.is_suspended():
            raise self.refusal("is suspended, so its shell would get the keys")
        if dossier.recognised and not is_in_foreground(process.pid):
            raise self.refusal("has no interactive agent in the foreground")

    def take_back_nudge(self, reading: ParsedScreen) -> bool:
        """An interrupt can put a nudge that was still queued into the input box. It is no one's draft."""
        if not is_nudge(reading.draft):
            return False
        for _ in range(len(NUDGE) // 30 + 1):  # the key clears one row, and a narrow pane has several
            self.keyboard.press("\x15")
        return True

    def require_room_for_a_prompt(self, reading: ParsedScreen) -> None:
        if reading.activity is Activity.DIALOG:
            raise self.refusal(f"shows a dialog: {one_line(reading.reason or 'it needs an answer first', 120)}")
        if reading.draft:
            raise self.refusal("holds someone's draft in its input box")
        if reading.activity is Activity.DISCONNECTED:
            raise self.refusal("has lost the server that runs its turns")

    @cached_property
    def _lock_name(self) -> str:
        return hashlib.sha256(f"{self._kit.server.socket} {self._dossier.pane}".encode(errors="replace")).hexdigest()[
            :16
        ]

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Whether no one else is typing into this pane. The lock ends with its process, however that ends."""
        folder = state_folder() / "locks"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / self._lock_name).touch(mode=0o600)
        with (folder / self._lock_name).open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
            else:
                yield True

    def paste(self, prompt: str) -> None:
        self.keyboard.paste(prompt + self.spec.suffix)

    def submit(self, may_be_asked: bool) -> None:
        """A running turn can open a dialog at any moment, and Enter would approve it."""
        time.sleep(self.spec.submit_pause)
        if may_be_asked and self.look().activity is Activity.DIALOG:
            raise self.refusal("opened a dialog, so the prompt was left unsubmitted")
        self.keyboard.press("\r")

    def interrupt(self, has_open_turn: bool = True) -> bool:
        """Whether there was anything to stop. At rest, the same keys open pickers that can rewind a conversation."""
        self.require_listener()
        if not self.spec.interrupt:
            raise self.refusal(f"is watched as {self._dossier.agent}, which has no known key to interrupt it")
        reading = self.look()
        if not _has_something_to_stop(reading, has_open_turn):
            return False
        keys = self.spec.interrupt[: 1 if reading.activity is Activity.DIALOG else None]
        for number, key in enumerate(keys):
            time.sleep(_BETWEEN_KEYS if number else 0)
            self.keyboard.press(key)
        return True

    def nudge(self) -> None:
        self.require_listener()
        reading = self.look()
        self.require_room_for_a_prompt(reading)
        with self.alone() as is_alone:
            if is_alone and self.spec.steerable and reading.activity is Activity.BUSY:
                self.paste(NUDGE)
                self.submit(may_be_asked=True)


def _has_something_to_stop(reading: ParsedScreen, has_open_turn: bool) -> bool:
    if reading.activity is Activity.DIALOG:
        return reading.in_turn or reading.fault is not None or has_open_turn
    return (
        reading.activity is Activity.BUSY or reading.resumes or (reading.activity is Activity.UNKNOWN and has_open_turn)
    )


def enforce_budget(kit: Kit, one: Watched) -> None:
    """The operator gave this order with `--max-steps`."""
    owed, one.owed = one.owed, None
    if owed is None:
        return
    typist = Typist(kit, one.dossier, one.name)
    try:
        typist.nudge() if owed is Rein.NUDGE else typist.interrupt()
        one.troubles.pop("budget", None)
    except (FleetviewError, OSError) as error:
        one.troubles["budget"], one.changed = f"its step budget could not be enforced: {error}", True
