import random
import unicodedata

import pytest

from fleetview.core.model.enums import Cause
from fleetview.core.model.errors import UsageError
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault
from fleetview.core.status.naming import Address, name_panes
from fleetview.core.text.format import duration, one_line, parse_duration, printable
from fleetview.core.text.redact import Redactor, mask_key_like

KEY = "made-up-Q7wErTy9uIoP3aSdFg5hJkLzXcVb8nM2"


@pytest.mark.parametrize(
    ("typed", "seconds"), [("2h", 7200), ("1H 30M", 5400), (" 90 ", 90), ("1.5 hours", 5400), ("2d", 172800), ("0", 0)]
)
def test_lengths_of_time_as_people_type_them(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize("typed", ["", "soon", "-2h", "2h-", "5ms", "1e9", "nan", "99999d", "2 months"])
def test_what_is_no_length_of_time_is_refused(typed):
    with pytest.raises(UsageError, match="expected"):
        parse_duration(typed)


def test_lengths_of_time_are_written_short():
    assert [duration(n) for n in (-1, 38, 245, 13200, 7200, 190800)] == ["0s", "38s", "4m", "3h40m", "2h", "2d5h"]


def test_no_character_that_steers_a_terminal_survives():
    everything = printable("".join(map(chr, range(0x10000))))
    steering = [c for c in everything if unicodedata.category(c) in ("Cc", "Cs") or c in "\u202e\u2066\u200f"]
    assert steering == ["\t", "\n"]
    assert one_line("a\x1b[2J\n" + "b" * 10**6, 10) == "a␛[2J bbb…"


def test_each_pane_gets_the_shortest_name_that_is_its_own():
    addresses = {
        "%1": Address("boss", "work", "zsh", "api", "work:0.0"),
        "%2": Address("", "alone", "zsh", "api", "alone:0.0"),
        "%3": Address("", "work", "review", "api", "work:1.0"),
        "%4": Address("", "work", "zsh", "web", "work:2.0"),
        "%5": Address("", "work", "zsh", "api", "work:2.1"),
        "%6": Address("", "boss", "zsh", "api", "boss:0.0"),
    }
    assert list(name_panes(addresses).values()) == ["boss", "alone", "review", "web", "work:2.1", "boss:0.0"]


@pytest.mark.parametrize("seed", range(30))
def test_a_key_is_masked_wherever_a_screen_wraps_it(seed):
    chance, secrets = random.Random(seed), Redactor()
    secrets.learn({"SOME_API_KEY": KEY, "HOME": "/home/made-up-user"})
    line, width = "x" * chance.randrange(40) + f" KEY={KEY} in /home/made-up-user", chance.randint(20, 60)
    screen = "\n".join(line[start : start + width] for start in range(0, len(line), width))
    masked = secrets.mask(screen)
    assert len(masked) == len(screen)
    assert masked.replace("\n", "").endswith(" in /home/made-up-user")
    assert masked.count("*") >= len(KEY) - 11 - 7


def test_a_key_is_masked_inside_a_record():
    secrets = Redactor()
    secrets.learn({"SOME_API_KEY": KEY})
    stop = secrets.mask_within(Stop(1, Ending.FAILED, fault=Fault(Cause.LOGIN, f"bad key {KEY}.")))
    assert stop == Stop(1, Ending.FAILED, fault=Fault(Cause.LOGIN, f"bad key {'*' * len(KEY)}."))


@pytest.mark.parametrize(
    "text", ["sk-ant-" + "a1" * 10, "Bearer " + "a1" * 10, "MY_TOKEN=" + "a1" * 10, "AIza" + "a1" * 10]
)
def test_key_like_strings_are_masked_for_sharing(text):
    assert "a1a1" not in mask_key_like(f"see {text} here")
