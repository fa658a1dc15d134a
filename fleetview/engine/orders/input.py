"""Keys for one agent. Each refusal here is a way in which they would reach something else, or do harm."""

from contextlib import AbstractContextManager

from msgspec.structs import replace

from fleetview.agents.registry import spec_of
from fleetview.core.model.checkpoint import Run
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import FleetviewError, TmuxError
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.nudge import NUDGE, is_nudge
from fleetview.core.screen.reader import read_screen
from fleetview.core.text.format import one_line
from fleetview.core.text.match import is_draft_of
from fleetview.engine.context import Context
from fleetview.engine.intake import Capture
from fleetview.host.keyboard import ENTER, Keyboard, is_in_foreground
from fleetview.host.liveness import is_alive
from fleetview.host.locks import held_lock
from fleetview.host.processes import Process
from fleetview.host.screens import coloured_screen
from fleetview.settings.paths import lock_path

_BETWEEN_KEYS = 0.5  # two Escapes closer together are read as one sequence
_CLEAR_ROW = "\x15"
_NARROWEST_BOX = 30


class PaneInput:
    """It goes by a capture of its own, never by the view, which may be a second old."""

    def __init__(self, context: Context, run: Run, name: str) -> None:
        self._context = context
        self._run = run
        self._name = name
        self._pasted = ""
        self._pasted_as_shown: str | None = None
        self.spec = spec_of(run.agent)
        self.clock = context.clock
        self.keyboard = Keyboard(context.server, run.server, run.pane)

    def refusal(self, why: str) -> FleetviewError:
        return FleetviewError(f"{self._name} {why}")

    def capture(self) -> Capture:
        found = self._context.intake.capture([(self._run, True)]).get(self._run.pane)
        if found is None:
            raise TmuxError(f"the pane of {self._name} is gone")
        return found

    def parse(self, found: Capture, with_colours: bool = True) -> ParsedScreen:
        screen = coloured_screen(found.rows, found.width, found.title)
        if not with_colours:
            screen = replace(screen, coloured=None)
        return read_screen(screen, self._context.rules.of(self._run.agent))

    def parse_now(self) -> ParsedScreen:
        return self.parse(self.capture())

    def is_alive(self) -> bool:
        return self._run.process is not None and is_alive(self._run.process)

    def require_listener(self) -> None:
        """Where the agent does not read its terminal, a shell does, and would run the text."""
        run = self._run
        process = Process.revive(run.process) if run.process else None
        if process is None:
            raise self.refusal("is dead")
        if run.headless:
            raise self.refusal("is a headless run, which reads no keys")
        if process.is_suspended():
            raise self.refusal("is suspended, so its shell would get the keys")
        if run.recognised and not is_in_foreground(process.pid):
            raise self.refusal("has no interactive agent in the foreground")

    def require_room_for_a_prompt(self, parsed: ParsedScreen) -> None:
        if parsed.activity is Activity.DIALOG:
            question = one_line(parsed.reason or "it needs an answer first", 120)
            raise self.refusal(f"shows a dialog: {question}")
        if parsed.view:
            raise self.refusal(f"cannot take a prompt now: {parsed.view}")
        if parsed.draft:
            raise self.refusal(
                f"holds someone's draft in its input box: “{one_line(parsed.draft, 60)}”. An interrupt or a rewind puts"
                " a prompt back there. Submit it in the pane, or clear it with Ctrl+U"
            )
        if parsed.activity is Activity.DISCONNECTED:
            raise self.refusal("has lost the server that runs its turns")

    def take_back_nudge(self, parsed: ParsedScreen) -> bool:
        """An interrupt can put a nudge that was still queued into the input box. It is no one's draft."""
        if not is_nudge(parsed.draft):
            return False
        for _ in range(len(NUDGE) // _NARROWEST_BOX + 1):
            self.keyboard.press(_CLEAR_ROW)
        return True

    def exclusively(self) -> AbstractContextManager[bool]:
        """Whether no one else is typing into this pane."""
        return held_lock(lock_path(f"{self._context.socket} {self._run.pane}"))

    def paste(self, prompt: str) -> None:
        self._pasted = prompt
        self.keyboard.paste(self.spec.as_pasted(prompt))

    def submit(self, is_command: bool = False) -> None:
        """Press Enter after a paste, unless a dialog has opened meanwhile: Enter would approve it."""
        self._context.clock.sleep(self.spec.submit_pause)
        # Nothing tells a generic program's dialog from a pasted text that has a dialog's words.
        if self._run.agent != "generic":
            # A dialog is known without colours, and reading them would leave one more time to open.
            parsed = self.parse(self.capture(), with_colours=False)
            # A command brings up a list of commands, which can look like a dialog, and which Enter is meant for.
            is_own_menu = is_command and not parsed.in_turn
            if parsed.activity is Activity.DIALOG and not is_own_menu:
                raise self.refusal("opened a dialog, so the prompt was left unsubmitted")
            self._pasted_as_shown = parsed.draft
        self.keyboard.press(ENTER)

    def submit_again(self) -> None:
        """A CLI that is still taking in a long paste reads Enter as part of it. Another Enter sends nothing twice."""
        parsed = self.parse_now()
        if not parsed.draft or parsed.activity is not Activity.READY:
            return
        # Someone may have begun a draft of their own since the first Enter.
        if parsed.draft == self._pasted_as_shown or is_draft_of(parsed.draft, self._pasted):
            self.keyboard.press(ENTER)

    def interrupt(self, has_open_turn: bool = True) -> bool:
        """Whether there was anything to stop. At rest, the same keys open pickers that can rewind a conversation."""
        self.require_listener()
        if not self.spec.interrupt:
            raise self.refusal(f"is watched as {self._run.agent}, which has no known key to interrupt it")
        parsed = self.parse_now()
        if not _has_something_to_stop(parsed, has_open_turn):
            return False

        first_key, *further_keys = self.spec.interrupt
        self.keyboard.press(first_key)
        if parsed.activity is not Activity.DIALOG:
            for key in further_keys:
                self._context.clock.sleep(_BETWEEN_KEYS)
                self.keyboard.press(key)
        return True

    def nudge(self) -> None:
        self.require_listener()
        parsed = self.parse_now()
        self.require_room_for_a_prompt(parsed)
        with self.exclusively() as is_alone:
            if is_alone and self.spec.steerable and parsed.activity is Activity.BUSY:
                self.paste(NUDGE)
                self.submit()


def _has_something_to_stop(parsed: ParsedScreen, has_open_turn: bool) -> bool:
    if parsed.activity is Activity.DIALOG:
        return parsed.in_turn or parsed.fault is not None or has_open_turn
    if parsed.activity is Activity.BUSY or parsed.resumes:
        return True
    return parsed.activity is Activity.UNKNOWN and has_open_turn
