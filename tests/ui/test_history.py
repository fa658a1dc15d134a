"""Looking back in the console: turns, the search and the digest."""

import time

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.history import Digest, Failure
from fleetview.core.model.order import OrderState
from fleetview.core.model.turn import Turn
from fleetview.core.model.usage import Usage
from fleetview.core.model.view import Event, EventType
from fleetview.settings import presence
from fleetview.ui.absence import Absence
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet

LONG = "".join(f"Line {number} of the answer.\n\n" for number in range(2000))
OLD = Turn("t70", "%70", "gone", "claude", sample.NOW - 9000, "port [b]it[/b]", outcome=Outcome.COMPLETED)
OLD = replace(
    OLD, answer=f"{LONG}Use read_rows() now.", settled_at=sample.NOW - 8000, transcript="/t", session_id="old"
)
FAILED = replace(OLD, id="t71", prompt="migrate", outcome=Outcome.CUT_OFF, answer=None, error="it was cut short")
ASKING = next(pane for pane in sample.PANES if pane.dialog)
RETRY = replace(sample.continuation(1, ASKING), state=OrderState.DONE, turn="t70")
NIGHT = Digest(
    since=sample.NOW - 28_800,
    finished=(OLD,),
    finished_count=140,
    failed=(Failure(FAILED, "t70", Outcome.COMPLETED),),
    failed_count=1,
    mended_count=1,
    recovery=(RETRY,),
    recovery_count=1,
    waiting=(ASKING,),
    usage=Usage(output=900, priced_cost=12.5, unpriced=("new-model",)),
    missing=("build cannot be reached",),
)


@pytest.fixture
def fleet():
    fake = FakeFleet()
    fake.turns_of["gone"] = [OLD, FAILED]
    fake.night = NIGHT
    return fake


def test_a_hit_opens_its_whole_turn_at_the_words_and_brings_its_conversation_back(fleet):
    operator = Operator(fleet).press("F").write("read_rows()")
    assert ("port [b]it[/b]" in operator.screen, "migrate" in operator.screen) == (True, False)
    operator.press("enter")
    assert ("Turn t70 of gone" in operator.screen, "Use read_rows() now." in operator.screen) == (True, True)
    assert "Line 0 of" in operator.press("g").screen
    assert "History" in operator.press("escape").screen
    operator.press("enter", "r")
    assert (fleet.calls, operator.app.overlay) == ([("reopen", "t70")], None)


def test_a_read_only_console_searches_and_reopens_nothing(fleet):
    operator = Operator(fleet, read_only=True).press("F").write("migrate").press("enter", "r")
    assert ("it was cut short" in operator.screen, fleet.calls) == (True, [])


def test_a_short_word_waits_for_enter_and_opens_no_line_of_other_words(fleet):
    operator = Operator(fleet).press("F").write("()")
    assert ("enter searches" in operator.screen, fleet.searched) == (True, [])
    assert ("Turn t" in operator.press("enter").screen, fleet.searched) == (False, ["()"])


def test_only_the_latest_words_follow_a_slow_search(fleet):
    operator = Operator(fleet).press("F")
    jobs = []
    operator.state.submit = jobs.append
    operator.write("migrate")
    while jobs:
        operator._call(jobs.pop().run(lambda: fleet))
    assert fleet.searched == ["mig", "migrate"]


def test_a_search_that_fails_says_why(fleet):
    fleet.refusal = FleetviewError("the ledger is locked")
    assert "the ledger is locked" in Operator(fleet).press("F").write("abc").screen


def test_the_filter_finds_an_answer_and_hands_its_words_to_the_search(fleet):
    pane = replace(sample.PANES[-1], turn=replace(OLD, answer="The zebra is striped."))
    fleet.view = replace(fleet.view, panes=(*sample.PANES[:-1], pane))
    operator = Operator(fleet).press("/").write("zebra").press("enter")
    assert operator.listed == [pane.name]
    operator.press("F")
    assert fleet.searched == ["zebra"]


def test_enter_opens_a_turn_of_the_list_and_a_failed_one_shows_its_screen(fleet):
    operator = Operator(fleet)
    fleet.turns_of[operator.state.pane.id] = [OLD, FAILED]
    screen = operator.press("t", "enter").screen
    assert ("ITS SCREEN AT" in screen, "the screen of t71" in screen) == (True, True)
    assert "Turn t70" in operator.press("escape", "j", "enter").screen


def test_each_line_of_the_digest_leads_to_its_turn(fleet):
    operator = Operator(fleet).press("A")
    for words in (
        "140 finished",
        "$12.50 + unpriced",
        "1 of 140",
        "finished as t70",
        "continued the work",
        "Not counted: build",
    ):
        assert words in operator.screen
    opened = []
    for _ in range(4):
        opened.append(operator.press("enter").screen.partition("Turn ")[2].split()[0])
        operator.press("escape", "j")
    assert opened == [ASKING.turn.id, "t71", "t70", "t70"]
    operator.press("g", "enter", "s")
    assert (operator.app.overlay, operator.selected) == (None, ASKING.name)


def come_back(fleet, away, away_after=1800, **options):
    """A console that opens so many seconds after the last input to any."""
    if away is not None:
        presence.note_seen(time.time() - away)
    operator = Operator(fleet, **options)
    operator.later = 0
    operator.app.absence = Absence(operator.controller.context, away_after, lambda: time.time() + operator.later)
    return operator._call(operator.app.absence.begin)


@pytest.mark.parametrize(
    ("away", "away_after", "night", "opens"),
    [
        (9000, 1800, NIGHT, True),
        (60, 1800, NIGHT, False),
        (None, 1800, NIGHT, False),
        (9000, 0, NIGHT, False),
        (9000, 1800, Digest(0, waiting=(ASKING,)), False),
    ],
)
def test_the_console_opens_on_the_digest_after_an_absence_in_which_something_happened(
    fleet, away, away_after, night, opens
):
    fleet.night = night
    operator = come_back(fleet, away, away_after)
    assert ("While you were away" in operator.screen) == opens
    if opens:
        assert fleet.digests_since == [pytest.approx(time.time() - away, abs=100)]
        assert operator.press("escape").app.overlay is None
        assert come_back(fleet, None).app.overlay is None


def test_the_first_key_at_a_console_that_was_left_open_only_shows_the_digest(fleet):
    operator = come_back(fleet, 0).select(ASKING.name).wait(2).press("z", "z")
    fleet.view = replace(fleet.view, events=(Event(9, time.time() + 100, EventType.TURN_SETTLED, turn=OLD),))
    operator.later = 9000
    operator.look().press("Y")
    assert ("While you were away" in operator.screen, fleet.calls) == (True, [])
    assert operator.press("escape", "j").app.overlay is None


def test_no_digest_takes_a_key_that_is_typed_into_a_pane(fleet):
    operator = come_back(fleet, 0).press("i")
    fleet.view = replace(fleet.view, events=(Event(9, time.time() + 100, EventType.TURN_SETTLED, turn=OLD),))
    operator.later = 9000
    operator.look().press("y")
    assert (operator.app.overlay, [call[-1] for call in fleet.calls]) == (None, ["y"])
