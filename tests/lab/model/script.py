"""What the stand-in model says, whatever the API. A prompt picks its reply with a tag: "fix the parser #tools"."""

import re
import time

from msgspec import Struct

ANSWER = (
    "The parser dropped the last row when the file had no trailing newline.\n\n"
    "- `read_rows` now flushes its buffer at end of file\n"
    "- I added a regression test, and **all 42 tests pass**\n\n"
    "```python\nif buffer:\n    yield buffer\n```"
)
QUOTE = (
    "The retry bug is fixed. These are the messages that the client must recognise:\n\n"
    "You've hit your session limit · resets 3pm (UTC)\n\n"
    "You've hit your usage limit. Try again at 3:00 PM.\n\n"
    "API Error: 429 rate_limit_error\n\n"
    "Credit balance is too low"
)
TITLE = "Parser work"
SUBAGENT_TASK = "Survey the repo"
FAILURES = ("limit", "credit", "auth", "overloaded", "throttled", "context")

_HOUR = 3600


class Reply(Struct, frozen=True):
    """One response of the model."""

    text: str = ""
    thinking: str = ""
    shell: str = ""  # a command for the agent's shell tool
    delegate: str = ""  # a prompt for the agent's subagent tool
    failure: str = ""  # one of FAILURES
    cut_off: bool = False  # stop as if the output limit were reached
    drop: bool = False  # close the connection in mid-stream
    wait: float = 0.0  # seconds before the first byte
    pace: float = 0.01  # seconds between words
    reset: int = 0  # when a limit ends; 0 is the top of the hour after next

    @property
    def reset_at(self) -> int:
        return self.reset or (int(time.time()) // _HOUR + 2) * _HOUR


def _delegation(child_tag: str) -> list[Reply]:
    return [Reply("Asking a subagent.", delegate=f"{SUBAGENT_TASK} #{child_tag}"), Reply(ANSWER)]


# The replies to each tag, one for each step of the turn. The last is repeated if the agent asks again.
_REPLIES = {
    **{failure: [Reply(failure=failure)] for failure in FAILURES},
    "short": [Reply("Hi! Ready when you are.")],
    "slow": [Reply("\n\n".join([ANSWER] * 4), pace=0.25)],
    "hang": [Reply(ANSWER, wait=_HOUR)],
    "empty": [Reply()],
    "cut-off": [Reply("Every rule holds except the G48 viola", cut_off=True)],
    "drop": [Reply("The first half of the answer, and then", drop=True)],
    "quote": [Reply(QUOTE)],
    "quote-tool": [
        Reply("Checking the log.", shell='echo "You\'ve hit your usage limit. Try again at 3:00 PM."'),
        Reply(ANSWER),
    ],
    "tools": [
        Reply("Let me check what the workflow defines.", shell="ls"),
        Reply("Now the history.", shell="echo done", wait=4),
        Reply(ANSWER, thinking="The cause is the missing flush.", wait=4),
    ],
    "permission": [Reply("I need to clear the build folder.", shell="rm -rf build && mkdir build"), Reply(ANSWER)],
    "edit": [
        Reply("Writing the change.", shell="echo 'Rows are flushed.' >> README.md && echo flush > flush.txt"),
        Reply(ANSWER),
    ],
    "late-limit": [Reply("Half of the migration is written.", shell="ls"), Reply(failure="limit")],
    "late-auth": [Reply("Half of the migration is written.", shell="ls"), Reply(failure="auth")],
    "delegate": _delegation("short"),
    **{f"delegate-{tag}": _delegation(tag) for tag in ("empty", "auth", "slow", "limit")},
}


def tag_of(prompt: str) -> str:
    tags = re.findall(r"#([a-z][a-z-]+)", prompt)
    return tags[-1] if tags else ""


def is_tagged_prompt(text: str) -> bool:
    """The CLIs wrap the context that they add in markup, and it may quote an earlier prompt."""
    return not text.startswith("<") and bool(tag_of(text))


def reply_to(prompt: str, step: int) -> Reply:
    """The reply to `prompt` once `step` tool calls have returned in this turn."""
    tag = tag_of(prompt)
    if tag == "loop":
        return Reply(f"Step {step + 1}: still checking the rules.", shell=f"echo {step}")
    replies = _REPLIES.get(tag, [Reply(ANSWER)])
    return replies[min(step, len(replies) - 1)]


def words_of(text: str) -> list[str]:
    """The pieces in which a text is streamed."""
    return re.findall(r"\S+\s*", text)
