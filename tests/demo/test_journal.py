"""The checks of the benchmarks `night` and `queue` must be able to fail."""

import pytest

from tests.benchmark.journal import Note, answer_to, tally
from tests.benchmark.mishaps import Mishap, ideal_finish
from tests.benchmark.night import delays_on_spent_accounts

FIRST, SECOND = "task 1 #task", "task 2 #task"
TEXTS = {"1": FIRST, "2": SECOND, "a": answer_to(FIRST), "b": answer_to(SECOND), "c": "Continue"}


@pytest.mark.parametrize(
    ("story", "faults"),
    [
        ("1ca2b", []),
        ("1a2", [f"lost: {SECOND}"]),
        ("11a2b", [f"twice: {FIRST}"]),
        ("1aca2b", [f"twice: {FIRST}"]),
        ("2b1a", ["out of order: api"]),
        ("12ab", ["out of order: api"]),
    ],
)
def test_the_tally_names_each_fault(story, faults):
    notes = [Note(at, "", TEXTS[letter], "api", 1, "codex-a") for at, letter in enumerate(story)]
    assert tally({"api": [FIRST, SECOND]}, notes).faults == faults


def test_a_prompt_counts_from_its_account_s_quarantine_until_the_reset():
    sent = [(111, "codex-a"), (115, "codex-a"), (116, "codex-b"), (130, "codex-a")]
    notes = [Note(at, "prompt", FIRST, "api", 1, account) for at, account in sent]
    assert delays_on_spent_accounts(notes, [(112, "codex-a")], [Mishap(10, "limit", 20, "codex-a")], 100) == [3]


def test_the_ideal_waits_only_while_no_account_or_no_machine_is_there():
    undisturbed = ideal_finish("codex", [FIRST], [])
    one_spent = [Mishap(0, "limit", 30, "codex-a")]
    both_spent = [*one_spent, Mishap(0, "overload", 10, "codex-b"), Mishap(9, "reboot", 3)]
    assert [ideal_finish("codex", [FIRST], mishaps) - undisturbed for mishaps in (one_spent, both_spent)] == [0, 12]
