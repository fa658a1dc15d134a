"""What the absent model does with a prompt. A tag such as `#tools` picks the behaviour."""

import re
import zlib
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

DELEGATE = "Agent"
FOR_EVER = 1e9

SHORT = "Hi! Ready when you are."
ANSWER = (
    "The importer lost its last row whenever a file ended without a newline.\n\n"
    "- `split_rows` now empties its buffer at the end\n"
    "- A new test covers it, and **all 57 tests pass**\n\n"
    "```python\nif pending:\n    yield pending\n```"
)
QUOTE = (
    "The client now knows each of these replies:\n\n"
    "You've hit your session limit · resets 3pm (UTC)\n\n"
    "You've hit your usage limit. Try again at 3:00 PM.\n\n"
    "API Error: 429 rate_limit_error\n\n"
    "Credit balance is too low"
)
_FINDINGS = (
    "The change is in `{}`, and **the tests pass**.",
    "It took one guard in `{}`, and a test that **failed before the change**.",
    "`{}` already did most of it, so **the diff is small**.",
)


class Step(NamedTuple):
    """One reply of the model. Without a command or a failure, its text is the final answer."""

    text: str = ""
    command: str = ""  # what the tool is called with
    output: str = ""  # of the tool, or the answer of the subagent
    tool: str = "Bash"
    asks: bool = False  # the command needs approval
    failure: str = ""  # limit, credit, auth, overloaded or cut-off. In a delegation it is the subagent's
    thinks: float = 0.8  # seconds before the first word
    word: float = 0.03  # seconds for each word
    runs: float = 0.5  # seconds that the tool takes
    spends_for: float = 0  # this request uses the account up, for so many seconds
    path: str = ""  # of the file that the tool writes
    patch: str = ""  # for that file, as `edits.py` describes


_LOOK = Step("Let me see what the project holds.", "ls", "README.md\nsrc\ntests")
_CLEAN = Step("The build folder is stale.", "rm -rf build && mkdir build", asks=True)
_SURVEY = Step("A subagent can survey this.", "Survey the repository", SHORT, DELEGATE, runs=3)
_BEHAVIOURS = {
    "short": [Step(SHORT)],
    "answer": [Step(ANSWER)],
    "quote": [Step(QUOTE)],
    "tools": [_LOOK, Step("Now the tests.", "pytest -q", "57 passed in 1.2s", thinks=3), Step(ANSWER, thinks=3)],
    "slow": [Step("\n\n".join([ANSWER] * 4), word=0.25)],
    "long": [Step("\n\n".join([ANSWER] * 8), thinks=0.2, word=0)],
    "permission": [_CLEAN, Step(ANSWER)],
    "late-permission": [_LOOK._replace(thinks=2), _LOOK._replace(thinks=2), _CLEAN, Step(ANSWER)],
    "two-permissions": [_CLEAN, Step("Now the branch.", "git push --force", asks=True), Step(ANSWER)],
    "same-permission-twice": [_CLEAN, _CLEAN, Step(ANSWER)],
    "late-limit": [_LOOK._replace(text="Half of the migration is written."), Step(failure="limit")],
    "empty": [Step()],
    "cut-off": [Step("Every check holds except the one for lea", failure="cut-off")],
    "hang": [Step(ANSWER, thinks=FOR_EVER)],
    "delegate": [_SURVEY, Step(ANSWER)],
    "delegate-auth": [_SURVEY._replace(failure="auth"), Step(ANSWER)],
    "limit": [Step(failure="limit")],
    "credit": [Step(failure="credit")],
    "auth": [Step(failure="auth")],
    "overloaded": [Step(failure="overloaded")],
}


def tagged_behaviour(prompt: str) -> Iterable[Step] | None:
    """The behaviour that the prompt's last known tag names."""
    for tag in reversed(re.findall(r"#([a-z-]+)", prompt)):
        if tag == "loop":
            return (Step(f"Step {n}: still checking.", f"make check-{n}", "ok", thinks=1.5) for n in count(1))
        if tag == "task":
            return task_steps(prompt)
        if tag in _BEHAVIOURS:
            return _BEHAVIOURS[tag]
    return None


def task_steps(prompt: str) -> list[Step]:
    """From two to six tool calls, and an answer that names the task. Only the thinking takes time."""
    calls = 2 + zlib.crc32(prompt.encode()) % 5
    parts = [Step(command=f"make part-{number + 1}", output="ok", thinks=2, runs=0) for number in range(calls)]
    return [*parts, Step(f"Finished {prompt.partition(' #')[0]}", thinks=1, word=0)]


def plan_of(prompt: str) -> list[Step] | None:
    """The work that a continuation takes up. Any tag but `#task` scripts one turn, and no more."""
    if prompt.endswith("#task"):
        return task_steps(prompt)
    return None if tagged_behaviour(prompt) else list(default_behaviour(prompt))


def default_behaviour(prompt: str) -> Iterable[Step]:
    """A search and a short report, made from the prompt's own words."""
    beginning = prompt[:400]
    subject = max(re.findall(r"[a-z]{3,20}", beginning.lower()), key=len, default="main")
    path = f"src/{subject}.py"
    request = " ".join(beginning.split())[:120].rstrip(".")
    finding = _FINDINGS[zlib.crc32(prompt.encode()) % len(_FINDINGS)].format(path)
    search = Step("I'll find the code first.", f"rg -l {subject}", path)
    report = Step(f"Done: {request}.\n\n{finding}", thinks=2)
    return search, report


def behaviour_for(prompt: str) -> Iterable[Step]:
    return tagged_behaviour(prompt) or default_behaviour(prompt)
