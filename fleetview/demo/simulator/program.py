"""The command line of a simulated agent."""

import os
import signal
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

from fleetview.demo.simulator.actor import Actor
from fleetview.demo.simulator.claude.looks import ClaudeLooks
from fleetview.demo.simulator.claude.records import ClaudeRecords
from fleetview.demo.simulator.codex.looks import CodexLooks
from fleetview.demo.simulator.codex.records import CodexRecords
from fleetview.demo.simulator.performance import PART_VARIABLE, Performance
from fleetview.demo.simulator.plots import improvised_plot, tagged_plot
from fleetview.demo.simulator.scene import Clock, Looks
from fleetview.demo.simulator.session import Session
from fleetview.demo.simulator.terminal import Terminal

PACE_VARIABLE = "SIMULATED_PACE"  # multiplies every wait
_MODELS = {"claude": "claude-opus-5-6", "codex": "gpt-6.3-astra"}


class Arguments(NamedTuple):
    model: str
    resumed: str = ""
    prompt: str = ""
    is_headless: bool = False


def parse(agent: str, words: Sequence[str]) -> Arguments:
    arguments, rest = Arguments(_MODELS[agent]), iter(words)
    for word in rest:
        if word in ("--model", "-m"):
            arguments = arguments._replace(model=next(rest, arguments.model))
        elif word in (("--resume", "-r") if agent == "claude" else ("resume",)):
            arguments = arguments._replace(resumed=next(rest, ""))
        elif word in (("-p", "--print") if agent == "claude" else ("exec",)):
            arguments = arguments._replace(is_headless=True)
        elif not word.startswith("-"):
            arguments = arguments._replace(prompt=word)
    return arguments


def main(agent: str) -> None:
    arguments, pace = parse(agent, sys.argv[1:]), float(os.environ.get(PACE_VARIABLE, 1))
    clock = Clock()
    records = (ClaudeRecords if agent == "claude" else CodexRecords)(arguments.model, clock, arguments.is_headless)
    actor = Actor(records, clock)
    try:
        actor.scene.entries.extend(records.resume(arguments.resumed)) if arguments.resumed else records.begin()
    except FileNotFoundError as error:
        sys.exit(str(error))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        if arguments.is_headless:
            _print_answer(actor, arguments.prompt or sys.stdin.read(), pace)
        else:
            _interact(actor, (ClaudeLooks if agent == "claude" else CodexLooks)(arguments.model), arguments, pace)
    finally:
        records.close()


def _print_answer(actor: Actor, prompt: str, pace: float) -> None:
    for seconds in actor.play(prompt, tagged_plot(prompt) or improvised_plot(prompt)):
        time.sleep(0 if actor.scene.doing == "asking" else min(seconds * pace, 86400))
    last = next(entry for entry in reversed(actor.scene.entries) if entry.kind != "closing")
    print(last.text if last.kind in ("text", "fault") else "")
    sys.exit(1 if last.kind == "fault" else 0)


def _interact(actor: Actor, looks: Looks, arguments: Arguments, pace: float) -> None:
    terminal = Terminal()
    terminal.take()
    try:
        session = (Performance if PART_VARIABLE in os.environ else Session)(actor, looks, terminal, pace)
        session.submit(arguments.prompt)
        session.run()
    finally:
        terminal.give_back()
