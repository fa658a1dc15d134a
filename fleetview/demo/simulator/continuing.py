"""Taking up unfinished work. Like a model, a simulated agent knows only what its conversation shows."""

from collections.abc import Callable, Iterable, Sequence

from fleetview.demo.simulator.behaviours import FOR_EVER, Step, default_behaviour
from fleetview.demo.simulator.state import Entry

NOTHING_LEFT = "That is finished already, and nothing is left to do."


def is_continuation(prompt: str) -> bool:
    return prompt.lower().startswith("continue") and "#" not in prompt


def rest_of_work(entries: Iterable[Entry], plan_for: Callable[[str], Sequence[Step] | None]) -> Iterable[Step]:
    """The steps of the last real prompt that are still to do, without those that only served to stop it."""
    prompt, since = _last_task(entries)
    plan = plan_for(prompt) if prompt else None
    steps = [step for step in plan or () if not _stops_the_work(step)]
    if not steps or steps[-1].command:
        return default_behaviour("the rest of the task")
    if any(entry.kind == "text" and entry.text == steps[-1].text for entry in since):
        return [Step(NOTHING_LEFT)]
    done = {entry.step.command for entry in since if entry.kind == "tool"}
    return [step for step in steps if step.command not in done]


def _last_task(entries: Iterable[Entry]) -> tuple[str, list[Entry]]:
    prompt = ""
    since: list[Entry] = []
    for entry in entries:
        if entry.kind == "prompt" and not is_continuation(entry.text):
            prompt = entry.text
            since = []
        else:
            since.append(entry)
    return prompt, since


def _stops_the_work(step: Step) -> bool:
    return max(step.thinks, step.runs) >= FOR_EVER or bool(step.failure and not step.command)
