"""Both directions for every wording: as a notice it is never missed, and as anyone else's words it never counts."""

import random

import pytest
from msgspec.structs import replace

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.screen.patterns import squeeze
from fleetview.core.screen.reader import classify, read_screen
from tests.agents.screens.cases import WORDINGS
from tests.agents.screens.painters import PAINTERS

FAULTS = [wording for wording in WORDINGS if wording.cause != "harmless"]
LIMITS = [wording.text for wording in WORDINGS if wording.cause == "spent"]
DISGUISES = ("", "Error: ", "API Error: ", "⎿  ", "■ ", "✕ ", "∷ ", "● ", "⚠ ", "┃  ")
PLACES = ("prompt", "answer", "call", "output", "draft")


def start(agent, rng, width):
    painter = PAINTERS[agent](width, rng)
    painter.prompt("Tidy the date helpers")
    if rng.random() < 0.5:
        painter.answer("Let me look at them first.")
        painter.tool("ls", "dates.py")
    return painter


def show(screen):
    return "\n".join(screen.rows)


@pytest.mark.parametrize("agent", PAINTERS)
def test_a_notice_is_read_at_every_width(agent):
    rng, rulebook = random.Random(1), load_rulebook(agent)
    for wording in (wording for wording in FAULTS if wording.agent == agent):
        for width in (*range(40, 52), *rng.sample(range(52, 220), 8)):
            painter = start(agent, rng, width)
            painter.error(wording.text)
            screen = painter.screen(draft=rng.choice(["", "go on"]), colour=wording.cause != "spent" or width % 2)
            reading = read_screen(screen, rulebook)
            assert reading.fault, show(screen)
            assert reading.fault.cause == wording.cause, show(screen)
            assert squeeze(wording.text) in squeeze(reading.fault.text), show(screen)
            assert reading.fault.model == wording.model or squeeze(reading.fault.model) == squeeze(wording.model)
            assert (reading.activity, reading.ending) == ("ready", "failed"), show(screen)


@pytest.mark.parametrize("agent", PAINTERS)
@pytest.mark.parametrize("place", PLACES)
def test_a_planted_limit_is_no_fault(agent, place):
    rng, rulebook = random.Random(2), load_rulebook(agent)
    for limit in LIMITS * 3:
        painter = start(agent, rng, rng.randrange(40, 200))
        lead = rng.choice(["", "The log says: ", "The log says:\n", "The log says:\n\n"])
        planted, draft = lead + rng.choice(DISGUISES) + limit, ""
        match place:
            case "prompt":
                painter.answer("Done.")
                painter.prompt(planted)
            case "answer":
                painter.answer(planted)
            case "call":
                painter.tool(f"echo {planted}", "ok")
            case "output":
                painter.tool("cat log", planted)
            case "draft":
                painter.answer("Done.")
                draft = planted.replace("\n", " ")[: painter.width - 6]
        screen = painter.screen(busy=rng.random() < 0.3, draft=draft)
        assert read_screen(screen, rulebook).fault is None, show(screen)
        if planted.startswith("The log says: ") and (agent, place) != ("opencode", "prompt"):
            assert read_screen(replace(screen, coloured=None), rulebook).fault is None, show(screen)


@pytest.mark.parametrize("agent", PAINTERS)
def test_a_limit_is_history_once_the_conversation_goes_on(agent):
    rng, rulebook = random.Random(3), load_rulebook(agent)
    for limit in (wording.text for wording in WORDINGS if (wording.agent, wording.cause) == (agent, "spent")):
        painter = start(agent, rng, rng.randrange(40, 200))
        painter.error(limit)
        painter.below = ()
        painter.prompt("Try again")
        busy = read_screen(painter.screen(busy=True), rulebook)
        painter.answer("It works now.")
        done = read_screen(painter.screen(), rulebook)
        assert (busy.activity, busy.fault, busy.prompts[-1]) == ("busy", None, "Try again")
        assert (done.activity, done.fault, done.reply) == ("ready", None, "It works now.")
        assert done.prompts == ("Tidy the date helpers", "Try again")


@pytest.mark.parametrize("wording", [wording for wording in WORDINGS if wording.cause == "harmless"])
def test_a_warning_is_no_fault(wording):
    rng, rulebook = random.Random(4), load_rulebook(wording.agent)
    for width in range(40, 120, 7):
        painter = start(wording.agent, rng, width)
        painter.warning(wording.text)
        assert read_screen(painter.screen(), rulebook).fault is None


@pytest.mark.parametrize("wording", FAULTS)
def test_an_error_from_a_transcript_gets_the_same_cause(wording):
    fault = classify(wording.text, load_rulebook(wording.agent))
    if fault:
        assert (fault.cause, fault.model, fault.text) == (wording.cause, wording.model, wording.text)
    else:
        assert wording.cause == "other"


def test_an_unknown_program_is_never_spent():
    rng, rulebook = random.Random(5), load_rulebook("generic")
    for limit in LIMITS:
        painter = start(rng.choice(list(PAINTERS)), rng, 80)
        painter.error(limit)
        assert read_screen(painter.screen(), rulebook).fault is None
