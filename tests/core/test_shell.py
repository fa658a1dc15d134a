"""A shell's screen shows whether anyone has used it since its agent ended."""

import random

import pytest

from fleetview.core.workers.shell import prompt_checksum

PROMPTS = ["me@box:~/project$ ", "# ", "box% ", "❯ ", "~/項目 (main)> ", "➜  project git:(main) "]


def checksum(*rows, has_just_ended=False):
    width = sum(2 if ord(character) > 0x3000 else 1 for character in rows[-1])
    shown = [row.rstrip() for row in rows]
    return prompt_checksum([*shown, "the agent's last frame"], (width, len(rows) - 1), has_just_ended, 0)


@pytest.mark.parametrize("prompt", PROMPTS)
def test_whatever_is_typed_or_run_changes_it(prompt):
    at_rest = checksum("Killed", prompt)
    assert at_rest is not None
    rng = random.Random(prompt)
    for _ in range(50):
        typed = "".join(rng.choices("ls -a$>é", k=rng.randint(0, 8))) + rng.choice("ab$")
        assert checksum("Killed", prompt + typed, has_just_ended=True) != at_rest
        assert checksum("Killed", prompt + typed, prompt) != at_rest


def test_a_prompt_that_ends_in_a_word_is_believed_only_just_after_the_end():
    assert checksum("➜  project ") is None
    assert checksum("➜  project ", has_just_ended=True) is not None
    assert checksum("$ git", has_just_ended=True) is None
