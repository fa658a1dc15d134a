"""The rules that the ledger itself keeps."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import Cause, Outcome, State
from fleetview.core.model.errors import LedgerError
from fleetview.core.model.ids import Machine
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.values import Fault, Subagent
from fleetview.core.model.view import Event, EventType, Pane
from fleetview.ledger.database import RefusedWriteError
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.packing import pack
from fleetview.ledger.pruning import prune
from fleetview.ledger.turns import Origin, StaleTurnError
from tests.ledger.released import sql

ORIGIN = Origin("socket", "server", 1)
OPEN = Turn("t1", "%1", "api", "claude", 10.0, prompt="fix it")


def completed(turn, answer="Fixed."):
    return replace(turn, phase=Phase.SETTLED, outcome=Outcome.COMPLETED, answer=answer, settled_at=turn.started_at + 1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.sqlite"


@pytest.fixture
def ledger(path):
    with closing(Ledger.open(path)) as opened:
        yield opened


def test_a_turn_is_written_only_over_the_revision_that_was_read(ledger):
    read = ledger.turns.write(OPEN, ORIGIN)
    ledger.turns.write(replace(read, steps=1), ORIGIN)
    with pytest.raises(StaleTurnError):
        ledger.turns.write(replace(read, steps=7), ORIGIN)
    with pytest.raises(RefusedWriteError):
        ledger.turns.write(OPEN, ORIGIN)
    assert (ledger.turns.get("t1").steps, ledger.turns.get("t1").revision) == (1, 2)


@pytest.mark.parametrize(
    "change",
    [
        {"outcome": Outcome.OPEN},
        {"outcome": Outcome.FAILED},
        {"answer": "Other."},
        {"settled_at": 99.0},
        {"error": "x"},
    ],
)
def test_the_database_refuses_to_change_a_settled_outcome(ledger, change):
    settled = ledger.turns.write(completed(OPEN), ORIGIN)
    with pytest.raises(RefusedWriteError, match="cannot be changed"):
        ledger.turns.write(replace(settled, **change), ORIGIN)
    assert ledger.turns.write(replace(settled, late_answer="Later."), ORIGIN) == ledger.turns.get("t1")


def test_it_refuses_that_to_any_other_program_too(ledger, path):
    ledger.turns.write(completed(OPEN), ORIGIN)
    with pytest.raises(sqlite3.IntegrityError):
        sql(path, "UPDATE turns SET outcome = 'failed'")


def test_a_text_is_stored_once_and_each_event_still_shows_its_own_moment(ledger, path):
    prompt, answer = "a prompt of its own " * 50, "an answer of its own " * 50
    started = replace(OPEN, prompt=prompt)
    settled = replace(completed(started, answer), subagents=(Subagent("a1", outcome=Outcome.COMPLETED, answer=answer),))
    late = replace(settled, late_answer="And more.")
    events = [Event(1, 1.0, EventType.TURN_STARTED, turn=started), Event(2, 2.0, EventType.TURN_SETTLED, turn=settled)]
    for seq, turn in enumerate((settled, settled, late), 3):
        events.append(
            Event(seq, 3.0, EventType.STATE, pane=Pane("%1", "api", "", "claude", State.IDLE, "ok", turn=turn))
        )

    ledger.turns.write(late, ORIGIN)
    for event in events:
        ledger.events.add("socket", event)

    assert ledger.events.after("socket", 0) == (events, 5)
    ledger.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    assert [path.read_bytes().count(pack(text)) for text in (prompt, answer)] == [1, 1]


@pytest.mark.parametrize("seed", range(10))
def test_any_text_comes_back_as_it_was(ledger, seed):
    chance = random.Random(seed)

    def text():
        pieces = ["", "0", "7", "1.5", "null", "'", '"', "\\", "\0", "\n", "é", "\udce9", "\ud83d", "日本", "%", "?"]
        return "".join(chance.choices(pieces, k=chance.randint(0, 3)))

    turn = replace(completed(OPEN, text()), prompt=text(), name=text(), cwd=text(), key=text(), partial=text())
    turn = replace(turn, fault=Fault(Cause.OTHER, text()), subagents=(Subagent(text(), error=text()),), model=text())
    credential = CredentialState(text(), folder=text())
    ledger.turns.write(turn, ORIGIN)
    ledger.events.add("socket", Event(1, 1.0, EventType.TURN_SETTLED, turn=turn))
    ledger.credentials.save(credential)
    assert ledger.turns.with_keys([turn.key]) == {turn.key: replace(turn, revision=1)}
    assert ledger.events.after("socket", 0)[0][0].turn == turn
    assert ledger.credentials.all() == {credential.name: credential}


def test_pruning_keeps_a_text_for_as_long_as_an_event_shows_it(ledger):
    turn = ledger.turns.write(completed(OPEN), ORIGIN)
    ledger.events.add("socket", Event(0, 10.0, EventType.TURN_STARTED, turn=OPEN))
    ledger.events.add("socket", Event(0, 50.0, EventType.TURN_SETTLED, turn=turn))

    prune(ledger.database, before=20.0)
    assert ledger.turns.get("t1") is None
    assert [event.turn for event in ledger.events.after("socket", 0)[0]] == [turn.as_shown()]
    assert (ledger.events.last_pruned("socket"), ledger.events.last_pruned("another")) == (1, 0)

    prune(ledger.database, before=60.0)
    assert [ledger.database.value(f"SELECT count(*) FROM {table}") for table in ("texts", "turn_versions")] == [0, 0]
    assert ledger.turns.next_number() == 2


def test_a_damaged_credential_does_not_look_healthy(ledger, path):
    ledger.credentials.save(CredentialState("team-a", "claude"))
    sql(path, "UPDATE credentials SET details = '{'")
    assert "damaged" in ledger.credentials.all()["team-a"].in_force(0)[0].reason


@pytest.mark.parametrize(
    ("other", "can_judge"),
    [
        (Machine("desk", "boot 1", "host"), True),
        (Machine("desk", "boot 0", "a container"), True),
        (Machine("a container with its host's processes", "boot 1", "host"), True),
        (Machine("desk", "boot 1", "a container"), False),
        (Machine("a container", "boot 1", "a container"), False),
        (Machine("another kernel", "boot 7", "host"), False),
    ],
)
def test_which_machines_processes_can_be_judged_from_here(other, can_judge):
    assert Machine("desk", "boot 1", "host").can_judge(other) is can_judge


def test_many_may_create_it_at_once(tmp_path, ledger):
    def fingerprint(_):
        with closing(Ledger.open(tmp_path / "a folder?#%/ledger.sqlite")) as created:
            return created.fingerprint("made-up")

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(fingerprint, range(8)))) == 1
    assert ledger.fingerprint("made-up") != fingerprint(None)


def test_another_programs_database_is_left_alone(path):
    sql(path, "CREATE TABLE recipes (name)")
    before = path.read_bytes()
    with pytest.raises(LedgerError, match="not a fleetview ledger"):
        Ledger.open(path)
    assert path.read_bytes() == before


def test_a_failure_on_a_full_disk_says_that_the_disk_is_full(ledger, monkeypatch):
    monkeypatch.setattr("os.statvfs", lambda _: SimpleNamespace(f_bavail=0))
    with pytest.raises(LedgerError, match="the disk is full"):
        ledger.database.run("DELETE FROM missing")
