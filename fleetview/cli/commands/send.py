"""`send`, `wait`, `interrupt` and `settle`: starting a turn, and seeing it to its end."""

import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from fleetview.cli.options import GlobalOptions, as_seconds, json_option, reason_option
from fleetview.cli.output import require_stdout, say, say_json, tell, warn
from fleetview.cli.stranded import warn_if_stranded
from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import Ref
from fleetview.core.model.order import Order
from fleetview.core.model.turn import Turn
from fleetview.engine.fleet import LONGEST_PROMPT, Fleet, SendRequest, WaitResult
from fleetview.public.serialize import export_order, export_turn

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

_MOST_BYTES_A_CHARACTER = 4

until_input_option = click.option(
    "--until-input", is_flag=True, help="Also return, with 18, when the agent needs input."
)
follow_option = click.option("--follow", is_flag=True, help="Wait on through continuations, and report the last.")
timeout_option = click.option(
    "--timeout", callback=as_seconds, default="10m", show_default=True, metavar="DURATION", help="How long to wait."
)


@click.command(
    epilog='\b\nExamples:\n  fleetview send api "fix the parser" --wait\n  fleetview send --agent codex - < task.md'
)
@click.argument("words", nargs=-1, required=True, metavar="[PANE] TEXT|-")
@click.option("--agent", metavar="NAME", help="In place of PANE: any idle, healthy pane of this agent.")
@click.option(
    "--filter", "wanted", metavar="WORDS", help="In place of PANE: any with these in name, folder, credential or model."
)
@click.option("--wait", "waits", is_flag=True, help="Wait for the turn to settle, as `wait` does.")
@click.option("--queue", "queues", is_flag=True, help="Store it as an order, to go after those that wait already.")
@click.option(
    "--max-steps", type=click.IntRange(min=1), metavar="N", help="Interrupt it after this many model responses."
)
@click.option("--key", metavar="KEY", help="A repeat with this key returns the first turn, and sends nothing.")
@click.option("--steer", is_flag=True, help="Join a running turn, rather than wait for it to end.")
@click.option("--leave-copy-mode", is_flag=True, help="Take the pane out of copy mode, rather than refuse.")
@click.option("--allow-command", is_flag=True, help="Send text that the agent takes as a command (/ or !).")
@follow_option
@until_input_option
@timeout_option
@json_option
@click.pass_obj
def send(
    options: GlobalOptions,
    words: tuple[str, ...],
    agent: str | None,
    wanted: str | None,
    waits: bool,
    queues: bool,
    max_steps: int | None,
    key: str | None,
    steer: bool,
    leave_copy_mode: bool,
    allow_command: bool,
    follow: bool,
    until_input: bool,
    timeout: float,
    as_json: bool,
) -> None:
    """Deliver a prompt, and print the turn's id once the agent has taken it."""
    chooses_pane = agent is not None or wanted is not None
    if chooses_pane and len(words) != 1:
        raise click.UsageError("expected only TEXT, as --agent or --filter chooses the pane")
    if not chooses_pane and len(words) != 2:
        raise click.UsageError("expected PANE and TEXT")
    if follow and not waits:
        raise click.UsageError("--follow needs --wait")
    require_stdout()  # a failure after the prompt has gone would invite a second copy

    request = SendRequest(
        prompt_text(words[-1]),
        pane=None if chooses_pane else Ref(words[0]),
        agent=agent,
        filter=wanted or "",
        key=key,
        max_steps=max_steps,
        steer=steer,
        leave_copy_mode=leave_copy_mode,
        allow_command=allow_command,
        wait=waits,
        until_input=until_input,
        follow=follow,
        timeout=timeout,
    )
    with options.fleet() as fleet:
        if queues and not waits:
            _queue(fleet, request, as_json)
            return
        if queues:
            result = fleet.wait([_queue_quietly(fleet, request).ref], timeout, False, until_input, follow)
        else:
            result = fleet.send(request)
    if waits or not result.turns:
        _report_and_exit(result, as_json, as_list=False)
    elif as_json:
        say_json(export_turn(result.turns[0]))
    else:
        say(result.turns[0].id)


def _queue(fleet: Fleet, request: SendRequest, as_json: bool) -> None:
    order = _queue_quietly(fleet, request)
    if as_json:
        say_json(export_order(order))
    else:
        say(order.id)
    warn_if_stranded(fleet, [order])


def _queue_quietly(fleet: Fleet, request: SendRequest) -> Order:
    order = fleet.queue(request)
    if order.is_held:
        warn(f"order {order.id} is held behind unfinished work; `fleetview orders --release {order.worker}` lets it go")
    return order


def prompt_text(word: str) -> str:
    return _read_stdin() if word == "-" else word


