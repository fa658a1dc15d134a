"""Patterns match alike on every Python that fleetview runs on."""

import pytest

from fleetview.core.screen.patterns import Shape, guard_possessive_groups


@pytest.mark.parametrize("repeat", ["*+", "++", "{0,8}+", "{1,}+"])
def test_a_possessive_group_gives_back_the_round_that_failed(repeat):
    found = Shape(rf"❯(?:\n(?!─).*){repeat}").search("\n❯\n  draft\n───")
    assert found[0] == "\n❯\n  draft"


@pytest.mark.parametrize(
    ("source", "guarded"),
    [
        ("(?:a|b)*+", "(?:a|b|(?!))*+"),
        ("(?P<row>(?:a)++b){2,}+", "(?P<row>(?:a|(?!))++b|(?!)){2,}+"),
        (r"(?:a\\)?+", r"(?:a\\|(?!))?+"),
    ],
)
def test_each_possessive_group_is_guarded(source, guarded):
    assert guard_possessive_groups(source) == guarded


@pytest.mark.parametrize("source", [r"\)*+", "[)*+]", "[])*+]", r"[^\])*+]", "(?:a)*", "(?:a)+?", ".*+"])
def test_nothing_else_is_changed(source):
    assert guard_possessive_groups(source) == source
