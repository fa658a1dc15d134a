import unicodedata

import pytest

from fleetview.core.model.errors import UsageError
from fleetview.core.status.naming import NameChoices, name_panes
from fleetview.core.text.format import duration, one_line, parse_duration, printable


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
        "%1": NameChoices("boss", "work", "zsh", "api", "work:0.0"),
        "%2": NameChoices("", "alone", "zsh", "api", "alone:0.0"),
        "%3": NameChoices("", "work", "review", "api", "work:1.0"),
        "%4": NameChoices("", "work", "zsh", "web", "work:2.0"),
        "%5": NameChoices("", "work", "zsh", "api", "work:2.1"),
        "%6": NameChoices("", "boss", "zsh", "api", "boss:0.0"),
    }
    assert list(name_panes(addresses).values()) == ["boss", "alone", "review", "web", "work:2.1", "boss:0.0"]
