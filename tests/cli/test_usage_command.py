"""`usage` as a table, as JSON and as CSV, and `Fleet.usage`."""

import csv
import io
import random
from datetime import date, datetime, timedelta

import pytest

from fleetview.api import Fleet, UsageError
from fleetview.cli.spreadsheet import as_text, to_csv
from tests.support.scripted import Scripted, answer, prompt

PRICES = "[prices.priced]\ninput = 1\noutput = 10\ncache_read = 0\ncache_write = 0\ncache_write_1h = 0"
TOKENS = {"input": 1_000_000, "output": 20_000, "cache_read": 300, "cache_write": 0, "cache_write_1h": 0}


@pytest.fixture
def used(tmux, fleetview):
    fleetview.configure(PRICES)
    for name, credential, model in (("api", "=1+1", "priced"), ("web", "équipe", "brand-new")):
        counts = {"input_tokens": 1_000_000, "output_tokens": 20_000, "cache_read_input_tokens": 300}
        agent = Scripted(tmux, name, credential=credential)
        asked = prompt("go")
        rows = answer("done")
        rows[0]["message"] |= {"model": model, "usage": counts}
        agent.write(asked, rows)
        fleetview.until(name, outcome="completed")


def test_scripts_get_a_row_for_each_key_and_no_cost_for_an_unpriced_model(used, tmux, fleetview):
    rows = [
        {"key": "=1+1", "turns": 1, **TOKENS, "cost": 1.2, "unpriced": []},
        {"key": "équipe", "turns": 1, **TOKENS, "cost": None, "unpriced": ["brand-new"]},
    ]
    assert fleetview.json("usage") == fleetview.json("usage", "--since", "1h") == rows
    assert [row["key"] for row in fleetview.json("usage", "--by", "Worker")] == ["api", "web"]
    with Fleet(tmux.socket) as fleet:
        assert fleet.usage(since="yesterday") == rows
        assert fleet.usage("model", since=datetime.now() + timedelta(days=1)) == []
        with pytest.raises(UsageError, match="folder"):
            fleet.usage("colour")


def test_the_table_has_a_total_and_says_what_it_leaves_out(used, fleetview):
    result = fleetview("usage")
    assert [" ".join(line.split()) for line in result.stdout.splitlines()[1:]] == [
        "=1+1 1 1,000,000 20,000 300 0 0 $1.20",
        "équipe 1 1,000,000 20,000 300 0 0 unpriced",
        "total 2 2,000,000 40,000 600 0 0 $1.20 + unpriced",
    ]
    assert all(words in result.stderr for words in ("Unpriced: brand-new", "lower bound", "subscriber"))


def test_csv_keeps_names_as_text_and_days_as_dates(used, fleetview):
    assert fleetview("usage", "--csv").stdout_bytes.decode().splitlines() == [
        "\ufeffkey,turns,input,output,cache_read,cache_write,cache_write_1h,cost",
        """"'=1+1",1,1000000,20000,300,0,0,1.2""",
        '"équipe",1,1000000,20000,300,0,0,""',
    ]
    [day] = csv.DictReader(io.StringIO(fleetview("usage", "--csv", "--by", "day").stdout))
    assert date.today() - date.fromisoformat(day["key"]) <= timedelta(days=1)


@pytest.mark.parametrize("words", [("--csv", "--json"), ("--by", "colour"), ("--since", "whenever")])
def test_bad_usage_is_refused(fleetview, words):
    result = fleetview("usage", *words)
    assert (result.exit_code, words[1] in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "=A1",
        "+1",
        "-x",
        "@SUM(1)",
        "\t=1",
        " =1",
        "\n=1",
        "＝1",
        "007",
        "1e5",
        "1/2",
        "2026-12-30",
        "MARCH1",
        "Dec 30",
        "true",
        "(5)",
        "$5",
        "#N/A",
        "'x",
    ],
)
def test_what_a_spreadsheet_would_interpret_gets_an_apostrophe(text):
    assert as_text(text) == f"'{text}"


def test_other_text_is_left_alone_but_for_control_characters():
    plain = ["team-1", "gpt-5", "/srv/api", "mayor 2", "世界", 'say "hi", twice;\nok', ""]
    assert list(map(as_text, plain)) == plain
    assert (as_text("\r=1"), as_text("a\x1b[2J\ud800")) == ("'␍=1", "a␛[2J\ufffd")


@pytest.mark.parametrize("seed", range(10))
def test_any_text_stays_in_its_own_cell(seed):
    chance = random.Random(seed)
    texts = ["".join(chance.choices("=+-@\t\n\",;' 1aé世", k=chance.randrange(1, 8))) for _ in range(50)]
    written = to_csv(("key", "n"), [(as_text(text), 1) for text in texts]).decode("utf-8-sig")
    _, *rows = csv.reader(io.StringIO(written))
    assert [(key.removeprefix("'"), number) for key, number in rows] == [(text, "1") for text in texts]
    assert [key for key, _ in rows if key[0] not in "'aé世"] == []
