"""The events that arrive from every host, sorted by whom they are for."""

from collections import deque
from collections.abc import Mapping

from fleetview.core.credentials.headroom import is_running_out, is_same_period
from fleetview.core.credentials.meters import holds_until
from fleetview.core.model.following import EVENTS
from fleetview.core.model.ids import SourceId
from fleetview.core.model.view import Alert, Credential, Event, EventType
from fleetview.core.qualifying import Qualifier, credential_event_key
from fleetview.core.status.alerts import alerts_for
from fleetview.engine.hosts.host import Feed
from fleetview.engine.notifications import COMMAND, run_command_for
from fleetview.host.clock import Clock, Deadline
from fleetview.settings.schema import Notifications

_MOST_REMEMBERED = 1000
_SAME_INCIDENT = 15.0  # within so many seconds, every connected host has announced what one of them found


class Inbox:
    """Taking either kind also runs the user's notification command."""

    def __init__(self, feeds: Mapping[str, Feed], settings: Notifications) -> None:
        self._feeds = feeds
        self._settings = settings
        self._clock = Clock()
        self._credential_events: deque[object] = deque(maxlen=_MOST_REMEMBERED)
        self._told: dict[tuple[str, str], tuple[Event, Deadline]] = {}  # by audience and account
        self._warned_until: dict[tuple[str, str, str], float] = {}  # by audience, account and window

    def take_alerts(self) -> list[Alert]:
        return alerts_for(self._take())

    def take_events(self) -> list[Event]:
        return self._take()

    def _take(self) -> list[Event]:
        """A fleet has either a terminal or a reader of events, and never both."""
        taken = []
        for_command = []
        for host, feed in self._feeds.items():
            for batch in feed.take_batches():
                audience = batch.audience.partition(" ")[0]
                events = map(Qualifier(SourceId(host, batch.server)).event, batch.events)
                news = [event for event in events if self._is_news(audience, event)]
                if audience == COMMAND:
                    for_command += news
                else:
                    taken += news
        if self._settings.command:
            run_command_for(self._settings, for_command)
        return taken

    def _is_news(self, audience: str, event: Event) -> bool:
        if event.credential is None:
            return True
        if audience == EVENTS:
            return self._is_first_from_its_host(event)
        if event.type is EventType.NEARLY_SPENT:
            return self._is_first_for_a_window(audience, event.credential, event.at)
        return self._is_first_for_its_account(audience, event.credential.account, event)

    def _is_first_from_its_host(self, event: Event) -> bool:
        key = credential_event_key(event)
        if key in self._credential_events:
            return False
        self._credential_events.append(key)
        return True

    def _is_first_for_a_window(self, audience: str, credential: Credential, at: float) -> bool:
        """Each host that works on an account warns of it, and they may be hours apart."""
        if credential.account is None:
            return True
        is_first = False
        for meter in credential.meters:
            key = (audience, credential.account, meter.window)
            if is_running_out(meter, at) and not is_same_period(meter, self._warned_until.get(key, 0.0), at):
                self._warned_until[key] = holds_until(meter)
                is_first = True
        return is_first

    def _is_first_for_its_account(self, audience: str, account: str | None, event: Event) -> bool:
        """A limit that ten hosts share is one notification."""
        if account is None:
            return True
        told, forgotten = self._told.get((audience, account), (event, self._clock.deadline(0)))
        if told.type is event.type and told.host != event.host and not forgotten.has_passed:
            return False
        self._told[audience, account] = (event, self._clock.deadline(_SAME_INCIDENT))
        return True
