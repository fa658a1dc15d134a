"""`workers`, `start`, `restart`, `restore`, `reopen`, `rename` and `close`."""

import sys
from collections.abc import Sequence

import click

from fleetview.cli.commands.send import NEEDS_INPUT, prompt_text
from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import require_stdout, say, say_json, say_table, tell, warn
from fleetview.core.model.ids import Ref
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import StartRequest, WorkerResult
from fleetview.public.serialize import export_worker

no_continue_option = click.option("--no-continue", "stays_idle", is_flag=True, help="Leave unfinished work as it is.")


@click.command()
@json_option
@click.pass_obj
def workers(options: GlobalOptions, as_json: bool) -> None:
    """List the workers, also those that have ended."""
    with options.fleet() as fleet:
        found = fleet.workers()
    _say_workers(found, as_json, "No worker is known yet. `fleetview start claude` starts one.")


def _say_workers(found: Sequence[Worker], as_json: bool, if_none: str) -> None:
    if as_json:
        say_json([export_worker(worker) for worker in found])
    elif found:
        say_table(("WORKER", "NAME", "STATE", "AGENT", "PANE", "CREDENTIAL", "WORK", "FOLDER"), map(_row, found))
    else:
        tell(if_none)


def _row(worker: Worker) -> tuple[str, ...]:
    remarks = {"unfinished": worker.unfinished, "needs you": worker.needs_operator}
    work = ", ".join(remark for remark, applies in remarks.items() if applies) or "-"
    pane = worker.pane or "-"
    return worker.id, worker.name, worker.state, worker.agent, pane, worker.credential or "-", work, worker.cwd


@click.command(
    epilog="\b\nExamples:\n"
    '  fleetview start claude --name api --prompt "fix the parser"\n'
    "  fleetview start codex --worktree fix-login -- --sandbox workspace-write"
)
@click.argument("agent")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- ARGS...]")
@click.option("--name", metavar="NAME", help="Without it, the worker is named after its branch or folder.")
@click.option("--dir", "folder", metavar="DIR", help="The folder to work in, if it is not this one.")
@click.option("--credential", metavar="NAME", help="Without it, the one that `pick` chooses.")
@click.option("--worktree", metavar="BRANCH", help="Work in a git worktree of its own, on this branch.")
@click.option("--prompt", metavar="TEXT|-", help="Its first prompt.")
@json_option
@click.pass_obj
def start(
    options: GlobalOptions,
    agent: str,
    arguments: tuple[str, ...],
    name: str | None,
    folder: str | None,
    credential: str | None,
    worktree: str | None,
    prompt: str | None,
    as_json: bool,
) -> None:
    """Start an agent in a new tmux session, and print its worker's id once it can take a prompt."""
    require_stdout()  # a failure after it has started would invite a second one
    text = None if prompt is None else prompt_text(prompt)
    with options.fleet() as fleet:
        result = fleet.start(StartRequest(agent, name, folder, credential, worktree, text, arguments))
    _report(result, as_json)


@click.command()
@click.argument("pane")
@click.option("--credential", metavar="NAME", help="Move it there. Without it, it stays if its own is healthy.")
@no_continue_option
@click.option("--force", is_flag=True, help="Even in a turn, and continue even if an option is lost.")
@json_option
@click.pass_obj
def restart(
    options: GlobalOptions, pane: str, credential: str | None, stays_idle: bool, force: bool, as_json: bool
) -> None:
    """Replace an agent's process in its own pane and conversation, and continue its unfinished work."""
    require_stdout()
    with options.fleet() as fleet:
        result = fleet.restart(Ref(pane), credential, not stays_idle, force)
    _report(result, as_json)


@click.command()
@click.argument("turn")
@click.option("--name", metavar="NAME", help="Without it, the name that it had, if that is free.")
@click.option("--credential", metavar="NAME", help="Move it there. Without it, it stays if its own is healthy.")
@json_option
@click.pass_obj
def reopen(options: GlobalOptions, turn: str, name: str | None, credential: str | None, as_json: bool) -> None:
    """Bring a past turn's conversation back, as a new worker in a new pane."""
    require_stdout()
    with options.fleet() as fleet:
        result = fleet.reopen(Ref(turn), name, credential)
    _report(result, as_json)


def _report(result: WorkerResult, as_json: bool) -> None:
    worker = result.worker
    if as_json:
        say_json(export_worker(worker))
    else:
        say(worker.id)
        under = f" under {worker.credential}" if worker.credential else ""
        tell(f"{worker.name} runs in pane {worker.pane}{under}, in {worker.cwd}")
    for note in result.notes:
        warn(f"{worker.name}: {note}")
    if result.asks:
        tell(f"{worker.name} needs input: {result.asks}")
        sys.exit(NEEDS_INPUT)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--yes", "confirmed", is_flag=True, help="Do it. Without this, nothing is changed.")
@no_continue_option
@json_option
@click.pass_obj
def restore(options: GlobalOptions, names: tuple[str, ...], confirmed: bool, stays_idle: bool, as_json: bool) -> None:
    """Bring lost workers back: without names, those that went with their tmux server."""
    with options.fleet() as fleet:
        result = fleet.restore([Ref(name) for name in names], confirmed, not stays_idle)
    _say_workers(result.workers, as_json, "No worker was restored." if result.failures else "No worker to restore.")
    for words in (*result.notes, *result.failures):
        warn(words)
    if result.workers and not confirmed:
        tell("Nothing was changed. With --yes, these are brought back.")
    if result.failures:
        sys.exit(1)


@click.command()
@click.argument("pane")
@click.argument("name")
@json_option
@click.pass_obj
def rename(options: GlobalOptions, pane: str, name: str, as_json: bool) -> None:
    """Give a worker another name."""
    with options.fleet() as fleet:
        worker = fleet.rename(Ref(pane), name)
    if as_json:
        say_json(export_worker(worker))
    else:
        say(f"{worker.id} is called {worker.name}")


@click.command()
@click.argument("pane")
@click.option("--force", is_flag=True, help="Even in a turn.")
@json_option
@click.pass_obj
def close(options: GlobalOptions, pane: str, force: bool, as_json: bool) -> None:
    """End a worker's agent and cancel its orders. No file is removed."""
    with options.fleet() as fleet:
        worker = fleet.close_worker(Ref(pane), force)
    if as_json:
        say_json(export_worker(worker))
    else:
        say(f"{worker.name} is closed; its work stays in {worker.cwd}")


COMMANDS = (workers, start, restart, restore, reopen, rename, close)
