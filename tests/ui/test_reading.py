import random

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Witness
from fleetview.core.model.view import Evidence, Message, MessageKind
from fleetview.ui.format.messages import message_lines
from fleetview.ui.lines.markdown import markdown
from fleetview.ui.lines.mirror import rows_to_show
from fleetview.ui.lines.text import text_of
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet


def talking(operator, count):
    operator.fleet.talk["%1"] = [Message(MessageKind.PROMPT, f"message <{number}>") for number in range(count)]
    return operator.look().press("3")


def test_the_transcript_follows_the_end_only_while_the_reader_is_there(operator):
    talk = talking(operator, 40).fleet.talk["%1"]
    talk.append(Message(MessageKind.ANSWER, "first news"))
    assert "first news" in operator.look().screen
    before = operator.press("pageup").find("message <30>")
    talk.append(Message(MessageKind.ANSWER, "second news"))
    assert operator.look().find("message <30>") == before
    assert "second news" in operator.press("G").screen


def test_paging_back_skips_nothing_as_earlier_pages_load(operator):
    seen = talking(operator, 160).screen
    for _ in range(25):
        seen += operator.press("pageup").screen
    assert [number for number in range(160) if f"<{number}>" not in seen] == []


def test_top_and_search_reach_through_pages_that_are_not_loaded(operator):
    assert "message <7>" in talking(operator, 400).press("/").write("<7>").press("enter").screen
    assert "message <0>" in talking(Operator(), 400).press("g").screen


def test_search_steps_through_matches_and_says_when_there_are_no_more(operator):
    talking(operator, 300).press("/").write("99>").press("enter")
    assert "<199>" in operator.press("n").screen
    assert "<99>" in operator.press("n").screen
    assert "No further match" in operator.press("n").screen
    assert "<199>" in operator.press("N").screen


def test_only_the_messages_in_view_are_laid_out(operator):
    operator.fleet.loaded["%1"] = 0
    message_lines.cache_clear()
    talking(operator, 5000).press("g", "G")
    assert message_lines.cache_info().misses < 40


def test_tool_output_is_folded_until_asked_for(operator):
    assert "▸ Read src/upload.py (212 lines)" in operator.screen
    assert "│ import time" in operator.press("3", "f").screen


def test_a_disagreement_about_the_answer_is_shown(operator):
    operator.fleet.change("%10", answers_differ=True)
    assert "does not show this answer" in operator.look().select("review").screen


def test_the_raw_pane_scrolls_through_history_and_holds_still(operator):
    operator.fleet.change("%1", dialog=None)
    operator.fleet.scrollback["%1"] = [f"old row <{number}>" for number in range(1000)]
    seen = ""
    for _ in range(45):
        seen += operator.press("2", "pageup").screen
    assert [number for number in range(1000) if f"<{number}>" not in seen] == []
    operator.fleet.screens["%1"] = sample.picture(["fresh output"])
    assert "old row <0>" in operator.look().screen
    assert "fresh output" in operator.press("G").screen


def test_a_wide_pane_is_panned():
    operator = Operator(size=(80, 24))
    operator.fleet.screens["%1"] = sample.picture(["left" + " " * 110 + "right!"])
    assert "right!" not in operator.look().screen
    assert "right!" in operator.press("l", "l", "l", "l").screen


def test_the_row_that_decided_is_always_in_view():
    chance = random.Random(1)
    for _ in range(300):
        picture = sample.picture([chance.choice(["", "words"]) for _ in range(30)])
        height, keep = chance.randint(1, 35), chance.randrange(30)
        rows = list(rows_to_show(picture, height, keep))
        assert keep in rows
        assert len(rows) <= height
        assert rows == sorted(set(rows))


def test_markdown_drops_and_decodes_nothing():
    texts = ["<div>hi</div>", "<!-- hidden -->", "a &#x202e; b", "![alt](u.png)", "[a](http://b)", "[a]: http://b"]
    for text in [*texts, ">" * 30 + " deep"]:
        assert text in text_of(markdown(text, 60)[0])


def test_explain_and_turns(operator):
    screen = operator.select("api-2").press("e").screen
    assert "(rule usage-limit, row 7)" in screen
    assert "retrying: inside a prompt" in screen
    assert any("EXHAUSTED" in row and "47s" in row for row in operator.press("escape", "t").rows)


def test_a_prompt_on_its_way_and_interim_text_are_labelled(operator):
    operator.fleet.talk["%1"] = [
        Message(MessageKind.INTERIM, "all done"),
        Message(MessageKind.PROMPT, "next", label="sending"),
    ]
    assert "you  sending" in operator.look().screen
    assert "codex  interim" in operator.screen
    assert "✓ answer" not in operator.screen


@pytest.mark.parametrize("agrees", [None, False])
def test_what_a_witness_says_is_cut_with_an_ellipsis(agrees):
    evidence = (Evidence(Witness.SCREEN, "a long remark " * 10, agrees),)
    view = replace(sample.VIEW, panes=(sample.pane(1, "api", evidence=evidence),))
    assert "a long remark a long remark…" in Operator(FakeFleet(view)).screen
