"""What the simulated agents say that they were told and did, and the checks on that. fleetview has no say here."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fleetview.demo.simulator.account import JOURNAL
from fleetview.demo.simulator.behaviours import task_steps

Tasks = Mapping[str, Sequence[str]]  # each worker's prompts, in order


class Note(NamedTuple):
    at: float
    kind: str  # prompt, answer or failure
    text: str
    worker: str
    pid: int
    account: str


class Tally(NamedTuple):
    """Each list names the tasks or workers at fault."""

    total: int
    lost: list[str]
    twice: list[str]  # typed twice, or done twice
    out_of_order: list[str]

    @property
    def faults(self) -> list[str]:
        named = {"lost": self.lost, "twice": self.twice, "out of order": self.out_of_order}
        return [f"{fault}: {subject}" for fault, subjects in named.items() for subject in subjects]

    def __str__(self) -> str:
        return (
            f"{self.total - len(self.lost):,} of {self.total:,} done; {len(self.twice)} twice; "
            f"{len(self.out_of_order)} workers out of order"
        )


def deal_tasks(workers: Sequence[str], count: int, seed: int) -> Tasks:
    """The seed is in each prompt, because a task's length follows from its text."""
    prompts = [f"task {seed}.{number} #task" for number in range(count)]
    return {worker: prompts[index :: len(workers)] for index, worker in enumerate(workers)}


def answer_to(prompt: str) -> str:
    return task_steps(prompt)[-1].text


def read_notes(accounts: Iterable[Path]) -> list[Note]:
    """Oldest first."""
    notes = []
    for account in accounts:
        *whole_lines, _ = (account / JOURNAL).read_bytes().split(b"\n")
        for row in map(json.loads, whole_lines):
            notes.append(Note(row["at"], row["kind"], row["text"], row["folder"], row["pid"], account.name))
    return sorted(notes)


def tally(tasks: Tasks, notes: Sequence[Note]) -> Tally:
    """In order means that each task is typed, and then done, before its worker's next is typed."""
    wanted = {}
    for worker, prompts in tasks.items():
        wanted[worker] = [text for prompt in prompts for text in (prompt, answer_to(prompt))]
    known = {text for texts in wanted.values() for text in texts}
    seen = defaultdict(list)
    for note in notes:
        if note.text in known:
            seen[note.worker].append(note.text)

    counts = Counter(text for texts in seen.values() for text in texts)
    prompts = [prompt for own in tasks.values() for prompt in own]
    lost = [prompt for prompt in prompts if not counts[answer_to(prompt)]]
    twice = [prompt for prompt in prompts if max(counts[prompt], counts[answer_to(prompt)]) > 1]
    out_of_order = []
    for worker, texts in wanted.items():
        without_repeats = list(dict.fromkeys(seen[worker]))
        if without_repeats != texts[: len(without_repeats)]:
            out_of_order.append(worker)
    return Tally(len(prompts), lost, twice, out_of_order)


def last_answers(tasks: Tasks, notes: Sequence[Note]) -> dict[str, float]:
    """When each worker that has done its last task did so."""
    last = {answer_to(prompts[-1]) for prompts in tasks.values()}
    return {note.worker: note.at for note in notes if note.text in last}
