"""Commands that say why: for a verdict, for a folder of labelled cases, and for a set-up that does not work."""

import os
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from fleetview.cli.checkup import check_up
from fleetview.cli.invocation import Invocation, json_option
from fleetview.cli.output import say, say_json, say_table, tell
from fleetview.core.model.view import Explanation
from fleetview.core.text.format import one_line
from fleetview.engine import cases, objects, scoring
from fleetview.engine.explaining import Case, explain_pane
from fleetview.engine.exporting import export_explanation, timestamp

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _time(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else datetime.fromisoformat(text.strip().upper()).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("expected an ISO 8601 time, such as 2026-12-24T15:00:00+01:00") from None


@click.command()
@click.argument("pane", required=False)
@click.option("--screen", type=_FILE, help="In place of PANE: a saved screen, with or without its colours.")
@click.option("--agent", metavar="NAME", help="Whose screen it is. Without it, the best fit.")
@click.option("--transcript", type=_FILE, help="The transcript that goes with it.")
@click.option("--title", default="", metavar="TEXT", help="The pane's title.")
@click.option(
    "--now", callback=_time, metavar="TIME", help="When it was saved. Without it, the transcript's last record."
)
@json_option
@click.pass_obj
def explain(
    invocation: Invocation,
    pane: str | None,
    screen: Path | None,
    agent: str | None,
    transcript: Path | None,
    title: str,
    now: float | None,
    as_json: bool,
) -> None:
    """Show a verdict with its evidence, for a pane or for saved files."""
    if screen and not pane:
        case = Case(cases.load_screen(screen, title), agent, transcript, now, os.environ.get("TZ"))
        explanation = cases.explain_saved(invocation.kit(), case)
    elif pane and not (screen or agent or transcript or title or now):
        with invocation.desk() as desk:
            explanation = explain_pane(desk, desk.pane(pane))
    else:
        raise click.UsageError("expected either PANE, or --screen FILE with its options")
    if as_json:
        say_json(export_explanation(explanation))
    else:
        _say_verdict(explanation)
        _say_evidence(export_explanation(explanation))


def _say_verdict(explanation: Explanation) -> None:
    pane, benched = explanation.pane, explanation.quarantine
    say(f"{pane.name} ({pane.agent}) is {pane.state}" + (f": {pane.reason}" if pane.reason else ""))
    if turn := pane.turn:
        say(f"Its newest turn, {turn.id}, is {turn.outcome}: {one_line(turn.prompt, 80)}")
        for child in turn.subagents:
            say(one_line(f"Its subagent {child.description or child.id} is {child.outcome}  {child.error or ''}"))
    if benched:
        until = timestamp(benched.until) + " (a guess)" * benched.until_is_guess if benched.until else "it is released"
        say(f"Its credential is quarantined{f' for {benched.model}' if benched.model else ''} until {until}")
    say("")


def _say_evidence(told: objects.Explanation) -> None:
    for found in told["evidence"]:
        stance = (
            "decided" if found["decided"] else {True: "agrees", False: "disagrees", None: "silent"}[found["agrees"]]
        )
        say(f"{found['witness']:<11}{stance:<10}{found['says']}")
        if found["rule"]:
            say(f"{'':<21}{_rule_at_row(found)}")
    for miss in told["near_misses"]:
        say(f"{'nearly':<21}{_rule_at_row(miss)}\n{'':<23}{miss['why']}")
    for diagnostic in told["diagnostics"]:
        say(f"{'note':<21}{diagnostic}")


def _rule_at_row(found: objects.Evidence | objects.NearMiss) -> str:
    return f"rule {found['rule']}" + (
        f", row {found['row']}: {one_line(found['text'] or '', 90)}" if found["row"] else ""
    )


@click.command("save-case")
@click.argument("pane")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.pass_obj
def save_case(invocation: Invocation, pane: str, folder: Path) -> None:
    """Save a pane's screen and last turn, with key-like strings masked, for a bug report or a test."""
    with invocation.desk() as desk:
        for path in cases.save(desk, desk.pane(pane), folder):
            say(str(path))
    tell("Key-like strings are masked. Read the files before you share them.")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
@click.pass_obj
def score(invocation: Invocation, folder: Path, as_json: bool) -> None:
    """Judge the labelled cases that each index.tsv in a folder lists. Exits 1 if any is wrong."""
    marks = scoring.score(invocation.kit(), folder)
    counts = Counter(mark.verdict for mark in marks)
    if as_json:
        say_json([mark._asdict() for mark in marks])
    else:
        if others := [mark for mark in marks if mark.verdict != "right"]:
            say_table(("CASE", "VERDICT", "EXPECTED", "FOUND"), others)
        say(f"{counts['right']} of {len(marks) - counts['skipped']} right, {counts['skipped']} skipped")
    sys.exit(1 if counts["wrong"] else 0)


@click.command()
@click.pass_obj
def doctor(invocation: Invocation) -> None:
    """Check tmux, the settings, the ledger and each pane's binding, and say what to do."""
    sys.exit(check_up(invocation))


@click.command(epilog='\b\nExample, for ~/.bashrc:\n  eval "$(fleetview completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that sets up shell completion."""
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, "fleetview", "_FLEETVIEW_COMPLETE").source())


COMMANDS = (explain, save_case, score, doctor, completion)
