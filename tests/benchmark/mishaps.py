"""All that goes wrong in a night, drawn from a seed, and how an ideal scheduler would fare in it."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from fleetview.demo.simulator.behaviours import task_steps
from tests.benchmark.unattended import ACCOUNTS, agent_of

LONG_LIMIT = 45
SHORT_LIMIT = 12
_OVERLOAD = 6
_REBOOT = 3
_DAEMON_KILLS = 6


class Mishap(NamedTuple):
    at: int  # seconds into the night. A CLI states its reset in whole seconds
    kind: str  # limit, overload, crash, kill (of the daemon) or reboot
    lasts: int = 0
    account: str = ""

    @property
    def ends(self) -> int:
        return self.at + self.lasts


def draw_mishaps(chance: random.Random, span: float, workers: int) -> list[Mishap]:
    """All begin within `span`, the time that the work would take if nothing went wrong."""

    def between(first: float, last: float) -> int:
        return round(chance.uniform(first, last) * span)

    mishaps = [Mishap(between(0.55, 0.7), "reboot", _REBOOT)]
    for account in ACCOUNTS:
        # The first account of each CLI is worth leaving. The second runs out as well, once it has all the workers.
        if account.endswith("-a"):
            mishaps.append(Mishap(between(0.1, 0.2), "limit", LONG_LIMIT, account))
        else:
            mishaps.append(Mishap(between(0.35, 0.5), "limit", SHORT_LIMIT, account))
        mishaps.append(Mishap(between(0.05, 1), "overload", _OVERLOAD, account))
    mishaps += [Mishap(between(0.05, 1), "crash") for _ in range(max(workers // 5, 2))]
    mishaps += [Mishap(between(0.05, 1), "kill") for _ in range(_DAEMON_KILLS)]
    return sorted(mishaps)


def ideal_finish(agent: str, prompts: Sequence[str], mishaps: Sequence[Mishap]) -> float:
    """Each request goes out as soon as the machine is up and some account of its CLI would take it."""
    accounts = [account for account in ACCOUNTS if agent_of(account) == agent]
    now = 0.0
    for prompt in prompts:
        for step in task_steps(prompt):
            now = min(_next_free(account, now, mishaps) for account in accounts)
            now += step.thinks
    return now


def _next_free(account: str, now: float, mishaps: Sequence[Mishap]) -> float:
    """`mishaps` are in the order of their beginnings."""
    for mishap in mishaps:
        if (mishap.account == account or mishap.kind == "reboot") and mishap.at <= now < mishap.ends:
            now = mishap.ends
    return now
