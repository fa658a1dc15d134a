"""Sharing conversations out among runs."""

import random

from fleetview.core.model.ids import TranscriptRef
from fleetview.engine.paneless.matching import Fit, Option, Seeker, match

FIRST, SECOND = TranscriptRef("first"), TranscriptRef("second")


def test_a_dead_run_does_not_take_the_open_turn_of_a_living_twin():
    options = (Option(FIRST, Fit.SAME_PROMPT, 1),)
    given, [tie] = match([Seeker(1, "a", 5, options), Seeker(2, "a", None, options)])
    assert (given, tie.has_one_credential, tie.strangers) == ({}, True, 0)


def test_twins_on_two_credentials_take_nothing():
    options = (Option(FIRST, Fit.SAME_PROMPT, 1, 3), Option(SECOND, Fit.SAME_PROMPT, 2, 4))
    given, [tie] = match([Seeker(1, "a", 5, options), Seeker(2, "b", 5, options)])
    assert (given, tie.has_one_credential) == ({}, False)


def test_a_stranger_at_the_same_time_leaves_a_run_unbound():
    options = (Option(FIRST, Fit.SAME_PROMPT, 1, 3), Option(SECOND, Fit.SAME_PROMPT, 2, 4))
    given, [tie] = match([Seeker(1, "a", 5, options)])
    assert (given, tie.strangers) == ({}, 1)


def test_dead_runs_each_get_one_conversation_with_their_prompt():
    for seed in range(300):
        dice = random.Random(seed)
        starts = sorted(dice.uniform(0, 10) for _ in range(dice.randint(1, 6)))
        prompts = [dice.choice("xy") for _ in starts]
        written = []
        for number, start in enumerate(starts):
            at = start + dice.uniform(0, 4)
            written.append(Option(TranscriptRef(str(number)), Fit.SAME_PROMPT, at, at + dice.uniform(0, 4)))
        seekers = []
        for number, start in enumerate(starts):
            alike = [option for option, prompt in zip(written, prompts, strict=True) if prompt == prompts[number]]
            seekers.append(Seeker(number, "a", 99, tuple(option for option in alike if option.prompted_at >= start)))
        given, _ = match(seekers)
        assert len(set(given.values())) == len(starts), seed
        assert all(prompts[int(ref.path)] == prompts[run] for run, ref in given.items()), seed
