"""The console in a real terminal, fed by the poller and served by the job runner."""

import subprocess
from collections.abc import Callable, Sequence

from textual.driver import Driver
from textual.message import Message

from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.view import Alert
from fleetview.engine.fleet import Fleet
from fleetview.settings.schema import Settings
from fleetview.ui.absence import Absence
from fleetview.ui.app import ConsoleApp
from fleetview.ui.jobs import JobRunner, Reply
from fleetview.ui.lines.styles import GOOD, WARNING
from fleetview.ui.poller import Poller
from fleetview.ui.sources import is_remote
from fleetview.ui.terminal import (
    TerminalDriver,
    give_output_an_encoding,
    is_connected,
    notification,
    reset_scrolling_region,
)

TICK_SECONDS = 0.5
CLOSING_TIMEOUT = 5.0


class UpdateArrived(Message):
    """The poller has an update, or has failed."""


class JobEnded(Message):
    """A job's thread hands its reply to the thread that draws."""

    def __init__(self, reply: Reply) -> None:
        super().__init__()
        self.reply = reply


class LiveApp(ConsoleApp, inherit_bindings=False):
    """Call `close_fleets` once it has run."""

    def __init__(
        self, open_fleet: Callable[[], Fleet], settings: Settings, read_only: bool = False, simulated: bool = False
    ) -> None:
        self.poller = Poller(open_fleet, lambda: self.post_message(UpdateArrived()))
        self.jobs = JobRunner(open_fleet, lambda reply: self.post_message(JobEnded(reply)))
        super().__init__(settings, self.jobs.submit, read_only, simulated)
        self.tmux_client: subprocess.Popen[bytes] | None = None  # While it has the terminal.
        self._alert_settings = settings.notifications
        self._away_after = settings.console.away_after

    def get_driver_class(self) -> type[Driver]:
        return TerminalDriver

    def on_mount(self) -> None:
        give_output_an_encoding()
        self.poller.start()
        self.set_interval(TICK_SECONDS, self._tick_or_leave)

    def close_fleets(self) -> None:
        self.poller.stop()
        self.jobs.finish(CLOSING_TIMEOUT)
        if self.poller.is_alive():
            self.poller.join(CLOSING_TIMEOUT)

    def redraw(self) -> None:
        super().redraw()
        # What a key asks for is fetched after its paint, which would otherwise share the interpreter with the fetching.
        self.call_after_refresh(lambda: self.poller.subscribe(self.controller.subscription))

    def on_update_arrived(self) -> None:
        if isinstance(self.poller.failure, FleetviewError):
            self.leave()
            return
        if self.poller.failure:
            self.crash(self.poller.failure)
            return
        update = self.poller.take()
        if update:
            self.state.apply(update)
            self._drop_jobs_of_silent_hosts()
            self._look_for_absence()
        while self.poller.alerts:
            self._announce(self.poller.alerts.popleft())
        self.redraw()

    def _look_for_absence(self) -> None:
        if self.absence is None and self.state.now:
            self.absence = Absence(self.controller.context, self._away_after)
            self.absence.begin(is_operator_busy=self.has_had_input)

    def _drop_jobs_of_silent_hosts(self) -> None:
        """They would be carried out once the host is back, on agents that may have gone on to other work."""
        sources = self.state.sources
        for host in {source.host for source in sources.silent if is_remote(source)}:
            if sources.is_host_silent(host):
                self.jobs.drop_waiting(host, f"{host} is unreachable, so it was not sent")

    def on_job_ended(self, message: JobEnded) -> None:
        message.reply()
        self.poller.wake()
        self.redraw()

    def _tick_or_leave(self) -> None:
        if self.is_headless or is_connected():
            self.tick(TICK_SECONDS)
        else:
            self.leave()

    def _announce(self, alert: Alert) -> None:
        text = f"{alert.title}: {alert.body}" if alert.body else alert.title
        self.state.report(text, GOOD if alert.kind == "release" else WARNING)
        if self._alert_settings.bell:
            self.bell()
        if self._alert_settings.terminal and self._driver:
            self._driver.write(notification(alert))

    def hand_over(self, command: Sequence[str], hint: str = "") -> None:
        """Lend the terminal to a tmux client until it detaches. The poller goes on watching meanwhile."""
        if self.is_headless:
            super().hand_over(command)
            return
        with self.suspend():
            complaint = self._run_tmux_client(command)
            reset_scrolling_region()
        if complaint and hint:
            complaint = f"{complaint.rstrip('.')}. {hint}"
        if complaint:
            self.state.fail(f"Could not go to the pane: {complaint}")

    def page(self, changes: ChangeSet) -> str:
        from fleetview.ui.pager import page

        if self.is_headless:
            return super().page(changes)
        with self.suspend():
            return page(changes, self.pager_words)

    def _run_tmux_client(self, command: Sequence[str]) -> str:
        """Return what it complained of, if it failed. ssh also has a word to say when all has gone well."""
        try:
            with subprocess.Popen(command, stderr=subprocess.PIPE) as client:
                self.tmux_client = client
                _, complaint = client.communicate()
        except OSError as error:
            return str(error)
        finally:
            self.tmux_client = None
        return complaint.decode(errors="replace").strip() if client.returncode else ""
