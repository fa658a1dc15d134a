"""The command line of a simulated agent."""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fleetview.demo.simulator.autoplay import AUTOPLAY_VARIABLE, AutoplaySession
from fleetview.demo.simulator.behaviours import behaviour_for
from fleetview.demo.simulator.claude.records import ClaudeRecords
from fleetview.demo.simulator.claude.screen import ClaudeScreen
from fleetview.demo.simulator.codex.records import CodexRecords
from fleetview.demo.simulator.codex.screen import CodexScreen
from fleetview.demo.simulator.session import Session
from fleetview.demo.simulator.state import AgentScreen, Clock, Records
from fleetview.demo.simulator.terminal import Terminal
from fleetview.demo.simulator.turn_player import TurnPlayer

PACE_VARIABLE = "SIMULATED_PACE"  # multiplies every wait
_LONGEST_SLEEP = 86400


class Cli(NamedTuple):
    """What sets one simulated CLI apart from the other."""

    default_model: str
    resume_words: tuple[str, ...]
    headless_words: tuple[str, ...]
    make_records: Callable[[str, Clock, bool], Records]
    make_screen: Callable[["Arguments"], AgentScreen]


def _claude_screen(arguments: "Arguments") -> AgentScreen:
    return ClaudeScreen(arguments.model, arguments.permission_mode)


def _codex_screen(arguments: "Arguments") -> AgentScreen:
    return CodexScreen(arguments.model)


CLIS = {
    "claude": Cli("claude-opus-5-6", ("--resume", "-r"), ("-p", "--print"), ClaudeRecords, _claude_screen),
    "codex": Cli("gpt-6.3-astra", ("resume",), ("exec",), CodexRecords, _codex_screen),
}


class Arguments(NamedTuple):
    """What a command line asks for. Options that are not known here are ignored."""

    model: str
    resumed: str = ""  # the id of a conversation
    prompt: str = ""
    is_headless: bool = False
    permission_mode: str = "default"


def parse(cli: Cli, words: Sequence[str]) -> Arguments:
    arguments = Arguments(cli.default_model)
    remaining = iter(words)
    for word in remaining:
        if word in ("--model", "-m"):
            arguments = arguments._replace(model=next(remaining, arguments.model))
        elif word.partition("=")[0] == "--permission-mode":
            arguments = arguments._replace(permission_mode=word.partition("=")[2] or next(remaining, "default"))
        elif word == "--dangerously-skip-permissions":
            arguments = arguments._replace(permission_mode="bypassPermissions")
        elif word in cli.resume_words:
            arguments = arguments._replace(resumed=next(remaining, ""))
        elif word in cli.headless_words:
            arguments = arguments._replace(is_headless=True)
        elif not word.startswith("-"):
            arguments = arguments._replace(prompt=word)
    return arguments


def main(agent: str) -> None:
    cli = CLIS[agent]
    arguments = parse(cli, sys.argv[1:])
    pace = float(os.environ.get(PACE_VARIABLE, 1))
    clock = Clock()
    records = cli.make_records(arguments.model, clock, arguments.is_headless)
    player = TurnPlayer(records, clock)
    try:
        if arguments.resumed:
            player.state.entries.extend(records.resume(arguments.resumed))
        else:
            records.begin()
    except FileNotFoundError as error:
        sys.exit(str(error))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        if arguments.is_headless:
            _print_answer(player, arguments.prompt or sys.stdin.read(), pace)
        else:
            _interact(player, cli.make_screen(arguments), arguments, pace)
    finally:
        records.close()


def _print_answer(player: TurnPlayer, prompt: str, pace: float) -> None:
    for seconds in player.play(prompt, behaviour_for(prompt)):
        if player.state.doing != "asking":
            time.sleep(min(seconds * pace, _LONGEST_SLEEP))
    last = next(entry for entry in reversed(player.state.entries) if entry.kind != "closing")
    print(last.text if last.kind in ("text", "fault") else "")
    sys.exit(1 if last.kind == "fault" else 0)


def _interact(player: TurnPlayer, screen: AgentScreen, arguments: Arguments, pace: float) -> None:
    terminal = Terminal()
    terminal.enter_raw_mode()
    try:
        session_class = AutoplaySession if AUTOPLAY_VARIABLE in os.environ else Session
        session = session_class(player, screen, terminal, pace)
        session.submit(arguments.prompt)
        session.run()
    finally:
        terminal.restore()
