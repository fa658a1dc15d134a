"""Words are found as they are typed, in every prompt and answer."""

import json
import random
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from fleetview.api import Fleet, UsageError
from fleetview.core.history.words import Words, fold
from fleetview.core.model.enums import Outcome
from fleetview.engine.history import search
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.pruning import prune
from tests.ledger.released import restore, sql
from tests.support.engine import monitor_of
from tests.support.past import DAY, ids_of, past, record
from tests.support.scripted import Scripted, answer, prompt

ANSWERS = {
    "read_rows()": "Call read_rows() first.",
    "C++": "It is written in C++.",
    '"': 'It said "no".',
    "AND": "this AND that",
    "解析器": "我修复了解析器的错误",
    "错误": "这是错误",
    "100%": "100% sure",
    "NEAR(a": "NEAR(a b)",
    "text:x*": "text:x* is a query",
    "it's": "it's here",
    "STRASSE": "Die Straße ist lang",
    "café": unicodedata.normalize("NFD", "Le café"),
    "🙂": "fine🙂",
    "--force": "use --force",
    "\\n": "a \\n b",
}
LOOK_ALIKES = "read rows read_row ead_rows( _rows() C+ C + 100 NEAR text x its force 解析 析器 误 cafe n"


def found(fleetview, *words, before=()):
    result = fleetview(*before, "search", "--json", "--", *words)
    assert result.exit_code == 0, result.output
    return ids_of(json.loads(result.stdout))


@pytest.mark.parametrize("before", [(), ("--read-only",)], ids=["indexed", "not indexed"])
def test_words_are_text_and_never_query_syntax(fleetview, before):
    record(fleetview, past(answer=LOOK_ALIKES))
    ids = record(fleetview, *(past(answer=text) for text in ANSWERS.values()))
    expected = {word: [turn] for word, turn in zip(ANSWERS, ids, strict=True)}
    expected["错误"].append(*expected["解析器"])
    assert {word: sorted(found(fleetview, word, before=before), reverse=True) for word in ANSWERS} == expected
    assert sql(fleetview.ledger, "SELECT DISTINCT is_indexed FROM turns") == [(0 if before else 1,)]


def test_the_words_may_be_in_any_of_a_turns_texts_and_all_must_be(fleetview):
    failed = past("alpha", outcome=Outcome.CUT_OFF, partial="beta", error="gamma", late_answer="delta")
    ids = record(fleetview, failed, past("alpha", "beta"))
    assert found(fleetview, "delta gamma", "BETA", "alpha") == ids[:1]
    assert found(fleetview, "alphabeta") == []


def test_the_best_come_first_and_of_equals_the_newest(fleetview):
    texts = ["the slow parser", "parser is slow", "parsers are slower", "parser is slow"]
    phrase, older, inside, newer = record(fleetview, *(past(answer=text) for text in texts))
    assert found(fleetview, "slow parser") == [phrase, newer, older, inside]


def test_an_old_turn_with_the_whole_phrase_is_found_behind_many_newer_ones(fleetview, monkeypatch):
    monkeypatch.setattr(search, "MOST_RANKED", 5)
    phrase, *_ = record(fleetview, past(answer="a slow parser"), *[past(answer="parser is slow")] * 20)
    result = fleetview("search", "slow parser", "--limit", 2)
    assert (result.stdout.splitlines()[1].split()[0], "More than 2 turns" in result.stderr) == (phrase, True)


def test_a_snippet_is_one_line_around_the_words(fleetview):
    record(fleetview, past(answer="ßß word\n" * 200 + "the \x1b[31mNeedle\nis here " + "more " * 200))
    [hit] = fleetview.json("search", "needle")
    assert (hit["snippet"][0], hit["snippet"][-1], "Needle is here" in hit["snippet"]) == ("…", "…", True)
    assert (len(hit["snippet"]) < 170, len(hit["answer"]) > 2000) == (True, True)
    assert "\x1b" not in fleetview("search", "needle").output


def test_since_and_the_server_narrow_it(fleetview):
    record(fleetview, past(answer="needle", ago=3 * DAY), past(answer="needle"), socket="another")
    _, recent = record(fleetview, past(answer="needle", ago=3 * DAY), past(answer="needle"))
    with Fleet(fleetview.tmux.socket) as fleet:
        assert ids_of(fleet.search("needle", since="2d")) == [recent]
        assert (len(fleet.search("needle")), fleet.search("needle", since="1m")) == (2, [])
        with pytest.raises(UsageError, match="some words"):
            fleet.search(" ")


def test_a_turn_is_found_while_it_is_open_and_after_its_pane_has_gone(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.write(prompt("find the needle"))
    assert found(fleetview, "needle") == ["t1"]
    api.write(answer("It is in the haystack."))
    fleetview.until("api", outcome="completed")
    tmux("kill-server")
    assert found(fleetview, "needle", "haystack") == ["t1"]


def test_a_watcher_indexes_what_has_settled(tmux, fleetview):
    record(fleetview, *[past()] * 120)
    with monitor_of(tmux) as monitor:
        for _ in range(12):
            monitor.refresh(needs_server=False)
    assert sql(fleetview.ledger, "SELECT count(*) FROM search_index('don')") == [(120,)]


def test_the_turns_of_an_earlier_format_are_found(fleetview):
    restore(1, fleetview.ledger, str(Path(fleetview.tmux.socket).resolve()))
    assert found(fleetview, "survey #delegate-auth") == ["t1"]


def test_a_damaged_text_hides_no_other_turn(fleetview):
    _, sound = record(fleetview, past(answer="needle one"), past(answer="needle two"))
    sql(fleetview.ledger, "UPDATE texts SET packed = 'torn' WHERE turn = 1")
    assert found(fleetview, "needle") == ids_of(fleetview.json("turns")) == [sound]


@pytest.mark.parametrize("seed", range(8))
def test_the_index_finds_what_a_scan_finds_through_changes_and_pruning(fleetview, seed):
    chance = random.Random(seed)

    def text(most):
        return "".join(
            chance.choices(["a", "B", "ß", '"', " ", "\n", "中", "\0", "\udce9", "*"], k=chance.randint(1, most))
        )

    ids = record(fleetview, *(past(text(20), text(60), ago=chance.uniform(0, 2 * DAY)) for _ in range(40)), socket="s")
    with closing(Ledger.open(fleetview.ledger)) as ledger, ledger.transaction():
        ledger.index.catch_up(30)
        for turn in ledger.turns.with_ids(chance.sample(ids, 10)):
            ledger.turns.write(replace(turn, late_answer=text(30)), ledger.turns.origin_of(turn.id))
        ledger.index.catch_up(12)
        prune(ledger.database, past(ago=1.5 * DAY).started_at)
        turns = ledger.turns.of_server("s")
        texts = {int(turn.id[1:]): fold(f"{turn.prompt} {turn.answer} {turn.late_answer or ''}") for turn in turns}
        for _ in range(40):
            words = Words(text(5) + "a")
            expected = {number for number, own in texts.items() if all(word in own for word in words.each)}
            hits = {number for number, own in ledger.index.candidates("s", 0, words.each) if words.score(own)}
            assert hits == expected

        ledger.index.remove(texts)
        ledger.database.run("CREATE VIRTUAL TABLE temp.left USING fts5vocab(main, search_index, row)")
        assert ledger.database.rows("SELECT * FROM temp.left") == []
