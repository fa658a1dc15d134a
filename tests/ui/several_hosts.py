"""The sample fleet with a second tmux server and three more hosts, and a fake fleet that has them all."""

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import HERE, Ref, SourceId
from fleetview.core.model.source import HostReport, Source, SourceState
from fleetview.core.model.subscription import Update
from fleetview.core.model.view import Credential, Event, EventType, Explanation, FleetView
from tests.ui import sample
from tests.ui.fake_fleet import PLAIN_CALLS, FakeFleet
from tests.ui.sample import NOW

WORK, BUILD, GPU, BOX = SourceId(server="work"), SourceId("build"), SourceId("gpu"), SourceId("box")
TIMED_OUT = "ssh: connect to host gpu port 22: Connection timed out"
UNKNOWN_KEY = Source(
    BOX, None, SourceState.ATTENTION, NOW - 3900, "its host key is not known", "Run `ssh me@box` once, and accept it."
)


def on(source, thing, **fields):
    """A pane, a turn or a worker as the merged view has it."""
    host = SourceId(source.host)
    changes = {"host": source.host, "server": source.server}
    for name in ("id", "worker", "open_turn", "pane", "credential", "incident"):
        value = getattr(thing, name, None)
        if value:
            changes[name] = (host if name in ("credential", "incident") else source).qualified(value)
    if getattr(thing, "turn", None):
        changes["turn"] = on(source, thing.turn)
    return replace(thing, **(changes | fields))


def spent_on(source, number, name, credential):
    return on(source, replace(sample.spent(number, name), credential=credential, incident=credential))


def working(number, name, **fields):
    return sample.pane(number, name, State.WORKING, Outcome.OPEN, ago=200, reason="Bash: make test", **fields)


def blocked(number, name, **fields):
    facts = {"reason": "approve: rm -rf build", **sample.BLOCKED, **fields}
    return sample.pane(number, name, State.NEEDS_INPUT, Outcome.OPEN, ago=300, **facts)


def view_of(panes, sources, lost=()):
    def credential(host, name, agent="claude", **fields):
        name = SourceId(host).qualified(name)
        own = tuple(pane.id for pane in panes if pane.credential == name)
        return Credential(name, agent, panes=own, host=host, tokens=50_000 * len(own), **fields)

    credentials = (
        credential("local", "team-a", account="a", quarantines=(sample.QUARANTINE,)),
        credential("local", "team-b", account="b"),
        credential("local", "openai-1", "codex"),
        credential("build", "main", account="a", quarantines=(sample.QUARANTINE,)),
        credential("build", "second", account="b"),
        credential("build", "team-b", account="another"),
        credential("gpu", "research"),
    )
    events = (
        Event(1, NOW - 253, EventType.QUARANTINED, credential=credentials[3], by="watcher", host="build"),
        *(Event(1, NOW - 130, EventType.STATE, pane=pane, host=pane.host) for pane in panes[:8] if pane.dialog),
    )
    known = {source.id.host for source in sources}
    credentials = tuple(each for each in credentials if each.host in known)
    return FleetView(NOW, "default", tuple(panes), credentials, events, lost=tuple(lost), sources=tuple(sources))


def live(source):
    return Source(source, "/tmp/tmux-1000/default", since=NOW - 7300)


def silenced(view, source, ago=140, error=TIMED_OUT):
    since = view.at - ago
    silent = replace(live(source), state=SourceState.RECONNECTING, since=since, error=error)
    return replace(
        view,
        sources=tuple(silent if each.id == source else each for each in view.sources),
        panes=tuple(replace(pane, stale_since=since) if pane.source_id == source else pane for pane in view.panes),
    )


PANES = (
    sample.spent(1, "api-1"),
    sample.spent(2, "api-2"),
    working(3, "web"),
    on(WORK, sample.pane(1, "notes", outcome=Outcome.COMPLETED, reason="Done.", **sample.OPENAI)),
    spent_on(BUILD, 1, "api-3", "main"),
    on(BUILD, blocked(2, "release")),
    on(BUILD, working(3, "web", credential="second")),
    on(GPU, blocked(1, "train", credential="research")),
    on(GPU, working(2, "evals", credential="research")),
)
HEALTHY = view_of(PANES, [live(source) for source in (HERE, WORK, BUILD, GPU)])
TROUBLED = silenced(replace(HEALTHY, sources=(*HEALTHY.sources, UNKNOWN_KEY)), GPU)
REPORTS = (
    HostReport("local", release="0.3.0"),
    HostReport("build", release="0.3.0", round_trip=0.048, warnings=("recovery is on, and no daemon runs there",)),
    HostReport("gpu", SourceState.RECONNECTING, TIMED_OUT),
)


class FakeHosts(FakeFleet):
    """It goes by a reference's host and server, as the engine does, and lists each call under the qualified id."""

    def __init__(self, view=TROUBLED):
        super().__init__(view)
        self.yet_to_arrive = set()  # The ids of panes.
        self.checks = 0

    def fetch(self, subscription):
        arrived = {pane.id: pane for pane in self.view.panes if pane.id not in self.yet_to_arrive}
        screens = {each: sample.screen_of(arrived[each]) for each in subscription.mirrors if each in arrived}
        talker = arrived.get(subscription.conversation)
        return Update(self.view, subscription, screens, conversation=talker and sample.conversation_of(talker))

    def explain(self, pane):
        return Explanation(self.pane(self._qualified(pane).name))

    def hosts(self):
        self.checks += 1
        return REPORTS

    def workers(self):
        panes = {pane.worker: pane for pane in self.view.panes}
        return [
            replace(worker, host=panes[worker.id].host, server=panes[worker.id].server)
            if worker.id in panes
            else worker
            for worker in super().workers()
        ]

    def _worker(self, ref):
        return super()._worker(ref if "/" in ref.name else self._qualified(ref))

    def _qualified(self, ref):
        source = SourceId(ref.host, ref.server)
        assert "/" not in ref.name, f"{ref} holds a qualified id"
        if not next(each for each in self.view.sources if each.id == source).is_live:
            raise FleetviewError(f"{source} is not connected")
        return Ref(source.qualified(ref.name))

    def _in_this_view(self, argument):
        if isinstance(argument, Ref):
            return self._qualified(argument)
        if isinstance(argument, list):
            return [self._in_this_view(each) for each in argument]
        return replace(argument, pane=self._qualified(argument.pane)) if hasattr(argument, "steer") else argument

    def destinations(self, worker):
        offered = super().destinations(worker)
        own = {credential.name for credential in self.view.credentials if credential.host == worker.host}
        return [destination for destination in offered if destination.credential in own]

    def __getattribute__(self, name):
        if name not in ROUTED:
            return super().__getattribute__(name)
        call = getattr(super(), name) if hasattr(FakeFleet, name) else self.__getattr__(name)
        return lambda first, *rest, **options: call(self._in_this_view(first), *rest, **options)


ROUTED = {*PLAIN_CALLS, "answer", "interrupt", "queue", "send", "restart", "rename", "recover", "restore", "turns"}
