"""Hosts that are only a ledger and a clock, for the rules by which facts merge. Nothing runs by itself."""

from types import SimpleNamespace

from fleetview.agents.base import Account
from fleetview.core.credentials import health
from fleetview.core.credentials.news import checked
from fleetview.core.model.enums import Cause, Outcome
from fleetview.core.model.fact import News
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Fault
from fleetview.core.model.view import Quarantine
from fleetview.engine.credentials.store import Author, CredentialStore
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.opening import open_in_memory
from fleetview.settings.schema import Settings, Shared

START = 1_800_000_000.0
HOUR = 3600
RESET = START + 24 * HOUR
PROVIDERS_TEXT = "You've hit your weekly limit"


class Host:
    def __init__(self, name, clock_ahead=0.0, user="ada", ledger=None, start=START):
        self.name = name
        self.now = start + clock_ahead
        self.ledger = ledger or Ledger(open_in_memory())
        self.settings = Settings(shared=Shared(name=name))
        self.credential = self.sign_in(user)

    def _store(self):
        """Each thing that happens takes a few seconds."""
        self.now += 5
        return CredentialStore(self.ledger, SimpleNamespace(socket="socket", settings=self.settings))

    def sign_in(self, user, folder=None, has_id=True):
        folder = folder or f"folder-of-{self.name}"
        account = Account(f"claude:folder:/{folder}", folder, identity=user, holder=user if has_id else None)
        with self.ledger.transaction():
            return self._store().register(account, "claude", self.now)

    def _settle(self, started_ago, ended_ago, **fields):
        with self.ledger.transaction():
            store = self._store()
            times = {"started_at": self.now - started_ago, "settled_at": self.now - ended_ago}
            turn = Turn("t1", "%1", "api", "claude", model="claude-opus-5", **times, **fields)
            store.apply_turn(self.credential, turn, self.now, historic=False)

    def hit_limit(self, reset=RESET, model=None, ago=1):
        fault = Fault(Cause.SPENT, PROVIDERS_TEXT, reset, model)
        self._settle(ago + 1, ago, outcome=Outcome.BACKEND_EXHAUSTED, fault=fault)

    def complete_turn(self, started_ago=2):
        self._settle(started_ago, 1, outcome=Outcome.COMPLETED)

    def quarantine(self, reason="maintenance", seconds=None):
        with self.ledger.transaction():
            store = self._store()
            order = Quarantine("ops", reason, self.now, seconds and self.now + seconds)
            store.change(self.credential, lambda state: health.quarantined(state, order), Author(self.now, "ops"))

    def release(self, reason="topped up"):
        with self.ledger.transaction():
            store = self._store()
            author = Author(self.now, "ops", reason)
            store.change(self.credential, lambda state: health.released(state, self.now), author)

    def set_clock_back(self, seconds):
        with self.ledger.transaction():
            store = self._store()
            store.follow_clock(self.now, 0)
            self.now -= seconds
            store.follow_clock(self.now, 0)

    def learn(self, facts):
        with self.ledger.transaction():
            store = self._store()
            store.learn(checked(News(facts=tuple(facts)), self.now).facts, "peer", self.now)

    @property
    def facts(self):
        return self.ledger.facts.between(0, self.ledger.facts.last_number, "nobody", 100_000)[0]

    @property
    def state(self):
        return self.ledger.credentials.all()[self.credential]

    @property
    def quarantines(self):
        return self.state.in_force(self.now)

    @property
    def events(self):
        return [(event.type.value, event.by, event.reason) for event in self.ledger.events.after("socket", 0)[0]]


def connect(*hosts):
    facts = [fact for host in hosts for fact in host.facts]
    for host in hosts:
        host.learn(facts)