def _read_stdin() -> str:
    """It reads a little more than the longest prompt, so that a longer one is refused rather than cut."""
    if sys.stdin is None:
        raise UsageError("the prompt is to come from standard input, which is closed")
    try:
        return sys.stdin.buffer.read(_MOST_BYTES_A_CHARACTER * (LONGEST_PROMPT + 1)).decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"standard input cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"the prompt on stdin is not UTF-8 text (byte {error.start})") from error


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="PANE|TURN|ORDER...")
@click.option(
    "--any/--all", "for_any", default=False, help="Of several, return at the first to settle, or at the last."
)
@follow_option
@until_input_option
@timeout_option
@json_option
@click.pass_obj
def wait(
    options: GlobalOptions,
    targets: tuple[str, ...],
    for_any: bool,
    follow: bool,
    until_input: bool,
    timeout: float,
    as_json: bool,
) -> None:
    """Wait for a turn to settle; print its answer, and exit with its outcome's code."""
    with options.fleet() as fleet:
        result = fleet.wait([Ref(target) for target in targets], timeout, for_any, until_input, follow)
    settled = [turn for turn in result.turns if not turn.is_open and turn.id not in result.to_be_continued]
    if for_any and settled:
        first = min(settled, key=lambda turn: turn.settled_at or 0)
        _report_and_exit(WaitResult((first,)), as_json, as_list=False)
    _report_and_exit(result, as_json, as_list=len(targets) > 1 and not for_any)


def _report_and_exit(result: WaitResult, as_json: bool, as_list: bool) -> NoReturn:
    turns = result.turns
    if not turns and not result.asking:
        tell("The command was typed, and started no turn.")
    if as_json:
        exported = [export_turn(turn) for turn in turns]
        say_json(exported if as_list else next(iter(exported), None))
    for turn in turns:
        if not as_json:
            _say_answer(turn, with_heading=as_list)
        _tell_failure(turn, with_partial=not as_json)
    for turn_id in result.to_be_continued:
        tell(f"the work of turn {turn_id} is still to be continued")
    for pane in result.asking:
        tell(f"{pane.name} needs input: {pane.reason}")
    if result.asking:
        sys.exit(NEEDS_INPUT)
    sys.exit(EXIT_CODES[Outcome.OPEN] if result.to_be_continued else _exit_code(turns))


def _exit_code(turns: Sequence[Turn]) -> int:
    """That of an open turn if there is one, else the first failure's."""
    if any(turn.is_open for turn in turns):
        return EXIT_CODES[Outcome.OPEN]
    for turn in turns:
        if turn.outcome is not Outcome.COMPLETED:
            return EXIT_CODES[turn.outcome]
    return 0


def _say_answer(turn: Turn, with_heading: bool) -> None:
    """Only an answer goes to stdout, so that a script cannot take a partial for one."""
    if with_heading:
        say(f"==> {turn.id} {turn.name}: {turn.outcome} <==")
    if turn.answer:
        say(turn.answer)


def _tell_failure(turn: Turn, with_partial: bool) -> None:
    if turn.outcome is Outcome.COMPLETED:
        return
    state = "is still open" if turn.is_open else f"ended as {turn.outcome}"
    error = f": {turn.error}" if turn.error else ""
    tell(f"turn {turn.id} of {turn.name} {state}{error}")
    if turn.partial and with_partial:
        tell(f"Its partial output:\n{turn.partial}")


@click.command()
@click.argument("pane")
@click.pass_obj
def interrupt(options: GlobalOptions, pane: str) -> None:
    """Stop a pane's turn with the agent's own key, or cancel its pending continuation."""
    with options.fleet() as fleet:
        result = fleet.interrupt(Ref(pane))
    if result.was_pressed:
        tell(f"{result.name} has had its interrupt key")
    if result.was_planned:
        tell(f"the recovery of {result.name} is cancelled")
    if not result.was_pressed and not result.was_planned:
        tell(f"{result.name} has nothing to interrupt")


@click.command()
@click.argument("target", metavar="PANE|TURN")
@click.option("--as", "outcome", type=click.Choice(["completed", "failed"], case_sensitive=False), required=True)
@reason_option
@json_option
@click.pass_obj
def settle(options: GlobalOptions, target: str, outcome: str, reason: str, as_json: bool) -> None:
    """Force-settle an open turn. The pane is not touched."""
    with options.fleet() as fleet:
        turn = fleet.settle(Ref(target), Outcome(outcome), reason)
    if as_json:
        say_json(export_turn(turn))
    else:
        say(f"turn {turn.id} of {turn.name} is settled as {turn.outcome}")


COMMANDS = (send, wait, interrupt, settle)
