"""A failed turn keeps the screen that decided it."""

import pytest

from fleetview.core.text.key_like import mask_key_like
from tests.support.engine import monitor_of
from tests.support.past import past, record
from tests.support.scripted import LIMIT, Scripted, answer, at_rest, at_work, limit, prompt
from tests.support.stored import stored_text
from tests.support.waiting import wait_for

KNOWN = "correct-horse-battery-staple"
UNKNOWN = "ghp_" + "a1B2c3D4e5" * 4


def test_it_is_explained_after_its_pane_and_its_server_have_gone_and_is_masked(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ go"), bound=False, env={"DB_PASSWORD": KNOWN})
    fleetview.until("api", outcome="open")
    api.show(at_rest("❯ go", "", f"● Bash(login {KNOWN})", f"  ⎿  {UNKNOWN}", "", f"  ⎿  {LIMIT}"))
    fleetview.until("api", outcome="backend_exhausted")
    api.show(at_rest("❯ something else"))
    fleetview.panes()
    tmux("kill-server")

    explained = fleetview.json("explain", "t1")
    [decided] = [evidence for evidence in explained["evidence"] if evidence["decided"]]
    assert (explained["state"], decided["witness"], LIMIT in decided["text"]) == ("exhausted", "screen", True)
    text = fleetview("explain", "t1").stdout
    assert ("Bash(login ****" in text, "something else" in text) == (True, False)
    assert "Bash(login ****" in stored_text()
    assert (KNOWN in text + stored_text(), UNKNOWN in text) == (False, False)


def test_a_screen_that_is_drawn_just_after_the_transcripts_word_is_the_one_kept(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ go"))
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        api.write(prompt("go"), limit())
        wait_for(lambda: monitor.refresh().panes[0].turn)
        settled_at = monitor.context.clock.now()
        monitor.context.clock.now = lambda: settled_at
        api.show(at_rest("❯ go", f"  ⎿  {LIMIT}"))
        monitor.refresh()
        api.write(prompt("again"))
        api.show(at_work("❯ again"))
        monitor.refresh()
    assert f"  ⎿  {LIMIT}" in fleetview.json("explain", "t1")["screen"]


def test_a_pane_that_closes_in_a_turn_leaves_its_last_screen(tmux, fleetview):
    Scripted(tmux, "other")
    api = Scripted(tmux, "api", at_work("❯ go", "● Bash(make)"))
    api.write(prompt("go"))
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        tmux("kill-pane", "-t", api.id)
        wait_for(lambda: monitor.refresh() and not monitor.ledgers.turn("t1").is_open)
    explained = fleetview.json("explain", "t1")
    assert (explained["outcome"], "● Bash(make)" in explained["screen"]) == ("worker_exited", True)


def test_no_later_screen_passes_for_that_of_a_turn_which_nobody_saw_fail(tmux, fleetview):
    api = Scripted(tmux, "api", at_rest("❯ again", "● Fine."))
    fleetview.panes()
    api.write(prompt("go"), limit(), prompt("again"), answer("Fine."))
    fleetview.until("api", outcome="completed")
    explained = fleetview.json("explain", "t1")
    assert (explained["outcome"], explained["screen"], explained["screen_at"]) == ("backend_exhausted", None, None)
    assert "it was not kept" in fleetview("explain", "t1").stdout


def test_a_pane_that_is_called_as_a_turn_is_still_that_pane(tmux, fleetview):
    record(fleetview, past())
    Scripted(tmux, "t1")
    assert fleetview.json("explain", "t1")["turn"] is None
    assert "there is no turn t7" in fleetview("explain", "t7").stderr


@pytest.mark.parametrize("edge", ["\n", "\n  ", " │\n│ "])
def test_a_key_is_masked_in_every_row_that_it_wraps_to(edge):
    pieces = ["sk-ant-api03-x9KpQ2mZ7vB4nL8cR1tY", "6wE3uI0oP5aS9dF2gH7jK4lZ8xC1vB6n", "M3q-_AA"]
    masked = edge.join("*" * len(piece) for piece in pieces)
    assert mask_key_like(f"use {edge.join(pieces)}{edge}Then go on") == f"use {masked}{edge}Then go on"
