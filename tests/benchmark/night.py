"""A night in fast motion: the daemon is left alone with queues of tasks, and much goes wrong."""

import math
import os
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mean

from fleetview.demo.simulator.account import OVERLOADED_MARKER, SPENT_MARKER
from fleetview.demo.simulator.continuing import NOTHING_LEFT
from tests.benchmark.bench import RECOVERY_SWITCHES, Bench
from tests.benchmark.journal import Note, Tasks, deal_tasks, last_answers, tally
from tests.benchmark.mishaps import LONG_LIMIT, SHORT_LIMIT, Mishap, draw_mishaps, ideal_finish
from tests.benchmark.report import Row
from tests.benchmark.unattended import UnattendedFleet, agent_of, unattended_fleet

_SWITCHES = dict.fromkeys(RECOVERY_SWITCHES, True)
_RECOVERY = _SWITCHES | {"margin": 1, "stagger": 0.2, "backoff": 2, "failover_after": SHORT_LIMIT + 3}
_TASKS_EACH = 10
_IN_FLIGHT = 0.25  # seconds from fleetview's Enter to the agent's note of the prompt
_AFTERWARDS = 5  # seconds in which a task that is done might still be typed again
_QUARANTINES = "SELECT at, json_extract(details, '$.credential.name') FROM events WHERE type = 'quarantined'"


def night(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.night_agents
    bench.fleet.arrange(0)
    with unattended_fleet(size, _RECOVERY) as fleet:
        tasks = deal_tasks(list(fleet.accounts), size * _TASKS_EACH, bench.seed)
        chance = random.Random(bench.seed)
        span = mean(ideal_finish("claude", prompts, []) for prompts in tasks.values())
        mishaps = draw_mishaps(chance, span, size)
        fleet.start_agents()
        fleet.queue(tasks)
        began, happened = _live_through(fleet, tasks, mishaps, chance)
        notes = fleet.notes()
        quarantines = fleet.ask_ledger(_QUARANTINES)

    result = tally(tasks, notes)
    bench.faults += result.faults
    subject = f"A night of {size} agents, seed {bench.seed}"
    yield Row(subject, _describe(happened, notes))
    yield Row("Its tasks", str(result), "all, once, in order", not result.faults)

    delays = delays_on_spent_accounts(notes, quarantines, mishaps, began)
    late = [delay for delay in delays if delay > _IN_FLIGHT]
    bench.faults += [f"a prompt came {delay:.2f} s after its account's quarantine" for delay in late]
    figure = f"{len(late)}; {len(delays) - len(late)} in flight, over {len(quarantines)} quarantines"
    yield Row("Prompts on an account known to be spent", figure, "none", not late)

    if not result.lost:
        real = [at - began for at in last_answers(tasks, notes).values()]
        ideal = [ideal_finish(agent_of(fleet.accounts[name]), prompts, mishaps) for name, prompts in tasks.items()]
        yield Row("Until the last task is done", _against_ideal(max(real), max(ideal)))
        yield Row("Until a worker's last task is done, on average", _against_ideal(mean(real), mean(ideal)))


def _live_through(
    fleet: UnattendedFleet, tasks: Tasks, mishaps: Sequence[Mishap], chance: random.Random
) -> tuple[int, Counter[str]]:
    """Returns when it began, and what has happened. It gives up when no agent has done anything for long."""
    began = math.ceil(time.time())
    time.sleep(max(began - time.time(), 0))
    fleet.start_carrier("daemon")
    to_come = list(mishaps)
    happened = Counter[str]()
    up_again_at = None
    while True:
        time.sleep(0.1 if to_come else 0.5)
        fleet.require_carrier()
        now = time.time()
        if up_again_at and now >= up_again_at:
            fleet.start_carrier("daemon")
            up_again_at = None
        for mishap in [mishap for mishap in to_come if began + mishap.at <= now]:
            needs_machine = mishap.kind in ("crash", "kill")
            if not (needs_machine and up_again_at) and _inflict(fleet, mishap, began, chance):
                to_come.remove(mishap)
                happened[mishap.kind] += 1
                up_again_at = began + mishap.ends if mishap.kind == "reboot" else up_again_at
        if now < began + mishaps[-1].at:
            continue
        notes = fleet.notes()
        is_stuck = now - (notes[-1].at if notes else began) > 2 * LONG_LIMIT
        if is_stuck or len(last_answers(tasks, notes)) == len(tasks):
            time.sleep(_AFTERWARDS)
            return began, happened


def _inflict(fleet: UnattendedFleet, mishap: Mishap, began: int, chance: random.Random) -> bool:
    """False if it has to wait for an agent that is in a turn."""
    if mishap.kind == "crash":
        return _crash_an_agent(fleet, chance)
    if mishap.kind == "reboot":
        fleet.cut_power()
    elif mishap.kind == "kill":
        fleet.kill_carrier()
        fleet.start_carrier("daemon")
    else:
        # An agent must never see the marker without its time.
        draft = fleet.home / "marker"
        draft.write_text(str(began + mishap.ends))
        draft.replace(fleet.home / mishap.account / (SPENT_MARKER if mishap.kind == "limit" else OVERLOADED_MARKER))
    return True


def _crash_an_agent(fleet: UnattendedFleet, chance: random.Random) -> bool:
    latest = {note.worker: note for note in fleet.notes()}
    in_turn = [note.pid for _, note in sorted(latest.items()) if note.kind == "prompt"]
    try:
        living = fleet.agent_pids()
    except subprocess.CalledProcessError:
        return False  # no server has been started since the reboot
    victims = [pid for pid in in_turn if pid in living]
    if victims:
        os.kill(chance.choice(victims), signal.SIGKILL)
    return bool(victims)


def delays_on_spent_accounts(
    notes: Sequence[Note], quarantines: Sequence[tuple[float, str]], mishaps: Sequence[Mishap], began: float
) -> list[float]:
    """For each prompt between an account's quarantine and its true reset, how long after the quarantine it came."""
    delays = []
    for limit in (mishap for mishap in mishaps if mishap.kind == "limit"):
        reset = began + limit.ends
        times = [at for at, account in quarantines if account == limit.account and at >= began + limit.at]
        known_at = min(times, default=reset)
        for note in notes:
            if note.kind == "prompt" and note.account == limit.account and known_at <= note.at < reset:
                delays.append(note.at - known_at)
    return delays


def _describe(happened: Counter[str], notes: Sequence[Note]) -> str:
    refused = Counter(note.text for note in notes if note.kind == "failure")
    accounts: dict[str, str] = {}
    moves = 0
    for note in notes:
        moves += accounts.get(note.worker, note.account) != note.account
        accounts[note.worker] = note.account
    needless = sum(note.text == NOTHING_LEFT for note in notes)
    return (
        f"{happened['limit']} limits stopped {refused['limit']} turns, and {happened['overload']} overloads "
        f"{refused['overloaded']}; {happened['crash']} crashes, {happened['reboot']} reboot, {happened['kill']} kills "
        f"of the daemon; {moves} moves, {needless} needless continuations"
    )


def _against_ideal(real: float, ideal: float) -> str:
    return f"{real:.0f} s against an ideal {ideal:.0f} s: {real - ideal:.0f} s lost"
