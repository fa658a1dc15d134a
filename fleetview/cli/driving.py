"""Commands that hand work to the fleet."""

import os
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

import click

from fleetview.cli.invocation import Duration, Invocation, json_option, timeout_option
from fleetview.cli.output import say, say_json, tell
from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.turn import Turn
from fleetview.engine import dispatch, launching, placement
from fleetview.engine.bank import describe
from fleetview.engine.desk import Desk
from fleetview.engine.exporting import export_credential, export_turn
from fleetview.engine.sending import LONGEST_PROMPT, Request, require_taken

EXIT_CODES = {
    Outcome.COMPLETED: 0,
    Outcome.BACKEND_EXHAUSTED: 10,
    Outcome.BACKEND_ERROR: 11,
    Outcome.EMPTY_RESULT: 12,
    Outcome.CUT_OFF: 13,
    Outcome.TURN_BUDGET: 14,
    Outcome.INTERRUPTED: 15,
    Outcome.WORKER_EXITED: 16,
    Outcome.FAILED: 17,
    Outcome.OPEN: 124,
}
NEEDS_INPUT = 18

until_input_option = click.option(
    "--until-input", is_flag=True, help="Also return, with 18, when the agent needs input."
)


@click.command(
    epilog='\b\nExamples:\n  fleetview send api "fix the parser" --wait\n  fleetview send --agent codex - < task.md'
)
@click.argument("words", nargs=-1, required=True, metavar="[PANE] TEXT|-")
@click.option("--agent", metavar="NAME", help="In place of PANE: any idle, healthy pane of this agent.")
@click.option(
    "--filter", "wanted", metavar="WORDS", help="In place of PANE: any whose name, folder or credential has these."
)
@click.option("--wait", "waits", is_flag=True, help="Wait for the turn to settle, as `wait` does.")
@click.option(
    "--max-steps", type=click.IntRange(min=1), metavar="N", help="Interrupt it after this many model responses."
)
@click.option("--key", metavar="KEY", help="A repeat with this key returns the first turn, and sends nothing.")
@click.option("--steer", is_flag=True, help="Join a running turn, rather than wait for it to end.")
@click.option("--leave-copy-mode", is_flag=True, help="Take the pane out of copy mode, rather than refuse.")
@click.option("--allow-command", is_flag=True, help="Send text that the agent takes as a command (/ or !).")
@until_input_option
@timeout_option
@json_option
@click.pass_obj
def send(
    invocation: Invocation,
    words: tuple[str, ...],
    agent: str | None,
    wanted: str | None,
    waits: bool,
    max_steps: int | None,
    key: str | None,
    steer: bool,
    leave_copy_mode: bool,
    allow_command: bool,
    until_input: bool,
    timeout: float,
    as_json: bool,
) -> None:
    """Deliver a prompt, and print the turn's id once the agent has taken it."""
    chooses = agent is not None or wanted is not None
    if len(words) != (1 if chooses else 2):
        raise click.UsageError(
            "expected only TEXT, as --agent or --filter chooses the pane" if chooses else "expected PANE and TEXT"
        )
    request = Request(_text(words[-1]), key, max_steps, steer, leave_copy_mode, allow_command, timeout)
    with invocation.desk(needs_server=key is None, acts=True) as desk:
        turn = dispatch.deliver(desk, request, None if chooses else words[0], agent, wanted or "", waits, until_input)
        if turn is None:
            tell("The command was typed, and started no turn.")
            say_json(None) if as_json else None
        elif waits:
            _finish(desk, [turn], as_json, until_input)
        else:
            say_json(export_turn(require_taken(turn))) if as_json else say(require_taken(turn).id)


def _text(word: str) -> str:
    if word != "-":
        return word
    try:
        return sys.stdin.buffer.read(4 * LONGEST_PROMPT + 4).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"the prompt on stdin is not UTF-8 text (byte {error.start})") from error


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="PANE|TURN...")
@click.option(
    "--any/--all", "for_any", default=False, help="Of several, return at the first to settle, or at the last."
)
@until_input_option
@timeout_option
@json_option
@click.pass_obj
def wait(
    invocation: Invocation, targets: tuple[str, ...], for_any: bool, until_input: bool, timeout: float, as_json: bool
) -> None:
    """Wait for a turn to settle; print its answer, and exit with its outcome's code."""
    with invocation.desk(needs_server=False) as desk:
        turns = dispatch.wait(desk, [desk.turn(target) for target in targets], timeout, for_any, until_input)
        settled = sorted((turn for turn in turns if not turn.is_open), key=lambda turn: turn.settled_at or 0)
        _finish(
            desk, settled[:1] if for_any and settled else turns, as_json, until_input, len(targets) > 1 and not for_any
        )


