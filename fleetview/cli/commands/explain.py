"""`explain`, `save-case` and `score`: why a verdict is what it is."""

import os
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

import click

from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import say, say_json, say_table, tell, time_of_day
from fleetview.core.model.ids import Ref
from fleetview.core.model.view import Explanation, Quarantine
from fleetview.core.text.format import one_line
from fleetview.public import types
from fleetview.public.serialize import export_explanation, timestamp

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_STANCES = {True: "agrees", False: "disagrees", None: "silent"}


def _as_time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return datetime.fromisoformat(text.strip().upper()).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("expected an ISO 8601 time, such as 2026-12-24T15:00:00+01:00") from None


@click.command()
@click.argument("pane", metavar="[PANE|TURN]", required=False)
@click.option("--screen", type=_FILE, help="In place of PANE: a saved screen, with or without its colours.")
@click.option("--agent", metavar="NAME", help="Whose screen it is. Without it, the best fit.")
@click.option("--transcript", type=_FILE, help="The transcript that goes with it.")
@click.option("--title", default="", metavar="TEXT", help="The pane's title.")
@click.option(
    "--now", callback=_as_time, metavar="TIME", help="When it was saved. Without it, the transcript's last record."
)
@click.option("--blocks", is_flag=True, help="Also show each row of the screen, with what the rules take it for.")
@json_option
@click.pass_obj
def explain(
    options: GlobalOptions,
    pane: str | None,
    screen: Path | None,
    agent: str | None,
    transcript: Path | None,
    title: str,
    now: float | None,
    blocks: bool,
    as_json: bool,
) -> None:
    """Show a verdict with its evidence, for a pane, a past turn or saved files."""
    if screen and not pane:
        from fleetview.diagnose.explain import Case, Explainer
        from fleetview.diagnose.files import load_screen

        case = Case(load_screen(screen, title), agent, transcript, now, os.environ.get("TZ"))
        explanation = Explainer(options.settings.timers).explain(case)
    elif pane and not (screen or agent or transcript or title or now):
        with options.fleet() as fleet:
            explanation = fleet.explain(Ref(pane))
    else:
        raise click.UsageError("expected either PANE, TURN, or --screen FILE with its options")

    if as_json:
        say_json(export_explanation(explanation))
        return
    _say_verdict(explanation)
    say("")
    _say_evidence(export_explanation(explanation))
    if blocks:
        say("")
        _say_blocks(explanation)
    elif explanation.seen_at and explanation.rows:
        say(f"\nIts screen at {time_of_day(explanation.seen_at)}:\n")
        say("\n".join(f"  {row}".rstrip() for row in explanation.rows).rstrip())


def _say_verdict(explanation: Explanation) -> None:
    pane = explanation.pane
    reason = f": {pane.reason}" if pane.reason else ""
    say(f"{pane.name} ({pane.agent}) {'was' if explanation.is_past else 'is'} {pane.state}{one_line(reason, 400)}")
    if pane.turn:
        which = f"Its turn {pane.turn.id}" if explanation.is_past else f"Its newest turn, {pane.turn.id},"
        say(f"{which} is {pane.turn.outcome}: {one_line(pane.turn.prompt, 80)}")
        for child in pane.turn.subagents:
            say(one_line(f"Its subagent {child.description or child.id} is {child.outcome}  {child.error or ''}"))
    if explanation.quarantine:
        _say_quarantine(explanation.quarantine)


def _say_quarantine(quarantine: Quarantine) -> None:
    model = f" for {quarantine.model}" if quarantine.model else ""
    until = timestamp(quarantine.until) if quarantine.until else "it is released"
    guess = " (a guess)" if quarantine.until_is_guess else ""
    say(f"Its credential is quarantined{model} until {until}{guess}")


def _say_evidence(explanation: types.Explanation) -> None:
    for evidence in explanation["evidence"]:
        stance = "decided" if evidence["decided"] else _STANCES[evidence["agrees"]]
        say(f"{evidence['witness']:<11}{stance:<10}{evidence['says']}")
        if evidence["rule"]:
            say(f"{'':<21}{_rule_at_row(evidence)}")
    for miss in explanation["near_misses"]:
        say(f"{'nearly':<21}{_rule_at_row(miss)}")
        say(f"{'':<23}{miss['why']}")
    for diagnostic in explanation["diagnostics"]:
        say(f"{'note':<21}{diagnostic}")


def _rule_at_row(found: types.Evidence | types.NearMiss) -> str:
    if not found["row"]:
        return f"rule {found['rule']}"
    return f"rule {found['rule']}, row {found['row']}: {one_line(found['text'] or '', 90)}"


def _say_blocks(explanation: Explanation) -> None:
    labels = {}
    for part in explanation.parts:
        for row in range(part.first_row, part.last_row + 1):
            labels[row] = (part.region, one_line(part.rule_id, 40))
    region_width = max((len(region) for region, _ in labels.values()), default=0)
    id_width = max((len(rule_id) for _, rule_id in labels.values()), default=0)
    for row, text in enumerate(explanation.rows):
        if text.strip():
            region, rule_id = labels.get(row, ("", ""))
            say(f"{row + 1:>3}  {region:<{region_width}}  {rule_id:<{id_width}}  {text}")


@click.command("save-case")
@click.argument("pane")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.pass_obj
def save_case(options: GlobalOptions, pane: str, folder: Path) -> None:
    """Save a pane's screen and last turn, with key-like strings masked, for a bug report or a test."""
    from fleetview.diagnose.files import write_case

    with options.fleet() as fleet:
        files = fleet.case_files(Ref(pane))
    for path in write_case(files, folder):
        say(str(path))
    tell("Key-like strings are masked. Read the files before you share them.")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
@click.pass_obj
def score(options: GlobalOptions, folder: Path, as_json: bool) -> None:
    """Judge the labelled cases that each index.tsv in a folder lists. Exits 1 if any is wrong."""
    from fleetview.diagnose.explain import Explainer
    from fleetview.diagnose.score import score_cases

    results = score_cases(Explainer(options.settings.timers), folder)
    counts = Counter(result.verdict for result in results)
    if as_json:
        say_json([result._asdict() for result in results])
    else:
        not_right = [result for result in results if result.verdict != "right"]
        if not_right:
            say_table(("CASE", "VERDICT", "EXPECTED", "FOUND"), not_right)
        say(f"{counts['right']} of {len(results) - counts['skipped']} right, {counts['skipped']} skipped")
    sys.exit(1 if counts["wrong"] else 0)


COMMANDS = (explain, save_case, score)