def _finish(desk: Desk, turns: Sequence[Turn], as_json: bool, until_input: bool, as_list: bool = False) -> NoReturn:
    asking = dispatch.asking_panes(desk, turns) if until_input else []
    if as_json:
        say_json([export_turn(turn) for turn in turns] if as_list else export_turn(turns[0]))
    for turn in turns:
        _report(turn, as_json, as_list)
    for pane in asking:
        tell(f"{pane.name} needs input: {pane.reason}")
    codes = sorted((EXIT_CODES[turn.outcome] for turn in turns), key=lambda code: (code == 0, code != 124))
    sys.exit(NEEDS_INPUT if asking else codes[0])


def _report(turn: Turn, as_json: bool, with_heading: bool) -> None:
    """Only an answer goes to stdout, so that a script cannot take a partial for one."""
    if not as_json and with_heading:
        say(f"==> {turn.id} {turn.name}: {turn.outcome} <==")
    if not as_json and turn.answer:
        say(turn.answer)
    if turn.outcome is not Outcome.COMPLETED:
        state = "is still open" if turn.is_open else f"ended as {turn.outcome}"
        tell(f"turn {turn.id} of {turn.name} {state}" + (f": {turn.error}" if turn.error else ""))
        if turn.partial and not as_json:
            tell(f"Its partial output:\n{turn.partial}")


@click.command()
@click.argument("pane")
@click.pass_obj
def interrupt(invocation: Invocation, pane: str) -> None:
    """Stop a pane's turn with the agent's own key, or cancel its pending continuation."""
    with invocation.desk(acts=True) as desk:
        found = desk.pane(pane)
        was_pressed = dispatch.interrupt(desk, found)
    tell(f"{found.name} has had its interrupt key" if was_pressed else f"{found.name} has nothing to interrupt")


wait_option = click.option("--wait", "waits", is_flag=True, help="With no healthy credential, wait for one.")
patience_option = click.option("--timeout", type=Duration(), help="How long --wait waits. Without it, for ever.")


@click.command()
@click.option("--agent", metavar="NAME", help="Only this agent's credentials.")
@click.option("--model", metavar="NAME", help="Only those on which this model is not quarantined.")
@wait_option
@patience_option
@json_option
@click.pass_obj
def pick(
    invocation: Invocation, agent: str | None, model: str | None, waits: bool, timeout: float | None, as_json: bool
) -> None:
    """Print the healthy credential with the least load."""
    with invocation.desk(needs_server=False) as desk:
        chosen = placement.patiently(desk, lambda: placement.pick(desk, agent, model), timeout if waits else 0)
        credential = describe(chosen, desk.viewer.view.panes, time.time())
    say_json(export_credential(credential)) if as_json else say(credential.name)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--continue", "stopped", metavar="PANE|TURN", help="Copy this conversation over, and resume it.")
@wait_option
@patience_option
@click.argument("agent")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGS]...")
@click.pass_obj
def run(
    invocation: Invocation,
    stopped: str | None,
    waits: bool,
    timeout: float | None,
    agent: str,
    arguments: tuple[str, ...],
) -> None:
    """Become an agent, under the credential that `pick` chooses."""
    with invocation.desk(needs_server=False, acts=True) as desk:
        turn = desk.turn(stopped) if stopped else None
        launch = placement.patiently(
            desk, lambda: launching.prepare(desk, agent, arguments, turn), timeout if waits else 0
        )
    tell(f"fleetview: running {agent} under {launch.credential}")
    changed = {**os.environ, **launch.environment, **({"PWD": launch.folder} if launch.folder else {})}
    try:
        os.chdir(launch.folder or ".")
        os.execvpe(launch.argv[0], launch.argv, {name: value for name, value in changed.items() if value is not None})
    except OSError as error:
        raise FleetviewError(f"{launch.argv[0]} cannot be run: {error.strerror}") from error


COMMANDS = (send, wait, interrupt, pick, run)
